// The one dialog that says what an act will do before it does it.

import { h, newId } from "./dom.js";

/**
 * Resolves to what `act` gave, or to undefined if the person backed out. A refusal is shown, and the dialog stays.
 * `act` may give undefined to stay as well, as between the steps of an edit.
 */
export async function ask({ title, effects, body, verb, tone = "primary", isWide, act }) {
  const id = newId();
  const fault = h("p", { class: "banner bad text", role: "alert" });
  // The second half of a double click must not confirm what the first half has only just shown.
  const confirm = h("button", { class: tone, onclick: (event) => event.detail > 1 && event.preventDefault() }, verb);
  // Beside "Cancel the run", a second "Cancel" could be taken for it.
  const backLabel = verb.startsWith("Cancel") ? "Go back" : "Cancel";
  const back = h("button", { type: "button", autofocus: true, onclick: () => dialog.close() }, backLabel);
  let outcome;

  async function onsubmit(event) {
    event.preventDefault();
    if (confirm.ariaDisabled) return;
    [confirm.ariaDisabled, fault.textContent] = ["true", ""];
    try {
      if ((outcome = await act(confirm)) !== undefined) dialog.close();
    } catch (error) {
      fault.textContent = error.message;
    }
    confirm.ariaDisabled = null;
  }

  const list = effects.filter(Boolean).map((effect) => h("li", {}, effect));
  const form = h(
    "form",
    { class: "stack", onsubmit },
    h("h2", { id }, title),
    h("ul", { class: "effects" }, list),
    body,
    fault,
    h("div", { class: "actions" }, back, confirm),
  );
  const dialog = h("dialog", { class: isWide && "wide", "aria-labelledby": id }, form);
  await showUntilClosed(dialog);
  return outcome;
}

/** Shows a dialog over the page, and removes it once it is closed. */
export function showUntilClosed(dialog) {
  dialog.addEventListener("keydown", keepFocusInside);
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.remove())));
}

/** A browser lets Tab go on from a dialog's last control to its own address bar. */
export function keepFocusInside(event) {
  if (event.key !== "Tab") return;
  const controls = [...event.currentTarget.querySelectorAll("a[href], button, input, select, summary, textarea")];
  const usable = controls.filter((each) => !each.disabled && each.checkVisibility());
  const [from, to] = event.shiftKey ? [usable[0], usable.at(-1)] : [usable.at(-1), usable[0]];
  if (event.target !== from) return;
  event.preventDefault();
  to.focus();
}
