// Draws points against two axes, as SVG.

/**
 * @typedef {{x?: number[], y: (number | null | false)[]}} Points without `x`, they count from 1
 * @typedef {Points & {name?: string, level?: number, scale?: number}} Series `level` is drawn as a dashed line, and
 *   `scale` turns its values into those of the chart's other series
 * @typedef {{x: number, label: string, style: string}} Step
 * @typedef {{x: number, y: number, name: string, startsLine: boolean}} Point
 * @typedef {object} Chart
 * @property {string} title
 * @property {string} note
 * @property {string} [unit]
 * @property {number} factor turns the values into that unit
 * @property {Series[]} series
 * @property {boolean} isJoined
 * @property {boolean} [isLarge]
 * @property {string} [zoomKey] where the address keeps the zoom. Charts with one key zoom together.
 * @property {Step[]} [steps]
 * @property {number[]} [marks] the places across that have a note
 * @property {(x: number) => (Node | string)[]} describe names a place across, in the readout
 * @property {(x: number) => string} tick names it on the axis
 * @typedef {{width: number, range?: number[], isLog: boolean}} Viewport what the reader has chosen to see
 * @typedef {object} Plot
 * @property {SVGElement[]} shapes
 * @property {number} height
 * @property {Point[]} points those in view, from left to right
 * @property {(point: Point) => number[]} place
 * @property {(pixel: number) => number} valueAcross
 */

const COLOURS = 8, MOST_MARKERS = 60, TOP = 18, LETTER = 6.5;

/** @type {(value: number, digits: number) => string} */
const rounded = (value, digits) => String(Number(value.toPrecision(digits)));

/** @type {(values: number[]) => [number, number]} */
const extent = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];

/** About `count` steps of a round size that enclose a range.
 * @type {(low: number, high: number, count: number) => number[]} */
