// Filters live in the address, so that whoever opens it sees the same.

import { h } from "./dom.js";

/** Sets a form from the address. Gives a sentence on any part of that which the form cannot take, or "". */
export function fillFromAddress(form) {
  const ignored = [];
  for (const [name, value] of new URLSearchParams(location.search)) {
    const field = form.elements.namedItem(name);
    // Its list has only names that were seen lately. Dropped, the filter would show more than was asked for.
    const isUnlisted = field instanceof HTMLSelectElement && ![...field.options].some((each) => each.value === value);
    if (isUnlisted) field.append(h("option", { value }, value));
    if (field?.type === "checkbox") field.checked = field.value === value;
    else if (field) field.value = value;
    if (field?.value !== value) ignored.push(`${name}=${value}`);
  }
  return ignored.length ? `This address has a filter that is not known, and is left out: ${ignored.join(", ")}` : "";
}

export function writeToAddress(form) {
  history.replaceState(null, "", `?${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`);
}
