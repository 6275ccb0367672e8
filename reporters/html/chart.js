// A plot that the reader can explore: a readout that follows the pointer, a tap or the arrow keys, and a zoom.

const SHORTEST_DRAG = 8;

/** @type {WeakMap<Element, ChartView>} */
const chartViews = new WeakMap();

// A chart is drawn once its width is known, so that its letters have one size on every screen.
const chartSizes = new ResizeObserver((entries) => {
  for (const { target } of entries) if (target.isConnected) chartViews.get(target)?.fit();
  for (const { target } of entries) if (!target.isConnected) chartSizes.unobserve(target);
});

class ChartView {
  /** @param {Chart} chart */
  constructor(chart) {
    this.chart = chart;
    this.width = 360;
    const label = `${chart.title}, ${chart.note}. The arrow keys read its points.`;
    this.picture = svg("svg", { tabindex: 0, role: "img", "aria-label": label });
    this.cursor = svg("circle", { class: "cursor", r: 0 });
    this.selection = svg("rect", { class: "selection" });
    this.readout = html("p", { class: "readout", "aria-live": "polite" });
    this.reset = button("Show all", () => this.zoom(undefined));
    const legend = chart.series.flatMap(({ name }, i) =>
      name ? html("span", { class: `key colour${i % COLOURS}` }, name) : []);
    const caption = html("figcaption", {}, html("b", {}, chart.title), html("span", {}, chart.note), this.tools());
    this.figure = html("figure", { class: chart.isLarge ? "large" : "" }, caption, this.picture, this.readout);
    if (legend.length) this.figure.append(html("p", { class: "legend" }, ...legend));
    /** @type {Point | undefined} the one that was tapped, which stays shown when the pointer leaves */
    this.chosen = undefined;
    /** @type {number | undefined} */
    this.dragStart = undefined;
    /** @type {Plot} */
    this.plot = this.draw();
    this.listen();
    chartViews.set(this.figure, this);
    chartSizes.observe(this.figure);
  }

  tools() {
    const tools = html("span", { class: "tools" }, this.reset);
    if (!this.chart.isLarge) return tools;
    const key = `log.${this.chart.zoomKey}`;
    this.log = button("Log scale", () => this.share(key, address.has(key) ? "" : "1"));
    const closer = filled(button("+", () => this.zoomBy(0.5)), { "aria-label": "Zoom in" }, []);
    const farther = filled(button("−", () => this.zoomBy(2)), { "aria-label": "Zoom out" }, []);
    return filled(tools, {}, [closer, farther, this.log]);
  }

  /** The part across that is in view, unless that is all. */
  range() {
    const [from, to] = (address.get(`zoom.${this.chart.zoomKey}`) ?? "").split("_").map(Number);
    const [first, last] = wholeRange(this.chart), range = [Math.max(from, first), Math.min(to, last)];
    return range[0] < range[1] ? range : undefined;
  }

  /** @returns {Plot} */
  draw() {
    const isLog = Boolean(this.chart.isLarge) && address.has(`log.${this.chart.zoomKey}`);
    this.plot = drawPlot(this.chart, { width: this.width, range: this.range(), isLog });
    this.picture.setAttribute("viewBox", `0 0 ${this.width} ${this.plot.height}`);
    this.picture.replaceChildren(...this.plot.shapes, this.selection, this.cursor);
    this.reset.hidden = !address.has(`zoom.${this.chart.zoomKey}`);
    this.log?.setAttribute("aria-pressed", String(isLog));
    const { x, name } = this.chosen ?? {};
    this.choose(this.plot.points.find((point) => point.x === x && point.name === name));
    return this.plot;
  }

  fit() {
    const width = Math.round(this.picture.getBoundingClientRect().width);
    if (!width || width === this.width) return;
    this.width = width;
    // The new height is a change of size too, which an observer may not make itself.
    requestAnimationFrame(() => this.draw());
  }

  /** Changes the address, and draws all the charts again that go by it.
   * @param {string} key @param {string} value */
  share(key, value) {
    remember(key, value);
    for (const figure of document.querySelectorAll("figure")) {
      const view = chartViews.get(figure);
      if (view && view.chart.zoomKey === this.chart.zoomKey) view.draw();
    }
  }

