// Single-key shortcuts. They rest while the reviewer types, and can be turned off, as speech input needs.

import { byId } from "../dom.js";

const SETTING = "sayso.shortcuts";
const TYPING = "textarea, select, input:not([name=view], #list *), form.draft *";

export function listenForKeys(shortcuts) {
  const useKeys = byId("use-keys");
  useKeys.checked = localStorage.getItem(SETTING) !== "off";
  useKeys.addEventListener("change", () => localStorage.setItem(SETTING, useKeys.checked ? "on" : "off"));

  document.addEventListener("keydown", (event) => {
    if (!useKeys.checked || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.target.matches(TYPING) || document.querySelector("dialog[open]")) return;
    const key = event.key.toLowerCase();
    // A key that is held down may move through the list, but never decides twice.
    if (!Object.hasOwn(shortcuts, key) || (event.repeat && !"jk".includes(key))) return;
    event.preventDefault();
    shortcuts[key]();
  });
}
