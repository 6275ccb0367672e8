// Keeps the reader's view in the address, so that a link or a reload gives the same one.

const address = new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");

/** An empty value is the default, and is left out.
 * @type {(key: string, value: string) => void} */
function remember(key, value) {
  if (value === (address.get(key) ?? "")) return;
  if (value) address.set(key, value);
  else address.delete(key);
  history.replaceState(null, "", `#${address}`);
}

/** A short name for a row, which stays the same when the page is made again with more rows.
 * @type {(words: string) => string} */
function shortKey(words) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < words.length; i++) hash = Math.imul(hash ^ words.charCodeAt(i), 0x01000193);
  return (hash >>> 0).toString(36);
}

// A plain link to a section would put its name in the place of all the rest.
for (const anchor of document.querySelectorAll("a[href^='#']:not([data-row], [data-detail])")) {
  anchor.addEventListener("click", (event) => {
    const id = (anchor.getAttribute("href") ?? "").slice(1);
    event.preventDefault();
    remember("at", id);
    document.getElementById(id)?.scrollIntoView();
  });
}

// Only an address that the reader has typed or pasted gets here.
addEventListener("hashchange", () => location.reload());
