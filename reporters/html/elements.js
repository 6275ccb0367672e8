// Makes elements. A string child is always text, never markup. The scripts of this folder share one scope.

/**
 * @template {Element} T
 * @param {T} node
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 * @returns {T}
 */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]) => HTMLElement} */
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]) => SVGElement} */
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(parent: ParentNode, selector: string) => HTMLElement} */
const part = (parent, selector) => /** @type {HTMLElement} */ (parent.querySelector(selector));

/** @type {(label: Node | string, action: () => void) => HTMLElement} */
function button(label, action) {
  const made = html("button", { type: "button" }, label);
  made.addEventListener("click", action);
  return made;
}

/** The page's makers give only addresses of sites.
 * @type {(words: string, href?: string | false) => Node | string} */
const link = (words, href) => (href ? html("a", { href, rel: "noreferrer" }, words) : words);

/** @type {Record<string, any>} */
const parsed = {};

/** Parsed on first use, so that the page opens without reading the data of its charts.
 * @type {(name: "tables" | "details" | "graphs" | "runs" | "facets") => any} */
const embedded = (name) => (parsed[name] ??= JSON.parse(part(document, `#${name}-data`).textContent ?? ""));
