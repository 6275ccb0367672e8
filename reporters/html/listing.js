// One table that can be sorted, narrowed, paged and opened. Only the rows of the current page are in the document.

/**
 * @typedef {string | [text: string, style: string, value: number | false | null, plot?: string[] | false, href?: string]} Cell
 * @typedef {object} Listing
 * @property {{heading: string, kind: string}[]} columns
 * @property {Cell[][]} rows
 * @property {number[]} details for each row, or 0
 * @property {string[]} [focuses] for each row, the metric that its detail shows first
 * @property {string[]} [keywords] for each row, what else a search finds it by
 * @property {number} summaries how many of the last rows stay in the foot
 * @property {number} page how many rows a page has
 * @property {boolean} [isGallery]
 */

const GALLERY_PAGE = 24;
const collator = new Intl.Collator(undefined, { numeric: true });

/** @type {(cell: Cell) => string} */
const textOf = (cell) => (typeof cell === "string" ? cell : cell[0]);

/** Empty cells stay last in either direction, and figures come before words.
 * @type {(left: Cell, right: Cell, direction: number) => number} */
function compareCells(left, right, direction) {
  const a = left[2], b = right[2];
  if (typeof a === "number") return typeof b === "number" ? direction * (a - b) : -1;
  if (typeof b === "number") return 1;
  const first = textOf(left), second = textOf(right);
  return first && second ? direction * collator.compare(first, second) : Number(!first) - Number(!second);
}

/** @type {(cell: Cell, column: {heading: string, kind: string}) => HTMLElement} */
function drawCell(cell, { heading, kind }) {
  const [words, style, , plot, href] = typeof cell === "string" ? [cell, ""] : cell;
  const frame = { viewBox: "0 0 100 20", preserveAspectRatio: "none", "aria-hidden": "true" };
  const content = plot ? svg("svg", frame, ...plot.map((d) => svg("path", { d }))) : link(words, href);
  return html("td", { class: `${kind} ${style}`, "data-heading": heading }, content);
}

/** A table that fits lets the page scroll under its headings. A wider one scrolls within its own box.
 * @param {Element} inside the box, or something in it */
function fitTable(inside) {
  const scroller = /** @type {HTMLElement} */ (inside.closest(".scroller"));
  scroller.classList.toggle("fits", part(scroller, "table").offsetWidth <= scroller.clientWidth);
}

const tableSizes = new ResizeObserver((entries) => requestAnimationFrame(() => {
  for (const { target } of entries) fitTable(target);
}));

class View {
  /** @param {HTMLElement} root @param {Listing} listing @param {string} name in the address @param {string} section */
  constructor(root, listing, name, section) {
    this.root = root;
    this.listing = listing;
    this.name = name;
    this.section = section;
    this.order = Array.from({ length: listing.rows.length - listing.summaries }, (_, i) => i);
    this.shown = this.order;
    this.start = 0;
    /** @type {((index: number) => boolean) | undefined} */
    this.keeps = undefined;
    /** @type {string[] | undefined} */
    this.haystacks = undefined;
    const opened = address.get(`open.${name}`)?.split("_");
    this.opened = new Set(opened ? this.order.filter((index) => opened.includes(this.keyOf(index))) : []);
    /** @type {Map<number, HTMLElement>} */
    this.drawn = new Map();
    this.gallery = html("div", { class: "charts" });
    this.count = html("span", { role: "status" });
    this.previous = button("Previous", () => this.turn(this.start - this.pageSize()));
    this.next = button("Next", () => this.turn(this.start + this.pageSize()));
    part(root, ".pager").replaceChildren(this.count, this.previous, this.next);
    part(root, ".pager").before(this.gallery);
    root.querySelectorAll("th").forEach((heading, column) => {
      if (!heading.firstChild || listing.columns[column].kind === "bars") return;
      heading.append(button(heading.firstChild, () => this.cycleSort(column)));
    });
    for (const selector of [".scroller", "table"]) tableSizes.observe(part(root, selector));
    this.sort();
  }

  /** @param {string} what @param {string} value */
  remember(what, value) {
    remember(`${what}.${this.name}`, value);
    remember("at", this.section);
  }

  /** By its words, since its figures change from one night's page to the next.
   * @param {number} index */
  keyOf(index) {
    const { rows, columns } = this.listing;
    return shortKey(rows[index].filter((_, i) => i === 0 || columns[i].kind === "word").map(textOf).join("\n"));
  }

  /** @param {number} index */
  haystackOf(index) {
    const { rows, keywords } = this.listing;
    this.haystacks ??= rows.map((row, i) => [...row.map(textOf), keywords?.[i]].join("\n").toLowerCase());
    return this.haystacks[index];
  }

  asCharts() {
    return Boolean(this.listing.isGallery) && !address.has(`table.${this.name}`);
  }

