// The keys, in the inbox and on a card in Chat. No run of typed prose approves anything, wherever the focus is.
//
// Prose has every letter, Space, Enter and Tab, and a message ends with Ctrl+Enter. So none of those lets a call run,
// not even on a button that has the focus. Only a click does, or one chord that prose never has.

import { h, toast } from "../dom.js";

const SETTING = "sayso.shortcuts";
const TYPING =
  "textarea, select, input:not([name=view], [name=warned], #list *), form.draft :not(.options, .option), .early-reason *";
const IS_APPLE = /Mac|iP/.test(navigator.platform);

/** A click or key that comes this soon after the page has changed was meant for what was there before. */
export const STEADY_MS = 500;

export const CHORD = IS_APPLE ? "⌘+Shift+Enter" : "Ctrl+Shift+Enter";

const isCommandEnter = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.altKey;
const isChord = (event) => isCommandEnter(event) && event.shiftKey;

/** Ctrl+Enter, which sends a rejection. */
export const isSend = (event) => isCommandEnter(event) && !event.shiftKey;

export const remindOfChord = (label) => toast(`${label}: press ${CHORD}, or click it. No other key does that.`);

/** A button that lets a call run or its run go on, or sends an answer. */
export function approvingButton(label, onclick) {
  const attributes = {
    type: "button",
    class: "primary",
    "data-decides": true,
    "data-approves": true,
    "aria-keyshortcuts": `${IS_APPLE ? "Meta" : "Control"}+Shift+Enter`,
    onclick,
  };
  return h("button", attributes, h("span", {}, label), h("kbd", { "aria-hidden": "true" }, CHORD));
}

const usesSingleKeys = () => localStorage.getItem(SETTING) !== "off";

/** Has a checkbox turn the single keys on and off. */
export function offerSingleKeys(box) {
  box.checked = usesSingleKeys();
  box.addEventListener("change", () => localStorage.setItem(SETTING, box.checked ? "on" : "off"));
}

/** Keys 1 to 9. */
export const numberKeys = (onNumber) => Object.fromEntries([..."123456789"].map((key) => [key, () => onNumber(+key)]));

/**
 * `shortcuts` are single keys. They rest while the reviewer types, and can be turned off, as speech input needs.
 * `approve` is for the chord, when the focus is not on a button or in a dialog.
 */
export function listenForKeys(shortcuts, approve) {
  document.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (isChord(event)) onChord(event, approve);
    else if (wouldPressApprovingButton(event)) refusePress(event);
    else if (usesSingleKeys()) onSingleKey(event, shortcuts);
  });
  // Firefox presses a button when Space comes up, whatever became of its going down.
  document.addEventListener("keyup", (event) => wouldPressApprovingButton(event) && event.preventDefault());
}

function onChord(event, approve) {
  event.preventDefault();
  if (event.repeat) return;
  const dialog = [...document.querySelectorAll("dialog[open]")].at(-1);
  if (event.target.matches("[data-approves]")) event.target.click();
  else if (!dialog) approve();
  // A dialog's text field is the reason for rejecting.
  else if (!event.target.matches("textarea")) dialog.querySelector("[data-approves]")?.click();
}

const wouldPressApprovingButton = (event) =>
  [" ", "Enter"].includes(event.key) && event.target.matches("[data-approves]");

function refusePress(event) {
  event.preventDefault();
  remindOfChord(event.target.querySelector("span").firstChild.textContent);
}

function onSingleKey(event, shortcuts) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches(TYPING) || document.querySelector("dialog[open]")) return;
  const key = event.key.toLowerCase();
  // A key that is held down may move through the list, and does nothing else twice.
  if (!Object.hasOwn(shortcuts, key) || (event.repeat && !"jk".includes(key))) return;
  event.preventDefault();
  shortcuts[key]();
}