function roundTicks(low, high, count) {
  const margin = high - low > 1e-9 * Math.abs(high) ? 0 : Math.abs(high) / 20 || 1;
  const rough = (high + margin) / count - (low - margin) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * (rough / power > 7 ? 10 : rough / power > 3.2 ? 5 : rough / power > 1.4 ? 2 : 1);
  const first = Math.floor((low - margin) / step), last = Math.ceil((high + margin) / step);
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

/** Powers of ten, unless the range is too narrow for them.
 * @type {(low: number, high: number) => number[]} */
function logTicks(low, high) {
  if (high < 20 * low) return [low, ...roundTicks(low, high, 4).filter((tick) => tick > 1.1 * low)].map(
    (tick, i) => (i ? tick : Number(rounded(0.95 * tick, 2))));
  const first = Math.floor(Math.log10(low)), last = Math.ceil(Math.log10(high));
  const stride = Math.ceil((last - first) / 8);
  return Array.from({ length: Math.ceil((last - first) / stride) + 1 }, (_, i) => 10 ** (first + i * stride));
}

/** A line breaks at a value that is missing, and where its steps start again, as in a log of two runs.
 * @type {(series: Series, factor: number) => Point[]} */
const pointsOf = ({ x, y, name = "", scale = 1 }, factor) =>
  y.flatMap((value, i) => {
    if (typeof value !== "number") return [];
    const startsLine = typeof y[i - 1] !== "number" || (x !== undefined && x[i] < x[i - 1]);
    return { x: x?.[i] ?? i + 1, y: value * scale * factor, name, startsLine };
  });

/** With the trials that have no value, so that those at either end leave a gap too.
 * @type {(chart: Chart) => number[]} */
const wholeRange = (chart) => extent(chart.series.flatMap(({ x, y }) => x ?? (y.length ? [1, y.length] : [])));

/** @type {(chart: Chart, first: number, last: number, width: number) => number[]} */
function placesOfTicks(chart, first, last, width) {
  const room = Math.floor(width / (LETTER * chart.tick(last).length + 40));
  const inner = last > first && room > 3 ? roundTicks(first, last, Math.min(room - 1, 8)) : [];
  const clearance = (last - first) / room;
  const kept = inner.filter((x) => Number.isInteger(x) && x >= first + clearance && x <= last - clearance);
  return last > first ? [first, ...kept, last] : [first];
}

/** @type {(chart: Chart, viewport: Viewport) => Plot} */
function drawPlot(chart, { width, range, isLog }) {
  const [first, last] = range ?? wholeRange(chart);
  const lines = chart.series.map((series) => pointsOf(series, chart.factor).filter(({ x }) => x >= first && x <= last));
  const points = lines.flat().sort((a, b) => a.x - b.x);
  const [least, most] = extent(points.length ? points.map((point) => point.y) : [0, 1]);
  const takesLog = isLog && least > 0, warp = takesLog ? Math.log : Number;
  const ticks = takesLog ? logTicks(least, most) : roundTicks(least, most, chart.isLarge ? 5 : 3);
  const labels = ticks.map((tick) => rounded(tick, 12)), low = warp(ticks[0]), high = warp(ticks[ticks.length - 1]);
  const height = chart.isLarge ? Math.min(340, 0.7 * width) : 170, bottom = height - 22, right = width - 8;
  const left = 12 + LETTER * Math.max(...labels.map((label) => label.length)), span = right - left - 12;
  /** @type {(x: number) => number} */
  const across = (x) => left + 6 + span * (last > first ? (x - first) / (last - first) : 0.5);
  /** @type {(y: number) => number} */
  const up = (y) => bottom - ((bottom - TOP) * (warp(y) - low)) / (high - low || 1);
  /** @type {(point: Point) => number[]} */
  const place = (point) => [across(point.x), up(point.y)];

  /** @type {SVGElement[]} */
  const shapes = [];
  /** @type {(x: number, y: number, anchor: string, words: string, style?: string) => void} */
  const write = (x, y, anchor, words, style = "dim") =>
    void shapes.push(svg("text", { x, y, "text-anchor": anchor, class: style }, words));
  /** @type {(style: string, d: string) => void} */
  const stroke = (style, d) => void shapes.push(svg("path", { class: style, d }));

  write(0, 9, "start", chart.unit ?? "");
  ticks.forEach((tick, i) => {
    stroke("grid", `M${left} ${up(tick)}H${right}`);
    write(left - 6, up(tick) + 4, "end", labels[i]);
  });
  for (const x of placesOfTicks(chart, first, last, span)) {
    const anchor = last > first && x === first ? "start" : last > first && x === last ? "end" : "middle";
    write(across(x), height - 5, anchor, chart.tick(x));
  }
  for (const step of (chart.steps ?? []).filter(({ x }) => x >= first && x <= last)) {
    stroke(`step ${step.style}`, `M${across(step.x)} ${TOP - 4}V${bottom}`);
    write(Math.min(across(step.x), right - 16), 10, "middle", step.label, step.style);
  }
  for (const x of (chart.marks ?? []).filter((x) => x >= first && x <= last))
    stroke("mark", `M${across(x)} ${bottom - 7}l4 7h-8z`);
  lines.forEach((line, i) => {
    const colour = `colour${i % COLOURS}`, { level, scale = 1 } = chart.series[i];
    if (!line.length) return;
    if (level !== undefined) stroke(`level ${colour}`, `M${left} ${up(level * scale * chart.factor)}H${right}`);
    const path = line.map((point, j) => (j === 0 || point.startsLine ? "M" : "L") + place(point));
    if (chart.isJoined) stroke(`line ${colour}`, path.join(""));
    if (!chart.isJoined || line.length <= MOST_MARKERS) stroke(`dots ${colour}`, `M${line.map(place).join("h0M")}h0`);
  });
  return { shapes, height, points, place, valueAcross: (pixel) => first + ((pixel - left - 6) / span) * (last - first) };
}