  pageSize() {
    return this.asCharts() ? GALLERY_PAGE : this.listing.page;
  }

  /** The address has the column's number, from 1, and a minus sign if it falls. */
  sort() {
    const chosen = Number(address.get(`sort.${this.name}`)), column = Math.abs(chosen) - 1, { rows } = this.listing;
    const heading = this.root.querySelectorAll("th")[column];
    this.root.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    heading?.setAttribute("aria-sort", chosen > 0 ? "ascending" : "descending");
    this.order.sort((a, b) => (heading && compareCells(rows[a][column], rows[b][column], Math.sign(chosen))) || a - b);
  }

  /** Rising, falling, and then the first order again.
   * @param {number} column */
  cycleSort(column) {
    const before = Number(address.get(`sort.${this.name}`)), rising = column + 1;
    this.remember("sort", before === rising ? String(-rising) : before === -rising ? "" : String(rising));
    this.remember("from", "");
    this.sort();
    this.narrow(this.keeps);
  }

  /** @param {((index: number) => boolean) | undefined} keeps */
  narrow(keeps) {
    this.keeps = keeps;
    this.shown = keeps ? this.order.filter(keeps) : this.order;
    const start = Number(address.get(`from.${this.name}`));
    this.start = start > 0 && start < this.shown.length ? Math.floor(start) : 0;
    this.draw();
  }

  /** @param {number} start the place of the page's first row among those that are shown */
  turn(start) {
    if (start < 0 || (start && start >= this.shown.length)) return;
    this.remember("from", start ? String(start) : "");
    this.narrow(this.keeps);
  }

  /** @param {number} index */
  toggle(index) {
    if (!this.opened.delete(index)) this.opened.add(index);
    this.remember("open", [...this.opened].map((opened) => this.keyOf(opened)).join("_"));
    // A curve's chart has those of all the section's open rows, so each panel is drawn again.
    this.root.dispatchEvent(new Event("toggled", { bubbles: true }));
  }

  /** Turns to a row, opens it and scrolls to it.
   * @param {number} index */
  reveal(index) {
    const place = this.shown.indexOf(index);
    this.turn(place - (place % this.pageSize()));
    if (!this.opened.has(index)) this.toggle(index);
    const row = /** @type {HTMLElement} */ (this.drawn.get(index));
    row.scrollIntoView({ block: "center" });
    row.querySelector("button")?.focus({ preventScroll: true });
  }

  /** @param {number} index */
  drawRow(index) {
    const { rows, columns, details } = this.listing;
    const row = html("tr", {}, ...rows[index].map((cell, i) => drawCell(cell, columns[i])));
    if (!details[index]) return row;
    const opener = html("button", { type: "button", "aria-expanded": "false" }, textOf(rows[index][0]));
    part(row, "td").replaceChildren(opener);
    row.addEventListener("click", (event) => {
      const isCopying = event.target !== opener && String(getSelection());
      if (!isCopying && !(event.target instanceof HTMLAnchorElement)) this.toggle(index);
    });
    return row;
  }

  /** @param {number[]} beside the details that are open in the section */
  drawPanels(beside) {
    const { columns, details, focuses } = this.listing;
    for (const panel of this.root.querySelectorAll("tr.detail")) panel.remove();
    for (const [index, row] of this.drawn) {
      row.querySelector("button")?.setAttribute("aria-expanded", String(this.opened.has(index)));
      if (!this.opened.has(index) || !details[index]) continue;
      const panel = drawDetail(details[index], { focus: focuses?.[index], beside });
      row.after(html("tr", { class: "detail" }, html("td", { colspan: columns.length }, panel)));
    }
  }

  draw() {
    const { shown, start } = this, size = this.pageSize(), asCharts = this.asCharts();
    const page = shown.slice(start, start + size), total = shown.length.toLocaleString("en");
    this.drawn = new Map(asCharts ? [] : page.map((index) => [index, this.drawRow(index)]));
    part(this.root, ".scroller").hidden = asCharts || !page.length;
    part(this.root, "tbody").replaceChildren(...this.drawn.values());
    this.gallery.replaceChildren(...(asCharts ? page.map((index) => drawTrend(this.listing.details[index])) : []));
    this.count.textContent = page.length ? `${start + 1}–${start + page.length} of ${total}` : "No row matches.";
    part(this.root, ".pager").hidden = shown.length <= size && !this.keeps;
    this.previous.hidden = this.next.hidden = shown.length <= size;
    // A disabled button would lose the keyboard's focus.
    this.previous.setAttribute("aria-disabled", String(start === 0));
    this.next.setAttribute("aria-disabled", String(start + size >= shown.length));
    if (this.opened.size) this.root.dispatchEvent(new Event("toggled", { bubbles: true }));
  }
}