  /** @param {number[] | undefined} range */
  zoom(range) {
    const [first, last] = wholeRange(this.chart), [from, to] = range ?? [first, last];
    const digits = Math.max(0, -Math.floor(Math.log10(last - first)) + 1), unit = 10 ** -digits;
    const ends = [Math.floor(from / unit) * unit, Math.ceil(to / unit) * unit].map((end) => rounded(end, 12));
    this.share(`zoom.${this.chart.zoomKey}`, from <= first && to >= last ? "" : ends.join("_"));
  }

  /** Around the chosen point, or else the middle.
   * @param {number} factor */
  zoomBy(factor) {
    const [from, to] = this.range() ?? wholeRange(this.chart), centre = this.chosen?.x ?? (from + to) / 2;
    this.zoom([centre - (centre - from) * factor, centre + (to - centre) * factor]);
  }

  /** @param {Point | undefined} point */
  show(point) {
    const [cx, cy] = point ? this.plot.place(point) : [0, 0];
    filled(this.cursor, { cx, cy, r: point ? 5 : 0 }, []);
    if (!point) return this.readout.replaceChildren();
    const value = `${rounded(point.y, 6)} ${this.chart.unit ?? ""}`.trim();
    this.readout.replaceChildren(`${value} · `, ...this.chart.describe(point.x), point.name && ` · ${point.name}`);
  }

  /** @param {Point | undefined} point */
  choose(point) {
    this.chosen = point;
    this.show(point);
  }

  /** @param {PointerEvent} event */
  pixelOf(event) {
    const box = this.picture.getBoundingClientRect(), scale = this.width / box.width;
    return [(event.clientX - box.left) * scale, (event.clientY - box.top) * scale];
  }

  /** Across counts for more, so that a sweep visits every point.
   * @param {PointerEvent} event */
  nearest(event) {
    const [left, top] = this.pixelOf(event), { points, place } = this.plot;
    const distances = points.map(place).map(([x, y]) => Math.hypot(x - left, (y - top) / 8));
    return points.length ? points[distances.indexOf(extent(distances)[0])] : undefined;
  }

  /** The pixels that the mouse has been dragged over, if it has.
   * @param {PointerEvent} event */
  dragged(event) {
    const ends = extent([this.dragStart ?? NaN, this.pixelOf(event)[0]]);
    return ends[1] - ends[0] >= SHORTEST_DRAG ? ends : undefined;
  }

  /** @param {PointerEvent} event */
  follow(event) {
    const [from, to] = this.dragged(event) ?? [0, 0];
    filled(this.selection, { x: from, width: to - from, height: this.plot.height }, []);
    if (event.pointerType === "mouse") this.show(this.nearest(event));
    else this.choose(this.nearest(event));
  }

  /** @param {PointerEvent} event */
  release(event) {
    const ends = this.dragged(event);
    this.dragStart = undefined;
    this.selection.setAttribute("width", "0");
    if (ends) this.zoom(ends.map(this.plot.valueAcross));
    else this.choose(this.nearest(event));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { points } = this.plot, current = this.chosen ? points.indexOf(this.chosen) : points.length;
    const next = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: points.length }[event.key];
    const factor = this.chart.zoomKey && !event.ctrlKey && !event.metaKey && { "+": 0.5, "-": 2 }[event.key];
    if (factor) this.zoomBy(factor);
    else if (next !== undefined) this.choose(points[Math.max(0, Math.min(points.length - 1, next))]);
    else return;
    event.preventDefault();
  }

  listen() {
    this.picture.addEventListener("pointerdown", (event) => {
      if (event.pointerType !== "mouse" || event.button || !this.chart.zoomKey) return;
      this.dragStart = this.pixelOf(event)[0];
      this.picture.setPointerCapture(event.pointerId);
    });
    this.picture.addEventListener("pointermove", (event) => this.follow(event));
    this.picture.addEventListener("pointerup", (event) => this.release(event));
    this.picture.addEventListener("pointerleave", () => this.show(this.chosen));
    this.picture.addEventListener("keydown", (event) => this.press(event));
  }
}

/** @type {(chart: Chart) => number} */
const countPoints = (chart) => chart.series.reduce((sum, series) => sum + pointsOf(series, 1).length, 0);

/** @type {(chart: Chart) => HTMLElement} */
const drawChart = (chart) => new ChartView(chart).figure;
