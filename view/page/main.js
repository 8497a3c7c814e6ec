// The controls, and the loop that keeps the panes up to date with them.

class Controls {
  /**
   * @param {string} side
   * @param {Configuration} start
   * @param {string[]} machines
   */
  constructor(side, { isa, registers, level }, machines) {
    const levels = ["O0", "O1", "O2", "Os"];
    this.isa = make("select", "isa");
    this.level = make("select", "level");
    this.registers = make("input", "registers");
    fillMenu(this.isa, machines, machines.indexOf(isa));
    fillMenu(this.level, levels, levels.indexOf(level));
    Object.assign(this.registers, { type: "number", placeholder: "all", value: registers ?? "" });
    const label = (/** @type {string} */ text, /** @type {Element} */ control) =>
      make("label", "", `${text} `, control);
    const labels = [label("Machine", this.isa), label("Registers", this.registers), label("Level", this.level)];
    this.element = make("span", "configuration", make("span", "side", side), ...labels);
  }

  /** @returns {Configuration} */
  read() {
    const count = Math.min(Math.max(Math.round(this.registers.valueAsNumber), 0), 9999);
    return { isa: this.isa.value, registers: Number.isNaN(count) ? null : count, level: this.level.value };
  }

  /** @param {Status} status */
  limit({ registers }) {
    if (registers)
      Object.assign(this.registers, { min: registers[0], max: registers[1], placeholder: `all ${registers[1]}` });
  }
}

class App {
  /** @param {Data} data */
  constructor(data) {
    const refresh = () => void this.refresh();
    const isPair = data.configurations.length > 1;
    this.data = data;
    this.opened = data.drafts.map((draft) => draft.text);
    this.menu = pick("#draft", HTMLSelectElement);
    this.comparing = pick("#comparing input", HTMLInputElement);
    this.fields = { arguments: pick("#arguments", HTMLInputElement), input: pick("#input", HTMLTextAreaElement) };
    this.controls = ["A", "B"].map(
      (side, index) => new Controls(side, data.configurations[isPair ? index : 0], data.machines),
    );
    this.panes = [new Pane("A", isPair ? "assembly" : "passes", refresh), new Pane("B", "assembly", refresh)];
    /** @type {Parts[]} */
    this.parts = [];
    this.stamp = String(Math.random());
    this.isBusy = false;
    this.isBehind = false;

    pick("#configurations", HTMLSpanElement).append(...this.controls.map((controls) => controls.element));
    pick("main", HTMLElement).append(...this.panes.map((pane) => pane.element));
    fillMenu(
      this.menu,
      data.drafts.map((draft) => draft.name),
      0,
    );
    this.comparing.checked = isPair;
    this.open();
    pick("#download", HTMLButtonElement).addEventListener("click", () => this.download());
    if (data.answers) this.freeze();
    else this.listen(refresh);
    refresh();
  }

  /** A snapshot can be explored, but not changed. */
  freeze() {
    for (const control of document.querySelectorAll("header select, header input, #feed input, #feed textarea")) {
      control.toggleAttribute("disabled", true);
    }
    editor.area.readOnly = true;
    editor.area.title = "This is a snapshot. To edit, run `isakit view` without `-o`.";
  }

  /** @param {() => void} refresh */
  listen(refresh) {
    this.menu.addEventListener("input", () => this.open());
    this.comparing.addEventListener("input", () => {
      if (this.comparing.checked) this.panes[0].stage = this.panes[1].stage;
    });
    for (const part of ["header", "#source"]) pick(part, HTMLElement).addEventListener("input", refresh);
    // Headers and descriptions may have been edited in another window.
    window.addEventListener("focus", () => {
      this.stamp = String(Math.random());
      void this.reread().finally(refresh);
    });
    window.addEventListener("beforeunload", (event) => {
      if (this.data.drafts.some((draft) => draft.text !== this.saved.get(draft.name))) event.preventDefault();
    });
  }

  /** @type {Map<string, string>} Each text as it was opened or last downloaded. */
  saved = new Map();

