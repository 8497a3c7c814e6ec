// What is drawn beside a listing: the edges of the control flow, or the live ranges.

const LANE = 6;
const MAX_LANES = 7;
const COLUMN = 12;

/**
 * Short jumps take the lanes nearest to the text.
 * @param {Row[]} rows
 * @param {number[]} places The line on which each row is, or that of the row which hides it.
 * @param {number} height
 * @returns {SVGElement}
 */
function drawJumps(rows, places, height) {
  const jumps = rows.flatMap((row, from) => (row.jumps ?? []).map((to) => [places[from], places[to]]));
  const arcs = jumps.filter(([from, to]) => from !== to).sort((a, b) => Math.abs(a[0] - a[1]) - Math.abs(b[0] - b[1]));
  const crossings = new Uint8Array(height);
  const lanes = arcs.map(([from, to]) => {
    const passed = crossings.subarray(Math.min(from, to), Math.max(from, to));
    const lane = Math.min(passed.reduce((most, count) => Math.max(most, count), 0) + 1, MAX_LANES);
    passed.fill(lane);
    return lane;
  });
  const width = lanes.reduce((most, lane) => Math.max(most, (lane + 1.5) * LANE), 0);
  const paths = ["", ""];
  arcs.forEach(([from, to], index) => {
    const [start, end, side] = [(from + 0.6) * LINE, (to + 0.4) * LINE, width - (lanes[index] + 0.7) * LANE];
    paths[Number(to < from)] += `M${width} ${start}H${side}V${end}H${width}m-4 -3l4 3l-4 3`;
  });
  const picture = shape("svg", { width, height: height * LINE });
  picture.append(shape("path", { class: "arc", d: paths[0] }), shape("path", { class: "arc back", d: paths[1] }));
  return picture;
}

/**
 * @param {Bar[]} bars
 * @param {string[]} columns
 * @param {number[]} places
 * @param {number} height
 * @param {Piece[]} pending Takes the bars.
 * @returns {SVGElement}
 */
function drawRanges(bars, columns, places, height, pending) {
  const picture = shape("svg", { width: columns.length * COLUMN, height: height * LINE });
  for (const { value, column, rows } of bars) {
    const [first, last] = rows.map((row) => places[row]);
    if (first === last && rows[0] !== rows[1]) continue;
    const draw = () => {
      const size = { width: COLUMN - 4, height: Math.max((last - first) * LINE - 2, 5) };
      const bar = shape("rect", { class: "bar", x: column * COLUMN + 2, y: (first + 0.5) * LINE + 1, rx: 3, ...size });
      bar.dataset.value = `v${value}`;
      bar.dataset.row = String(rows[0]);
      bar.appendChild(shape("title", {})).textContent = `v${value} in ${columns[column]}`;
      picture.append(tint(bar, value));
    };
    pending.push({ first, last, draw });
  }
  return picture;
}
