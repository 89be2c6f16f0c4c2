// Builds elements. A string always becomes a text node, so nothing from an agent is ever read as markup.

/** `h("a", {href, onclick}, "text", child)`. Attributes and children that are false or null are left out. */
export const h = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

/** The same, for a drawing. */
export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function build(element, attributes = {}, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replaces an element's children. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

const drawn = new WeakMap();

/** Fills an element only if `data` differs from last time, so that focus and selected text survive a push. */
export function refill(element, data, children) {
  const key = JSON.stringify(data);
  if (drawn.get(element) === key) return false;
  drawn.set(element, key);
  fill(element, children());
  return true;
}

export const byId = (id) => document.getElementById(id);

let lastId = 0;
export const newId = () => `generated-${++lastId}`;

export const pill = (tone, text) => h("span", { class: `pill ${tone}` }, text);

let toastTimer;

/** A passing message, which screen readers also speak. */
export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 5000);
}
