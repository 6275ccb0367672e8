// Draws points against two axes, with a readout that follows the pointer or the arrow keys.

/**
 * @typedef {{x?: number[], y: (number | null)[]}} Points without `x`, they count from 1
 * @typedef {Points & {name?: string, level?: number}} Series `level` is drawn as a dashed line
 * @typedef {{x: number, label: string, style: string}} Step
 * @typedef {{x: number, y: number, name: string}} Point
 * @typedef {object} Chart
 * @property {string} title
 * @property {string} note
 * @property {string} [unit]
 * @property {number} factor turns the values into that unit
 * @property {Series[]} series
 * @property {boolean} isJoined
 * @property {Step[]} [steps]
 * @property {(x: number) => string} describe names a place across, in the readout
 * @property {(x: number) => string} [tick] names it on the axis
 */

const WIDTH = 360, HEIGHT = 170, TOP = 18, BOTTOM = HEIGHT - 22, RIGHT = WIDTH - 8;
const COLOURS = 8, MOST_MARKERS = 60;

/** @type {(value: number, digits: number) => string} */
const rounded = (value, digits) => String(Number(value.toPrecision(digits)));

/** About four round values that enclose a range.
 * @type {(low: number, high: number) => number[]} */
function roundTicks(low, high) {
  const margin = high - low > 1e-9 * Math.abs(high) ? 0 : Math.abs(high) / 20 || 1;
  const rough = (high + margin) / 3 - (low - margin) / 3, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * (rough / power > 7 ? 10 : rough / power > 3.2 ? 5 : rough / power > 1.4 ? 2 : 1);
  const first = Math.floor((low - margin) / step), last = Math.ceil((high + margin) / step);
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

/** @type {(values: number[]) => [number, number]} */
const extent = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];

/** @type {(series: Series, factor: number) => Point[]} */
const pointsOf = ({ x, y, name = "" }, factor) =>
  y.flatMap((value, i) => (value === null ? [] : { x: x?.[i] ?? i + 1, y: value * factor, name }));

/**
 * @param {SVGElement} plot
 * @param {Point[]} points from left to right
 * @param {(point: Point) => number[]} place
 * @param {(point?: Point) => void} show
 */
function followReader(plot, points, place, show) {
  let current = points.length;
  plot.addEventListener("pointermove", (event) => {
    const box = plot.getBoundingClientRect(), scale = WIDTH / box.width;
    const distances = points.map(place).map(([x, y]) =>
      // Across counts for more, so that a sweep visits every point.
      Math.hypot(x - (event.clientX - box.left) * scale, (y - (event.clientY - box.top) * scale) / 8));
    show(points[(current = distances.indexOf(extent(distances)[0]))]);
  });
  plot.addEventListener("keydown", (event) => {
    const next = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: points.length }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    show(points[(current = Math.max(0, Math.min(points.length - 1, next)))]);
  });
  for (const name of ["pointerleave", "blur"]) plot.addEventListener(name, () => show());
}

/** @type {(chart: Chart) => HTMLElement} */
function drawChart(chart) {
  const figure = html("figure", {}, html("figcaption", {}, html("b", {}, chart.title), html("span", {}, chart.note)));
  const lines = chart.series.map((series) => pointsOf(series, chart.factor));
  const points = lines.flat().sort((a, b) => a.x - b.x);
  if (!points.length) return figure;
  const ticks = roundTicks(...extent(points.map((point) => point.y))), low = ticks[0], high = ticks[ticks.length - 1];
  const labels = ticks.map((tick) => rounded(tick, 12));
  const left = 12 + 6.5 * Math.max(...labels.map((label) => label.length));
  const first = points[0].x, last = points[points.length - 1].x;
  /** @type {(x: number) => number} */
  const across = (x) => left + 6 + (RIGHT - left - 12) * (last > first ? (x - first) / (last - first) : 0.5);
  /** @type {(y: number) => number} */
  const up = (y) => BOTTOM - ((BOTTOM - TOP) * (y - low)) / (high - low);
  /** @type {(point: Point) => number[]} */
  const place = (point) => [across(point.x), up(point.y)];

  const label = `${chart.title}, ${chart.note}. The arrow keys read its points.`;
  const plot = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, tabindex: 0, role: "img", "aria-label": label });
  /** @type {(x: number, y: number, anchor: string, words: string, style?: string) => void} */
  const write = (x, y, anchor, words, style = "dim") =>
    plot.append(svg("text", { x, y, "text-anchor": anchor, class: style }, words));
  /** @type {(style: string, d: string) => void} */
  const stroke = (style, d) => plot.append(svg("path", { class: style, d }));

  write(0, 9, "start", chart.unit ?? "");
  ticks.forEach((tick, i) => {
    stroke("grid", `M${left} ${up(tick)}H${RIGHT}`);
    write(left - 6, up(tick) + 4, "end", labels[i]);
  });
  const tick = chart.tick ?? chart.describe;
  write(across(first), HEIGHT - 5, last > first ? "start" : "middle", tick(first));
  if (last > first) write(RIGHT, HEIGHT - 5, "end", tick(last));
  for (const step of chart.steps ?? []) {
    stroke(`step ${step.style}`, `M${across(step.x)} ${TOP - 4}V${BOTTOM}`);
    write(Math.min(across(step.x), RIGHT - 16), 10, "middle", step.label, step.style);
  }
  lines.forEach((line, i) => {
    const colour = `colour${i % COLOURS}`, { level } = chart.series[i], places = line.map(place);
    if (!line.length) return;
    if (level !== undefined) stroke(`level ${colour}`, `M${left} ${up(level * chart.factor)}H${RIGHT}`);
    if (chart.isJoined) stroke(`line ${colour}`, `M${places.join("L")}`);
    if (!chart.isJoined || line.length <= MOST_MARKERS) stroke(`dots ${colour}`, `M${places.join("h0M")}h0`);
  });

  const legend = chart.series.flatMap(({ name }, i) =>
    name ? html("span", { class: `key colour${i % COLOURS}` }, name) : []);
  const readout = html("p", { class: "readout", "aria-live": "polite" }, ...legend);
  const cursor = svg("circle", { class: "cursor", r: 0 });
  plot.append(cursor);
  followReader(plot, points, place, (point) => {
    filled(cursor, point ? { cx: across(point.x), cy: up(point.y), r: 5 } : { r: 0 }, []);
    const words = point && [`${rounded(point.y, 6)} ${chart.unit ?? ""}`.trim(), chart.describe(point.x), point.name];
    readout.replaceChildren(...(words ? [words.filter(Boolean).join(" · ")] : legend));
  });
  figure.append(plot, readout);
  return figure;
}
