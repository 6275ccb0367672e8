// Makes the tables sortable, searchable and paged. Only the rows of the current page are in the document.

/**
 * @typedef {string | [text: string, style: string, value: number | false | null, plot?: string[]]} Cell
 * @typedef {object} Listing
 * @property {{heading: string, kind: string}[]} columns
 * @property {Cell[][]} rows
 * @property {number[]} details for each row, or 0
 * @property {number} summaries how many of the last rows stay in the foot
 * @property {number} page how many rows a page has
 * @property {boolean} [isGallery]
 */

const GALLERY_PAGE = 24, FEWEST_SEARCHED = 6;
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

/** @type {(cell: Cell, kind: string) => HTMLElement} */
function drawCell(cell, kind) {
  const [words, style, , plot] = typeof cell === "string" ? [cell, ""] : cell;
  const frame = { viewBox: "0 0 100 20", preserveAspectRatio: "none", "aria-hidden": "true" };
  const content = plot ? svg("svg", frame, ...plot.map((d) => svg("path", { d }))) : words;
  return html("td", { class: `${kind} ${style}` }, content);
}

/** @type {(listing: Listing, index: number) => HTMLElement} */
function drawRow({ rows, columns, details }, index) {
  const row = html("tr", {}, ...rows[index].map((cell, i) => drawCell(cell, columns[i].kind)));
  if (!details[index]) return row;
  const opener = html("button", { type: "button", "aria-expanded": "false" }, textOf(rows[index][0]));
  part(row, "td").replaceChildren(opener);
  row.addEventListener("click", (event) => {
    if (event.target !== opener && String(getSelection())) return; // the reader is copying a figure
    const wasOpen = opener.getAttribute("aria-expanded") === "true";
    opener.setAttribute("aria-expanded", String(!wasOpen));
    const cell = wasOpen ? null : html("td", { colspan: columns.length }, drawDetail(details[index]));
    if (cell) row.after(html("tr", { class: "detail" }, cell));
    else row.nextElementSibling?.remove();
  });
  return row;
}

class View {
  /** @param {HTMLElement} root @param {Listing} listing */
  constructor(root, listing) {
    this.root = root;
    this.listing = listing;
    this.order = Array.from({ length: listing.rows.length - listing.summaries }, (_, i) => i);
    this.shown = this.order;
    this.start = 0;
    this.asCharts = Boolean(listing.isGallery);
    /** @type {string[]} */
    this.words = [];
    /** @type {string[] | undefined} */
    this.haystacks = undefined;
    this.gallery = html("div", { class: "charts" });
    this.count = html("span", { role: "status" });
    this.previous = button("Previous", () => this.draw(this.start - this.pageSize()));
    this.next = button("Next", () => this.draw(this.start + this.pageSize()));
    part(root, ".pager").replaceChildren(this.count, this.previous, this.next);
    part(root, ".pager").before(this.gallery);
    root.querySelectorAll("th").forEach((heading, column) => {
      if (!heading.firstChild || listing.columns[column].kind === "bars") return;
      heading.append(button(heading.firstChild, () => this.sort(heading, column)));
    });
    this.draw(0);
  }

  pageSize() {
    return this.asCharts ? GALLERY_PAGE : this.listing.page;
  }

  /** Rising, falling, and then the first order again.
   * @param {HTMLElement} heading @param {number} column */
  sort(heading, column) {
    const before = heading.getAttribute("aria-sort"), direction = !before ? 1 : before === "ascending" ? -1 : 0;
    this.root.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    if (direction) heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const { rows } = this.listing;
    this.order.sort((a, b) => (direction ? compareCells(rows[a][column], rows[b][column], direction) : a - b));
    this.search(this.words);
  }

  /** Keeps the rows that hold all the words.
   * @param {string[]} words in lower case */
  search(words) {
    const haystacks = (this.haystacks ??= this.listing.rows.map((row) => row.map(textOf).join("\n").toLowerCase()));
    this.words = words;
    this.shown = this.order.filter((index) => words.every((word) => haystacks[index].includes(word)));
    this.draw(0);
  }

  /** @param {number} start the place of the page's first row among those that are shown */
  draw(start) {
    const { listing, shown, asCharts } = this, size = this.pageSize();
    if (start < 0 || (start && start >= shown.length)) return;
    this.start = start;
    const page = shown.slice(start, start + size), total = shown.length.toLocaleString("en");
    part(this.root, ".scroller").hidden = asCharts || !page.length;
    part(this.root, "tbody").replaceChildren(...(asCharts ? [] : page.map((index) => drawRow(listing, index))));
    this.gallery.replaceChildren(...(asCharts ? page.flatMap((index) => chartsOf(listing.details[index])) : []));
    this.count.textContent = page.length ? `${start + 1}–${start + page.length} of ${total}` : "No row matches.";
    part(this.root, ".pager").hidden = shown.length <= size && !this.words.length;
    this.previous.hidden = this.next.hidden = shown.length <= size;
    // A disabled button would lose the keyboard's focus.
    this.previous.setAttribute("aria-disabled", String(start === 0));
    this.next.setAttribute("aria-disabled", String(start + size >= shown.length));
  }
}

/** @type {(section: HTMLElement, views: View[]) => void} */
function addControls(section, views) {
  const heading = part(section, ".heading");
  for (const view of views.filter(({ asCharts }) => asCharts)) {
    const toggle = button("Show as a table", () => {
      view.asCharts = !view.asCharts;
      toggle.textContent = view.asCharts ? "Show as a table" : "Show as charts";
      view.draw(0);
    });
    heading.append(toggle);
  }
  if (views.reduce((sum, { order }) => sum + order.length, 0) < FEWEST_SEARCHED) return;
  const label = `Search ${section.id}`;
  const input = document.createElement("input");
  filled(input, { type: "search", placeholder: label, "aria-label": label }, []);
  input.addEventListener("input", () => {
    for (const view of views) view.search(input.value.toLowerCase().match(/\S+/g) ?? []);
  });
  heading.append(input);
}

for (const section of document.querySelectorAll("section")) {
  const roots = /** @type {HTMLElement[]} */ ([...section.querySelectorAll(".listing")]);
  addControls(section, roots.map((root) => new View(root, embedded("tables").shift())));
}

document.addEventListener("keydown", (event) => {
  const input = part(document, "#cases input, #metrics input");
  if (event.key !== "/" || event.target instanceof HTMLInputElement || !input) return;
  event.preventDefault();
  input.focus();
});
