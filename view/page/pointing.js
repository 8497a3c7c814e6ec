// What is pointed at is always a range of the source, which every view then finds in its own way.

/** @typedef {{point(span: Span | null, isOrigin: boolean): void}} View */

/** @type {Set<View>} */
const views = new Set();

/**
 * @param {Span | null} span
 * @param {View | null} origin It stays where it is scrolled to.
 */
function pointAt(span, origin) {
  for (const view of views) view.point(span, view === origin);
}

/**
 * @param {Span} outer
 * @param {Span} inner
 * @returns {boolean}
 */
function holds(outer, inner) {
  return outer[0] <= inner[0] && inner[1] <= outer[1];
}

/**
 * @param {Span[]} spans
 * @param {Span} inner
 * @returns {Span | null}
 */
function smallestAround(spans, inner) {
  /** @type {Span | null} */
  let best = null;
  for (const span of spans) {
    if (holds(span, inner) && (!best || span[1] - span[0] < best[1] - best[0])) best = span;
  }
  return best;
}

/**
 * Scrolls as little as shows some of these heights, which are in pixels from the top.
 * @param {Element} scroller
 * @param {number[]} heights
 */
function reveal(scroller, heights) {
  const isShown = (/** @type {number} */ height) =>
    height >= scroller.scrollTop && height + 2 * LINE <= scroller.scrollTop + scroller.clientHeight;
  if (heights.length > 0 && !heights.some(isShown)) scroller.scrollTop = heights[0] - scroller.clientHeight / 3;
}

/** The height of a line of code, as the style sheet has it. */
const LINE = parseFloat(getComputedStyle(document.documentElement).getPropertyValue("--line"));