  open() {
    for (const { name, text } of this.data.drafts) this.saved.set(name, this.saved.get(name) ?? text);
    const draft = this.data.drafts[this.menu.selectedIndex];
    document.title = `${draft.name} - isakit`;
    [this.fields.arguments.value, this.fields.input.value] = [draft.arguments, draft.input];
    editor.load(draft.text);
  }

  /** The file itself follows the disk, unless it has been edited here. */
  async reread() {
    /** @type {Draft[]} */
    const drafts = await fetch("drafts")
      .then((response) => response.json())
      .catch(() => []);
    const [index, name] = [this.menu.selectedIndex, this.menu.value];
    const text = drafts[index]?.text;
    if (text !== undefined && text !== this.opened[index] && editor.area.value === this.opened[index]) {
      this.opened[index] = text;
      this.saved.set(name, text);
      editor.load(text);
    }
  }

  download() {
    const link = make("a");
    link.download = this.menu.value.replace(/.*[\\/]/, "");
    link.href = URL.createObjectURL(new Blob([editor.area.value]));
    link.click();
    this.saved.set(this.menu.value, editor.area.value);
    void this.refresh();
  }

  /** Whatever changes while an answer is awaited is shown by one more round. */
  async refresh() {
    const edits = { text: editor.area.value, arguments: this.fields.arguments.value, input: this.fields.input.value };
    Object.assign(this.data.drafts[this.menu.selectedIndex], edits);
    pick("#unsaved", HTMLSpanElement).hidden = edits.text === this.saved.get(this.menu.value);
    this.isBehind = true;
    if (this.isBusy) return;
    const main = pick("main", HTMLElement);
    [this.isBusy, main.ariaBusy] = [true, "true"];
    while (this.isBehind) {
      this.isBehind = false;
      await this.update().catch((error) => {
        this.parts = [];
        this.say(error.message, true);
        for (const pane of this.panes) pane.body.classList.add("stale");
      });
    }
    [this.isBusy, main.ariaBusy] = [false, "false"];
  }

  async update() {
    const sides = this.controls.slice(0, this.comparing.checked ? 2 : 1);
    document.body.classList.toggle("comparing", sides.length > 1);
    this.controls[1].element.hidden = this.panes[0].summary.hidden = sides.length < 2;
    const draft = { ...this.data.drafts[this.menu.selectedIndex] };
    this.parts = sides.map((controls, index) => {
      const version = { draft, configuration: controls.read(), stamp: this.stamp };
      const isSame = JSON.stringify(version) === JSON.stringify(this.parts[index]?.version);
      return isSame ? this.parts[index] : new Parts(version, this.data.answers?.[index]);
    });
    const partsOf = (/** @type {number} */ index) => this.parts[index] ?? this.parts[0];
    // The run is awaited once the stages have come, while they are drawn.
    const compiled = Promise.all(this.parts.map((parts) => parts.get("status")));
    const summaries = compiled.then(() => Promise.all(this.panes.map((pane, index) => pane.summarise(partsOf(index)))));
    /** @type {[Status[], Span[] | null, ...unknown[]]} */
    const [statuses, ranges] = await Promise.all([
      compiled,
      this.parts[0].get("ranges"),
      summaries,
      Promise.all(this.panes.map((pane, index) => pane.show(partsOf(index)))),
    ]);
    statuses.forEach((status, index) => sides[index].limit(status));
    this.say(
      [...new Set(statuses.map((status) => status.messages))].join(""),
      statuses.some((status) => status.hasErrors),
    );
    pick("#printed", HTMLPreElement).textContent = (await this.parts[0].get("run"))?.output ?? "";
    if (this.isBehind) return;
    editor.showMistake(statuses[0].mistakes[0] ?? null);
    editor.ranges = ranges ?? [];
  }

  /**
   * @param {string} text
   * @param {boolean} hasFailed
   */
  say(text, hasFailed) {
    const messages = pick("#messages", HTMLPreElement);
    messages.textContent = text;
    messages.classList.toggle("failed", hasFailed);
  }
}

void unpackData().then((data) => new App(data));
