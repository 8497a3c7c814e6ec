// Rows that fold, and light up when their source is pointed at.

/** The browser lays out only those groups of so many rows that are in sight. */
const CHUNK = 48;
/** What is out of sight is drawn after so many milliseconds with no change, for the browser's search to find. */
const PAUSE = 400;

/** @typedef {{first: number, last: number, draw(): void}} Piece Something to draw between two lines. */

/** @type {Map<string, number>} A class keeps its colour from one listing to the next. */
const aliasClasses = new Map();

/**
 * @param {string} name
 * @returns {HTMLElement}
 */
function aliasBadge(name) {
  const number = aliasClasses.get(name) ?? aliasClasses.size;
  aliasClasses.set(name, number);
  return tint(make("span", "memory", name), number);
}

class Listing {
  constructor() {
    this.element = make("div", "listing");
    /** @type {Rows} */
    this.part = { rows: [] };
    /** @type {string[]} A class for each row that differs from another version. */
    this.differences = [];
    /** @type {Map<string, boolean>} What the user has folded or unfolded. */
    this.choices = new Map();
    /** @type {number[]} */
    this.places = [];
    /** @type {number[]} The row on each line. */
    this.shown = [];
    /** @type {HTMLElement[]} For the lines that have been made. */
    this.lines = [];
    /** @type {Piece[]} */
    this.pending = [];
    this.top = 0;
    this.timer = 0;
    this.element.addEventListener("scroll", () => {
      this.top = this.element.scrollTop;
      this.drawPending(this.top, window.innerHeight);
    });
    /** @type {string[]} */
    this.keys = [];
    this.element.addEventListener("mouseover", (event) => this.hover(event.target));
    this.element.addEventListener("click", (event) => this.toggle(event.target));
    views.add(this);
  }

  /**
   * @param {Rows} part
   * @param {string[]} differences
   */
  show(part, differences = []) {
    [this.part, this.differences] = [part, differences];
    const seen = new Map();
    this.keys = part.rows.map((row, index) => {
      if (!this.canFold(index)) return "";
      seen.set(row.text, (seen.get(row.text) ?? 0) + 1);
      return `${seen.get(row.text)} ${row.text}`;
    });
    this.draw();
  }

  /**
   * @param {number} index
   * @returns {boolean}
   */
  canFold(index) {
    return this.part.rows[index + 1]?.depth > this.part.rows[index].depth;
  }

  /**
   * @param {number} index
   * @returns {boolean}
   */
  isFolded(index) {
    return this.canFold(index) && (this.choices.get(this.keys[index]) ?? this.part.rows[index].folded ?? false);
  }

  draw() {
    const { rows, bars, columns } = this.part;
    let [foldedAt, longest] = [Infinity, 0];
    [this.shown, this.lines, this.pending] = [[], [], []];
    this.places = rows.map((row, index) => {
      if (row.depth <= foldedAt) {
        foldedAt = this.isFolded(index) ? row.depth : Infinity;
        longest = Math.max(longest, 1.5 * row.depth + row.text.length + (row.memory?.length ?? 0) + 7);
        this.shown.push(index);
      }
      return this.shown.length - 1;
    });
    const [text, height] = [make("div", "rows"), this.shown.length];
    text.style.minWidth = `${longest}ch`;
    for (let first = 0; first < height; first += CHUNK) {
      const [chunk, length] = [text.appendChild(make("div", "chunk")), Math.min(CHUNK, height - first)];
      chunk.style.height = `${length * LINE}px`;
      const draw = () => chunk.append(...Array.from({ length }, (_, offset) => this.line(first + offset)));
      this.pending.push({ first, last: first + length, draw });
    }
    const margin =
      bars && columns
        ? drawRanges(bars, columns, this.places, height, this.pending)
        : drawJumps(rows, this.places, height);
    const heading = columns ? [make("div", "columns", ...columns.map((name) => make("span", "", name)))] : [];
    this.drawPending(this.top, window.innerHeight);
    this.element.replaceChildren(...heading, make("div", "page", margin, text));
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.drawPending(0, Infinity), PAUSE);
  }

  /**
   * @param {number} top In pixels.
   * @param {number} height
   */
  drawPending(top, height) {
    const isDue = (/** @type {Piece} */ piece) => piece.last * LINE >= top && piece.first * LINE <= top + height;
    for (const piece of this.pending.filter(isDue)) piece.draw();
    this.pending = this.pending.filter((piece) => !isDue(piece));
  }

  /**
   * @param {number} place
   * @returns {HTMLElement}
   */
  line(place) {
    if (this.lines[place]) return this.lines[place];
    const index = this.shown[place];
    const row = this.part.rows[index];
    const line = make("div", `row ${row.kind ?? ""} ${this.differences[index] ?? ""}`, row.text);
    line.style.setProperty("--depth", String(row.depth));
    line.dataset.row = String(index);
    if (row.memory) line.append(aliasBadge(row.memory));
    if (this.canFold(index)) line.ariaExpanded = String(!this.isFolded(index));
    return (this.lines[place] = line);
  }

  /**
   * @param {EventTarget | null} target
   * @returns {DOMStringMap | undefined}
   */
  dataOf(target) {
    return target instanceof Element
      ? /** @type {HTMLElement | null} */ (target.closest("[data-row]"))?.dataset
      : undefined;
  }

  /** @param {EventTarget | null} target */
  hover(target) {
    const data = this.dataOf(target);
    if (!data || this.element.closest(".stale")) return;
    if (this.part.bars) this.touch(data.value ? [data.value] : []);
    pointAt(this.part.rows[Number(data.row)].spans?.[0] ?? null, this);
  }

  /** @param {EventTarget | null} target */
  toggle(target) {
    const data = this.dataOf(target);
    if (!data || data.value || !this.canFold(Number(data.row)) || !getSelection()?.isCollapsed) return;
    this.choices.set(this.keys[Number(data.row)], !this.isFolded(Number(data.row)));
    this.draw();
  }

  /**
   * What has left no row of its own is part of the smallest piece of its line that has.
   * @param {Span | null} span
   * @param {boolean} isOrigin
   */
  point(span, isOrigin) {
    if (!this.element.isConnected) return;
    const within = (/** @type {Span} */ outer) => (/** @type {Row} */ row) =>
      row.spans?.some((it) => holds(outer, it)) ?? false;
    let wanted = this.element.closest(".stale") ? null : span;
    if (wanted && !this.part.rows.some(within(wanted))) {
      const around = smallestAround(
        this.part.rows.flatMap((row) => row.spans ?? []),
        wanted,
      );
      wanted = around && editor.isOneLine(around) ? around : null;
    }
    this.mark("pointed", wanted ? within(wanted) : () => false, !isOrigin);
  }

  /**
   * Marks the rows that make or use any of these values.
   * @param {string[]} names
   */
  touch(names) {
    this.mark("touched", (row) => row.text.match(/\bv\d+\b/g)?.some((name) => names.includes(name)) ?? false, false);
  }

  /**
   * @param {string} className
   * @param {(row: Row, index: number) => boolean} test
   * @param {boolean} mayScroll
   */
  mark(className, test, mayScroll) {
    this.lines.forEach((line) => line.classList.remove(className));
    const places = this.part.rows.flatMap((row, index) => (test(row, index) ? [this.places[index]] : []));
    for (const place of places) this.line(place).classList.add(className);
    if (mayScroll)
      reveal(
        this.element,
        places.map((place) => place * LINE),
      );
  }

  showDifference() {
    reveal(
      this.element,
      this.differences.flatMap((name, index) => (name ? [this.places[index] * LINE] : [])).slice(0, 1),
    );
  }
}
