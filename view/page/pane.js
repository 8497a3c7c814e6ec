// A column that shows one stage at a time, with the run's main counts at its foot.

/** Each stage's part, its tab and its caption. */
const STAGES = [
  ["tokens", "Tokens", "Each word and symbol, with its line and its kind."],
  ["ast", "AST", "The syntax tree, as written."],
  ["hir", "HIR", "The typed tree. Loads, addresses and conversions are now spelled out."],
  ["ir", "IR", "Blocks and jumps, with each variable in a slot. Each access is coloured by its alias class."],
  ["ssa", "SSA", "Each value is made once. Blocks take parameters where paths join."],
  ["passes", "Passes", ""],
  [
    "optimised",
    "Optimised",
    "After the last pass. Functions that were inlined are within their callers, and those never called are gone.",
  ],
  ["selected", "Selected", "The machine's instructions, on as many values as they like."],
  ["registers", "Registers", "Each bar is a value's stay in a register. What does not fit is spilled and reloaded."],
  [
    "assembly",
    "Assembly",
    "The final code, without functions that are inlined or never called. The library and data are folded.",
  ],
  ["bytes", "Bytes", "The linked program, with addresses and encodings."],
  ["run", "Run", "What the program printed in the simulator, and what it cost."],
];

class Pane {
  /**
   * @param {string} side
   * @param {string} stage
   * @param {() => void} refresh
   */
  constructor(side, stage, refresh) {
    this.stage = stage;
    this.tabs = STAGES.map(([part, label]) => {
      const tab = button(label, () => {
        this.stage = part;
        refresh();
      });
      tab.dataset.stage = part;
      return tab;
    });
    /** @type {Map<string, Listing>} Each stage keeps its folds. */
    this.listings = new Map();
    this.passes = new Passes(refresh);
    this.caption = make("p", "caption");
    this.body = make("div", "body");
    this.summary = make("p", "summary");
    this.side = make("span", "side", side);
    this.element = make("section", "pane", make("nav", "", ...this.tabs), this.caption, this.body, this.summary);
    /** @type {{stage: string, part: unknown}} */
    this.shown = { stage: "", part: null };
  }

  /**
   * A stage that the program no longer reaches stays as it was, greyed.
   * @param {Parts} parts
   */
  async show(parts) {
    const { stage } = this;
    if (stage !== this.shown.stage) this.open(stage);
    const part = stage === "passes" ? await this.passes.show(parts) : await parts.get(stage);
    this.body.classList.toggle("stale", !part);
    if (!part || part === this.shown.part) return;
    this.shown.part = part;
    if (stage === "run") this.showRun(part);
    else this.listings.get(stage)?.show(part);
  }

  /** @param {string} stage */
  open(stage) {
    this.shown = { stage, part: null };
    for (const tab of this.tabs) tab.ariaPressed = String(tab.dataset.stage === stage);
    this.caption.textContent = STAGES.find(([part]) => part === stage)?.[2] ?? "";
    this.caption.hidden = stage === "passes";
    this.element.classList.toggle("wide", stage === "passes");
    if (stage === "run") return this.body.replaceChildren();
    for (const listing of stage === "passes" ? this.passes.listings : []) listing.top = 0;
    if (stage === "passes") return this.body.replaceChildren(this.passes.element);
    const listing = this.listings.get(stage) ?? new Listing();
    this.listings.set(stage, listing);
    // An element that has been out of the page comes back scrolled to its top.
    listing.top = 0;
    this.body.replaceChildren(listing.element);
  }

  /** @param {Run} run */
  showRun({ output, ending, hasFailed, counts }) {
    const rows = counts.map((cells) => make("tr", "", ...cells.map((cell) => make("td", "", cell))));
    const verdict = make("p", hasFailed ? "ending failed" : "ending", ending);
    this.body.replaceChildren(
      make("div", "run", make("pre", "output", output || "(no output)"), verdict, make("table", "", ...rows)),
    );
  }

  /** @param {Parts} parts */
  async summarise(parts) {
    /** @type {Run | null} */
    const run = await parts.get("run");
    const figures = run?.counts
      .slice(0, 3)
      .map(([name, count]) => `${count} ${name}`)
      .join(", ");
    this.summary.classList.toggle("failed", run?.hasFailed ?? false);
    this.summary.replaceChildren(this.side, " ", (run?.hasFailed ? run.ending : figures) ?? "not run");
    this.summary.title = this.summary.textContent ?? "";
  }
}
