// What a row shows when it is opened: a case's notes, log and charts, or a line of the history.

/**
 * @typedef {{name: string, figure: string, unit?: string, factor: number}} Scaled
 * @typedef {object} Gathered
 * @property {string} [base] a unit that all of this quantity convert to
 * @property {number} toBase
 * @property {number} [median]
 * @property {Points} trials
 * @property {Series[]} [series]
 * @property {number} [seriesCount]
 * @typedef {Scaled & Gathered} Metric
 * @typedef {Scaled & {metric: string, place?: string, points: Points, steps: Step[], runName: string}} Trend
 * @typedef {{started: string, revision: string, name: string, url?: string, note?: string}} HistoryRun
 * @typedef {object} Detail
 * @property {string} [name]
 * @property {string} [side] its name among its family
 * @property {number[]} [family] the details of all that it is compared with, and its own
 * @property {Metric[]} [metrics]
 * @property {string[]} [notes]
 * @property {string[]} [log]
 * @property {Trend} [trend]
 * @property {number} [line] of a change: the detail that has its trend
 * @property {[revision: string, subject: string, url?: string][]} [commits]
 * @typedef {{focus?: string, beside: number[]}} Opening the metric to show first, and the other details that are open
 */

/** Details count from 1, as in Lua.
 * @type {(number: number) => Detail} */
const detailAt = (number) => embedded("details")[number - 1];

/** @type {(trend: Trend, isLarge: boolean) => Chart} */
function trendChart(trend, isLarge) {
  /** @type {HistoryRun[]} */
  const runs = embedded("runs");
  return {
    ...trend,
    title: trend.name,
    note: [trend.metric, trend.figure, trend.place].filter(Boolean).join(" · "),
    series: [trend.points],
    isJoined: true,
    isLarge,
    zoomKey: "runs",
    marks: runs.flatMap(({ name, note }, x) => (note && name === trend.runName ? x : [])),
    describe: (x) => [`${runs[x].started} `, link(runs[x].revision, runs[x].url), runs[x].note ? ` · ${runs[x].note}` : ""],
    tick: (x) => runs[Math.round(x)].started.slice(0, 10),
  };
}

/** A line of one run is shown as its figure, since one dot makes no chart.
 * @type {(number: number) => HTMLElement} */
function drawTrend(number) {
  const chart = trendChart(/** @type {Trend} */ (detailAt(number).trend), false);
  if (countPoints(chart) > 1) return drawChart(chart);
  return html("figure", {}, html("figcaption", {}, html("b", {}, chart.title), html("span", {}, chart.note)));
}

/** Those of the details that have the metric in a unit that converts to its own.
 * @type {(numbers: number[], metric: Metric) => {detail: Detail, same: Metric, scale: number}[]} */
const namesakes = (numbers, metric) =>
  [...new Set(numbers)].map(detailAt).flatMap((detail) => {
    const same = detail.metrics?.find(({ name, base }) => name === metric.name && base === metric.base);
    return same ? { detail, same, scale: same.toBase / metric.toBase } : [];
  });

/** The trials of all the sides on one scale.
 * @type {(number: number, metric: Metric) => Chart} */
function trialsChart(number, metric) {
  const { side, family = [number] } = detailAt(number);
  const series = namesakes(family, metric).map(({ detail, same, scale }) =>
    ({ ...same.trials, name: detail.side, level: same.median, scale }));
  const note = [side, metric.figure].filter(Boolean).join(" · "), tick = (/** @type {number} */ x) => `trial ${x}`;
  return { ...metric, title: metric.name, note, series, isJoined: false, tick, describe: (x) => [tick(x)] };
}

/** The series of the case, its sides and the other open cases together. Each gets a fair share of the colours.
 * @type {(number: number, metric: Metric, beside: number[]) => Chart} */
function curvesChart(number, metric, beside) {
  const { family = [number] } = detailAt(number);
  const found = namesakes([...family, ...beside], metric).filter(({ same }) => same.series);
  const share = Math.max(1, Math.floor(COLOURS / found.length)), isOneCase = found.length === 1;
  const series = found.flatMap(({ detail, same, scale }) =>
    (same.series ?? []).slice(0, share).map((trial) => {
      const subject = (beside.some((other) => !family.includes(other)) ? detail.name : detail.side) ?? "";
      const isOneTrial = same.seriesCount === 1 && !trial.name?.includes(",");
      return { ...trial, scale, name: isOneCase ? trial.name : isOneTrial ? subject : `${subject}, ${trial.name}` };
    }));
  const count = found.reduce((sum, { same }) => sum + (same.seriesCount ?? 0), 0);
  const note = count > series.length ? `within ${series.length} of ${count} trials` : "within each trial";
  const common = { ...metric, title: metric.name, note, series, isJoined: true, isLarge: true, zoomKey: metric.name };
  return { ...common, tick: (x) => `step ${x}`, describe: (x) => [`step ${x}`] };
}

/** @type {(number: number, opening: Opening) => HTMLElement[]} */
function drawMetrics(number, { focus, beside }) {
  const { metrics = [] } = detailAt(number);
  /** @type {(metric: Metric) => number} */
  const rank = (metric) => (metric.name === focus ? 0 : metric.series ? 1 : 2);
  const charts = html("div", { class: "charts" }), figures = html("dl", {});
  for (const metric of [...metrics].sort((a, b) => rank(a) - rank(b))) {
    const trials = trialsChart(number, metric), hasTrials = countPoints(trials) > 1;
    const both = [...(hasTrials ? [trials] : []), ...(metric.series ? [curvesChart(number, metric, beside)] : [])];
    charts.append(...(metric.name === focus ? both : both.reverse()).map(drawChart));
    if (!hasTrials) figures.append(html("div", {}, html("dt", {}, metric.name), html("dd", {}, metric.figure)));
  }
  return [charts, figures].filter((holder) => holder.children.length);
}

/** @type {(number: number, opening: Opening) => HTMLElement} */
function drawDetail(number, opening) {
  const { notes = [], log = [], commits = [], line } = detailAt(number), { trend } = detailAt(line ?? number);
  const panel = html("div", { class: "panel" }, ...notes.map((note) => html("p", {}, note)));
  const items = commits.map(([revision, subject, url]) => html("li", {}, link(revision, url), ` ${subject}`));
  if (items.length) panel.append(html("ul", { class: "commits" }, ...items));
  if (log.length) panel.append(html("pre", {}, log.join("\n")));
  const chart = trend && trendChart(trend, true);
  if (chart && countPoints(chart) > 1) panel.append(drawChart(chart));
  panel.append(...drawMetrics(number, opening));
  if (!panel.children.length) panel.append(html("p", { class: "dim" }, "There is nothing to chart."));
  return panel;
}
