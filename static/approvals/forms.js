// What the settings pages' forms share: they ask before they destroy, are sent once, and keep what was typed.

import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { forget, keep, recall } from "./kept.js";
import { checkSession } from "./session.js";

let isSending = false;
let cleared = null;

async function onSubmit(event) {
  const { target: form, submitter: button } = event;
  if (form.method !== "post" || form === cleared || form.closest("dialog")) return;
  event.preventDefault();
  if (isSending) return;
  isSending = true;
  const isWanted = !button?.dataset.ask || (await confirmed(button.dataset));
  if (!isWanted || (await checkSession())) {
    isSending = false;
    return;
  }
  // A new sign-in, in another tab, has changed the token.
  form.elements.csrfmiddlewaretoken.value = document.cookie.match(/(?:^|; )sayso_csrf=(\w+)/)?.[1] ?? "";
  if (form.dataset.keep) forget(`form ${form.dataset.keep}`);
  cleared = form;
  form.requestSubmit(button);
  cleared = null;
  // The person may stop the page from loading, and try again.
  setTimeout(() => (isSending = false), 5000);
}

const confirmed = ({ ask: title, effect, verb }) =>
  ask({ title, effects: [effect], verb, tone: "danger", act: () => true });

/** A password is never written down. The version that a draft began from goes with it. */
const keptFields = (form) =>
  [...form.elements].filter(
    ({ name, type, tagName }) =>
      name === "based_on" || (name && tagName !== "BUTTON" && !["hidden", "password"].includes(type)),
  );
const isTickable = (field) => ["checkbox", "radio"].includes(field.type);
const fieldKey = (field) => (isTickable(field) ? `${field.name} ${field.value}` : field.name);
const valueOf = (field) => (isTickable(field) ? field.checked : field.value);

function keepTyping(form) {
  const key = `form ${form.dataset.keep}`;
  const save = () => keep(key, Object.fromEntries(keptFields(form).map((each) => [fieldKey(each), valueOf(each)])));
  form.addEventListener("input", save);
  // The server has sent back a draft that it has not saved.
  if (form.hasAttribute("data-unsaved")) return save();
  const typed = recall(key) ?? {};
  const differing = keptFields(form).filter(
    (each) => fieldKey(each) in typed && typed[fieldKey(each)] !== valueOf(each),
  );
  if (differing.every((each) => each.type === "hidden")) return;
  for (const field of differing) field[isTickable(field) ? "checked" : "value"] = typed[fieldKey(field)];
  const discard = () => {
    forget(key);
    location.reload();
  };
  const button = h("button", { type: "button", class: "small", onclick: discard }, "Discard it");
  form.prepend(h("p", { class: "banner", role: "status" }, "This is what you typed before. It is not saved. ", button));
}

/** They arrive disabled, or a click before this script has loaded would destroy without asking. */
function enableAskingButtons() {
  for (const button of document.querySelectorAll("button[data-ask]")) button.disabled = false;
}

document.addEventListener("submit", onSubmit);
document.addEventListener("refreshed", enableAskingButtons);
enableAskingButtons();
document.querySelectorAll("form[data-keep]").forEach(keepTyping);
