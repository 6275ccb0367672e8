// What a row shows when it is opened: a case's notes, log and charts, or a line of the history.

/**
 * @typedef {{name: string, figure: string, unit?: string, factor: number}} Scaled
 * @typedef {Scaled & {median?: number, trials: Points, series?: Series[], seriesCount?: number}} Metric
 * @typedef {Scaled & {metric: string, place?: string, points: Points, steps: Step[]}} Trend
 * @typedef {object} Detail
 * @property {string} [variant]
 * @property {number[]} [family] the details of all the variants of its case
 * @property {Metric[]} [metrics]
 * @property {string[]} [notes]
 * @property {string[]} [log]
 * @property {Trend} [trend]
 */

/** Details count from 1, as in Lua.
 * @type {(number: number) => Detail} */
const detailAt = (number) => embedded("details")[number - 1];

/** @type {(trend: Trend) => HTMLElement} */
function trendChart(trend) {
  /** @type {string[]} */
  const runs = embedded("runs");
  return drawChart({
    ...trend,
    title: trend.name,
    note: [trend.metric, trend.figure, trend.place].filter(Boolean).join(" · "),
    series: [trend.points],
    isJoined: true,
    describe: (x) => runs[x],
    tick: (x) => runs[x].slice(0, 10),
  });
}

/** The trials of all the case's variants on one scale, and then its own series.
 * @type {(detail: Detail, metric: Metric) => HTMLElement[]} */
function metricCharts(detail, metric) {
  const { name, unit, factor, series, seriesCount = 0 } = metric;
  const trials = (detail.family?.map(detailAt) ?? [detail]).map((relative) => {
    const same = relative.metrics?.find((other) => other.name === name);
    return { y: [], ...same?.trials, name: relative.variant, level: same?.median };
  });
  const common = { title: name, unit, factor };
  const note = [detail.variant, metric.figure].filter(Boolean).join(" · ");
  const charts = [drawChart({ ...common, note, series: trials, isJoined: false, describe: (x) => `trial ${x}` })];
  if (!series) return charts;
  const share = seriesCount > series.length ? `within ${series.length} of ${seriesCount} trials` : "within each trial";
  return [...charts, drawChart({ ...common, note: share, series, isJoined: true, describe: (x) => `step ${x}` })];
}

/** @type {(number: number) => HTMLElement[]} */
function chartsOf(number) {
  const detail = detailAt(number), { trend, metrics = [] } = detail;
  return trend ? [trendChart(trend)] : metrics.flatMap((metric) => metricCharts(detail, metric));
}

/** @type {(number: number) => HTMLElement} */
function drawDetail(number) {
  const { notes = [], log = [] } = detailAt(number), charts = chartsOf(number);
  const panel = html("div", { class: "panel" }, ...notes.map((note) => html("p", {}, note)));
  if (log.length) panel.append(html("pre", {}, log.join("\n")));
  if (charts.length) panel.append(html("div", { class: "charts" }, ...charts));
  if (!panel.children.length) panel.append(html("p", { class: "dim" }, "Nothing was measured."));
  return panel;
}
