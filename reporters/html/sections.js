// Gives each section its search box and filters, which narrow all its tables, and starts the page.

/** @typedef {{name: string, values: string[], of: number[]}} Facet `of` has each detail's value, from 1, or 0 */

const FEWEST_SEARCHED = 6;

class Section {
  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    const tables = /** @type {HTMLElement[]} */ ([...root.querySelectorAll(".listing")]);
    this.views = tables.map((table, i) => new View(table, embedded("tables").shift(), root.id + (i || ""), root.id));
    /** @type {Map<Facet, HTMLSelectElement>} */
    this.filters = new Map();
    this.input = document.createElement("input");
    this.input.value = address.get(`q.${root.id}`) ?? "";
    for (const view of this.views.filter(({ listing }) => listing.isGallery)) this.addSwitch(view);
    if (this.views.reduce((sum, { order }) => sum + order.length, 0) >= FEWEST_SEARCHED) this.addControls();
    root.addEventListener("toggled", () => this.drawPanels());
    this.narrow();
  }

  /** @param {View} view */
  addSwitch(view) {
    const label = () => (view.asCharts() ? "Show as a table" : "Show as charts");
    const toggle = button(label(), () => {
      view.remember("table", view.asCharts() ? "1" : "");
      toggle.textContent = label();
      view.turn(0);
    });
    part(this.root, ".heading").append(toggle);
  }

  addControls() {
    const details = this.views.flatMap(({ listing }) => listing.details).filter(Boolean);
    for (const facet of /** @type {Facet[]} */ (details.length ? embedded("facets") : [])) {
      const used = [...new Set(details.map((detail) => facet.of[detail - 1]))].filter(Boolean);
      if (used.length > 1) this.addFilter(facet, used.map((i) => facet.values[i - 1]));
    }
    const label = `Search ${this.root.id}`;
    filled(this.input, { type: "search", placeholder: label, "aria-label": label }, []);
    this.input.addEventListener("input", () => this.takeChoices());
    part(this.root, ".heading").append(this.input);
  }

  /** @param {Facet} facet @param {string[]} values */
  addFilter(facet, values) {
    const select = filled(document.createElement("select"), { "aria-label": facet.name }, []);
    const options = values.sort(collator.compare).map((value) => new Option(`${facet.name}: ${value}`, `=${value}`));
    select.append(new Option(`${facet.name}: all`, ""), ...options);
    const wanted = address.get(`only.${this.root.id}.${facet.name}`);
    select.value = wanted && values.includes(wanted) ? `=${wanted}` : "";
    select.addEventListener("change", () => this.takeChoices());
    this.filters.set(facet, select);
    part(this.root, ".heading").append(select);
  }

  takeChoices() {
    remember(`q.${this.root.id}`, this.input.value);
    for (const [{ name }, select] of this.filters) remember(`only.${this.root.id}.${name}`, select.value.slice(1));
    for (const view of this.views) view.remember("from", "");
    this.narrow();
  }

  /** Keeps the rows that hold all the words, and have the very values that are chosen. */
  narrow() {
    const words = this.input.value.toLowerCase().match(/\S+/g) ?? [];
    const chosen = [...this.filters].filter(([, select]) => select.value)
      .map(([facet, select]) => ({ of: facet.of, value: facet.values.indexOf(select.value.slice(1)) + 1 }));
    const isNarrowed = words.length + chosen.length > 0;
    for (const view of this.views) {
      /** @type {(index: number) => boolean} */
      const keeps = (index) => chosen.every(({ of, value }) => of[view.listing.details[index] - 1] === value) &&
        words.every((word) => view.haystackOf(index).includes(word));
      view.narrow(isNarrowed ? keeps : undefined);
    }
    // The cards show only the first few, and would push the matches out of sight.
    for (const card of this.root.querySelectorAll("article")) card.hidden = isNarrowed;
  }

  drawPanels() {
    const beside = this.views.flatMap(({ opened, listing }) => [...opened].map((index) => listing.details[index]));
    for (const view of this.views) view.drawPanels(beside.filter(Boolean));
  }

  /** A card's link names a row of the first table, or else a detail.
   * @param {DOMStringMap} target */
  reveal({ row, detail }) {
    this.input.value = "";
    for (const select of this.filters.values()) select.value = "";
    this.takeChoices();
    for (const view of this.views) {
      const index = row ? Number(row) : view.listing.details.indexOf(Number(detail));
      if (index >= 0) return view.reveal(index);
    }
  }
}

const sections = new Map([...document.querySelectorAll("section")].map((root) => [`#${root.id}`, new Section(root)]));

for (const anchor of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("a[data-row], a[data-detail]"))) {
  anchor.addEventListener("click", (event) => {
    event.preventDefault();
    sections.get(anchor.getAttribute("href") ?? "")?.reveal(anchor.dataset);
  });
}

document.querySelectorAll(".drawn input").forEach((box, i) => {
  if (!(box instanceof HTMLInputElement)) return;
  box.checked = box.defaultChecked !== address.has(`scale.${i}`);
  box.addEventListener("change", () => remember(`scale.${i}`, box.checked === box.defaultChecked ? "" : "1"));
});

document.addEventListener("keydown", (event) => {
  const input = part(document, "#cases input, #metrics input");
  if (event.key !== "/" || event.target instanceof HTMLInputElement || !input) return;
  event.preventDefault();
  input.focus();
});

const startingSection = document.getElementById(address.get("at") ?? "");
if (startingSection) {
  history.scrollRestoration = "manual";
  const openRow = startingSection.querySelector("[aria-expanded=true]");
  // A box that fitted only afterwards would lose how far it was scrolled, and would move all that is below it.
  document.querySelectorAll(".listing .scroller").forEach(fitTable);
  (openRow ?? startingSection).scrollIntoView({ block: openRow ? "center" : "start" });
}
