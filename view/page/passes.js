// One function before and after a pass, and the single rewrites in between.

/**
 * @param {Tree} node
 * @returns {HTMLElement}
 */
function drawTree(node) {
  const operands = node.children.length > 0 ? [make("div", "operands", ...node.children.map(drawTree))] : [];
  return make("div", "tree", make("span", node.isKept ? "node kept" : "node", node.text), ...operands);
}

/**
 * Names last from one pass to the next, so a row has changed just if the other version has too few like it.
 * @param {Row[]} rows
 * @param {Row[]} others
 * @param {string} className
 * @returns {string[]}
 */
function differences(rows, others, className) {
  const spare = new Map();
  for (const { text } of others) spare.set(text, (spare.get(text) ?? 0) + 1);
  return rows.map(({ text }) => (spare.set(text, (spare.get(text) ?? 0) - 1).get(text) < 0 ? className : ""));
}

class Passes {
  /** @param {() => void} refresh */
  constructor(refresh) {
    /** A negative rewrite counts from the end. */
    this.chosen = { name: "", step: 0, rewrite: 0 };
    /** @type {Change[]} */
    this.changes = [];
    this.total = 0;
    this.functions = make("select", "functions");
    this.steps = make("select", "steps");
    [this.functions.ariaLabel, this.steps.ariaLabel] = ["Function", "Pass"];
    const goTo = (/** @type {number} */ step, rewrite = 0) => {
      this.chosen = { name: this.functions.value, step, rewrite };
      refresh();
    };
    const move = (/** @type {number} */ distance) => {
      const rewrite = this.chosen.rewrite + distance;
      if (!this.changes[rewrite]) return goTo(this.chosen.step + distance, Math.min(distance, 0));
      this.chosen.rewrite = rewrite;
      this.showRewrite();
      pointAt(this.changes[rewrite].spans[0] ?? null, null);
    };
    this.functions.addEventListener("change", () => goTo(0));
    this.steps.addEventListener("change", () => goTo(this.steps.selectedIndex));
    this.buttons = {
      previousPass: button("◀ Pass", () => goTo(this.chosen.step - 1)),
      nextPass: button("Pass ▶", () => goTo(this.chosen.step + 1), "next-pass"),
      previous: button("◀ Rewrite", () => move(-1)),
      next: button("Rewrite ▶", () => move(1), "next-rewrite"),
    };
    this.purpose = make("p", "purpose");
    this.title = make("span", "title");
    this.trees = make("div", "trees");
    this.trees.addEventListener("mouseenter", () => pointAt(this.changes[this.chosen.rewrite]?.spans[0] ?? null, null));
    this.listings = [new Listing(), new Listing()];
    this.sheets = ["Before", "After"].map((name, index) =>
      make("div", `sheet ${name.toLowerCase()}`, make("h3", "", `${name} the pass`), this.listings[index].element),
    );
    this.element = make(
      "div",
      "sheet",
      make("div", "tools", this.functions, this.buttons.previousPass, this.buttons.nextPass, this.steps),
      this.purpose,
      make("div", "rewrite", make("div", "tools", this.buttons.previous, this.buttons.next, this.title), this.trees),
      make("div", "versions", ...this.sheets),
    );
  }

  /**
   * @param {Parts} parts
   * @returns {Promise<boolean>} Whether there was anything to show.
   */
  async show(parts) {
    // An edit seldom moves the step, so asking for it now saves a round trip.
    for (const step of [this.chosen.step - 1, this.chosen.step])
      parts.get(`step/${this.functions.selectedIndex}/${step}`).catch(() => {});
    /** @type {Life[] | null} */
    const lives = await parts.get("passes");
    if (!lives?.length) return false;
    const wanted = this.chosen;
    const place = Math.max(
      lives.findIndex((life) => life.name === wanted.name),
      0,
    );
    const { name, steps } = lives[place];
    const step = Math.max(Math.min(wanted.step, steps.length - 1), 0);
    /** @type {[Step | null, Step]} */
    const [before, after] = await Promise.all([
      step > 0 ? parts.get(`step/${place}/${step - 1}`) : null,
      parts.get(`step/${place}/${step}`),
    ]);
    // The user has moved on meanwhile, and that will be shown next.
    if (wanted !== this.chosen) return true;
    [this.changes, this.total] = [after.rewrites.shown, after.rewrites.total];
    const last = Math.max(this.changes.length - 1, 0);
    this.chosen = { name, step, rewrite: wanted.rewrite < 0 ? last : Math.min(wanted.rewrite, last) };

    fillMenu(
      this.functions,
      lives.map((life) => life.name),
      place,
    );
    fillMenu(
      this.steps,
      steps.map((it, index) => `${index + 1}. ${it.name}${it.change && `: ${it.change}`}`),
      step,
    );
    this.buttons.previousPass.disabled = step === 0;
    this.buttons.nextPass.disabled = step === steps.length - 1;
    this.purpose.textContent = steps[step].purpose;
    this.sheets[0].hidden = !before;
    this.listings[0].show(before ?? { rows: [] }, before ? differences(before.rows, after.rows, "removed") : []);
    this.listings[1].show(after, before ? differences(after.rows, before.rows, "added") : []);
    this.showRewrite();
    for (const listing of this.listings) listing.showDifference();
    return true;
  }

  showRewrite() {
    const { rewrite } = this.chosen;
    const change = this.changes.at(rewrite);
    this.buttons.previous.disabled = this.buttons.previousPass.disabled && rewrite === 0;
    this.buttons.next.disabled = this.buttons.nextPass.disabled && rewrite + 1 >= this.changes.length;
    for (const listing of this.listings) listing.touch(change?.touched ?? []);
    if (!change) {
      this.title.textContent = "No single rewrites here: the rows below show what changed.";
      return this.trees.replaceChildren();
    }
    const count = this.total > this.changes.length ? `the first ${this.changes.length} of ${this.total}` : this.total;
    this.title.replaceChildren(`${rewrite + 1} of ${count}: `, make("span", "rule", change.rule));
    this.trees.replaceChildren(
      make("div", "before", drawTree(change.before)),
      make("span", "arrow", "→"),
      make("div", "after", change.after ? drawTree(change.after) : "nothing"),
    );
  }
}
