// Flame graphs, with the callers on top. A click zooms in on a frame, and a search marks the frames that match.

/**
 * @typedef {{frames: [number, string, number, string][], whole: number}} Graph
 *   Each frame has its depth, name, cost and that cost in words, and is followed by those that it calls.
 * @typedef {{graph: number, before?: number, changes?: [string, number, boolean, string][]}} FlameView
 *   A view of a comparison has, for each function that changed, its name, its change as a share of the largest, whether
 *   that is sure, and the change in words. Graphs count from 1, as in Lua.
 * @typedef {{name: string, cost: number, words: string, parent?: Frame, children: Frame[]}} Frame
 */

const NARROWEST_FRAME = 0.001;

/** @type {(number: number) => Frame} */
function frameTree(number) {
  /** @type {Graph} */
  const { frames, whole } = embedded("graphs")[number - 1];
  /** @type {Frame[]} */
  const open = [{ name: "all", cost: whole, words: "", children: [] }];
  for (const [depth, name, cost, words] of frames) {
    const parent = open[depth];
    open[depth + 1] = { name, cost, words, parent, children: [] };
    parent.children.push(open[depth + 1]);
  }
  return open[0];
}

/** A function has one warm colour everywhere. In a comparison, red is slower, blue is faster, and pale is not sure.
 * @type {(name: string, view: FlameView) => string} */
function frameColour(name, view) {
  if (!view.changes) {
    const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 997, 7);
    return `hsl(${15 + (hash % 35)} 85% ${68 + (hash % 11)}%)`;
  }
  const change = view.changes.find(([changed]) => changed === name);
  if (!change) return "hsl(0 0% 88%)";
  const [, share, isSure] = change, size = Math.min(Math.abs(share), 1);
  return `hsl(${share > 0 ? 2 : 212} ${isSure ? 90 : 35}% ${isSure ? 82 - 18 * size : 88 - 5 * size}%)`;
}

/** The cost of the frames that match, each counted once however they nest.
 * @type {(frame: Frame, matches: (frame: Frame) => boolean) => number} */
const matchingCost = (frame, matches) =>
  matches(frame) ? frame.cost : frame.children.reduce((sum, child) => sum + matchingCost(child, matches), 0);

/** @type {(figure: HTMLElement) => void} */
function drawFlame(figure) {
  /** @type {FlameView} */
  const view = JSON.parse(figure.dataset.view ?? "");
  let root = frameTree(view.graph), focus = root, showsBefore = false;
  const search = /** @type {HTMLInputElement} */ (
    html("input", { type: "search", placeholder: "Find a function", "aria-label": "Find a function" })
  );
  const canvas = html("div", { class: "frames" }), readout = html("p", { class: "readout" });
  /** @type {(cost: number) => string} */
  const percent = (cost) => `${((100 * cost) / (root.cost || 1)).toFixed(1)}%`;
  /** @type {(frame: Frame) => boolean} */
  const matches = (frame) => !!search.value && !!frame.parent && frame.name.toLowerCase().includes(search.value.toLowerCase());

  /** @type {(frame: Frame, row: number, left: number, width: number) => void} */
  function place(frame, row, left, width) {
    const change = view.changes?.find(([name]) => name === frame.name)?.[3];
    const words = `${frame.name}: ${frame.words} ${percent(frame.cost)}${change ? `. Its own cost: ${change}` : ""}`;
    const box = button(frame.name, () => {
      focus = frame;
      draw();
      readout.textContent = words;
    });
    box.title = words;
    box.classList.toggle("match", matches(frame));
    box.style.cssText = `top: ${row * 18}px; left: ${100 * left}%; width: ${100 * width}%`;
    box.style.background = frameColour(frame.name, view);
    box.addEventListener("pointerenter", () => (readout.textContent = words));
    canvas.append(box);
  }

  /** Gives the last row that it has used.
   * @type {(frame: Frame, row: number, left: number) => number} */
  function placeCallees(frame, row, left) {
    let lastRow = row;
    for (const child of [...frame.children].sort((first, second) => first.name.localeCompare(second.name))) {
      const width = child.cost / focus.cost;
      if (width >= NARROWEST_FRAME) {
        place(child, row + 1, left, width);
        lastRow = Math.max(lastRow, placeCallees(child, row + 1, left));
      }
      left += width;
    }
    return lastRow;
  }

  function draw() {
    canvas.replaceChildren();
    const callers = [focus];
    while (callers[0].parent) callers.unshift(callers[0].parent);
    callers.forEach((frame, row) => place(frame, row, 0, 1));
    canvas.style.height = `${18 * (placeCallees(focus, callers.length - 1, 0) + 1)}px`;
    const hint = view.changes ? "Red is slower and blue is faster; pale is not sure. " : "";
    readout.textContent = search.value
      ? `${percent(matchingCost(root, matches))} of the cost is in or under a match.`
      : `${hint}Click a frame to zoom in, and “all” to zoom out.`;
  }

  const controls = html("figcaption", {}, search);
  const before = view.before;
  if (before) {
    // A function that has vanished is only in the control's graph.
    const toggle = button("Show the control", () => {
      showsBefore = !showsBefore;
      root = focus = frameTree(showsBefore ? before : view.graph);
      toggle.textContent = showsBefore ? "Show the treatment" : "Show the control";
      draw();
    });
    controls.append(toggle);
  }
  search.addEventListener("input", draw);
  figure.append(controls, canvas, readout);
  draw();
}

// A run may have many profiles, so each graph is drawn when it first comes near the screen.
const flameWatcher = new IntersectionObserver(
  (entries) => {
    for (const { isIntersecting, target } of entries) {
      if (!isIntersecting) continue;
      flameWatcher.unobserve(target);
      drawFlame(/** @type {HTMLElement} */ (target));
    }
  },
  { rootMargin: "2000px" },
);
document.querySelectorAll("figure.flame").forEach((figure) => flameWatcher.observe(figure));
