// The source: a text area over a copy of its text, which carries the marks.

class Editor {
  constructor() {
    this.area = pick("#text", HTMLTextAreaElement);
    /** @type {Span[]} The range of each node of the syntax tree. */
    this.ranges = [];
    /** @type {Span | null} */
    this.mistake = null;
    /** @type {Span | null} */
    this.pointed = null;
    this.area.addEventListener("mousemove", (event) => {
      const place = document.caretPositionFromPoint?.(event.clientX, event.clientY);
      if (place?.offsetNode === this.area && event.buttons === 0) this.pointFrom([place.offset, place.offset]);
    });
    for (const type of ["keyup", "mouseup"]) {
      this.area.addEventListener(type, () => this.pointFrom([this.area.selectionStart, this.area.selectionEnd]));
    }
    this.area.addEventListener("input", () => this.changed());
    this.area.addEventListener("keydown", (event) => this.keepIndentation(event));
    views.add(this);
  }

  /** @param {string} text */
  load(text) {
    this.area.value = text;
    this.changed();
  }

  changed() {
    [this.ranges, this.mistake, this.pointed] = [[], null, null];
    const lines = this.area.value.split("\n");
    pick("#numbers", HTMLPreElement).textContent = lines.map((_, index) => index + 1).join("\n");
    this.paint();
  }

  /** @param {KeyboardEvent} event */
  keepIndentation(event) {
    if (event.key !== "Enter" || event.isComposing || this.area.readOnly) return;
    const before = this.area.value.slice(0, this.area.selectionStart);
    const indentation = /^[ \t]*/.exec(before.slice(before.lastIndexOf("\n") + 1))?.[0];
    // No other way of inserting text can be undone.
    if (document.execCommand("insertText", false, `\n${indentation}`)) event.preventDefault();
  }

  /**
   * Blank space and comments within a block stand for nothing.
   * @param {Span} chosen
   */
  pointFrom([start, end]) {
    const isBlank = start === end && /^\s*$/.test(this.area.value.slice(Math.max(start - 1, 0), start + 1));
    const span = isBlank
      ? null
      : start < end
        ? /** @type {Span} */ ([start, end])
        : smallestAround(this.ranges, [start, end]);
    if (String(span) !== String(this.pointed)) pointAt(span, this);
  }

  /**
   * @param {Span | null} span
   * @param {boolean} isOrigin
   */
  point(span, isOrigin) {
    this.pointed = span;
    const mark = this.paint();
    if (span && mark && !isOrigin) reveal(pick("#editor", HTMLDivElement), [mark.offsetTop]);
  }

  /** @param {Span | null} span */
  showMistake(span) {
    if (span || this.mistake) {
      this.mistake = span && [span[0], Math.max(span[1], span[0] + 1)];
      this.paint();
    }
  }

  /** @returns {HTMLElement | null} */
  paint() {
    const [text, span] = [`${this.area.value}\n`, this.mistake ?? this.pointed];
    const mark = span && make("mark", this.mistake ? "mistake" : "", text.slice(...span));
    const pieces = span && mark ? [text.slice(0, span[0]), mark, text.slice(span[1])] : [text];
    pick("#marks", HTMLPreElement).replaceChildren(...pieces);
    return mark;
  }

  /**
   * @param {Span} span
   * @returns {boolean}
   */
  isOneLine(span) {
    return !this.area.value.slice(...span).includes("\n");
  }
}

const editor = new Editor();
