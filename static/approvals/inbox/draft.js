// A form on one version of a call, with its buttons. It is kept while it is put away, so that nothing typed is lost.

import { h } from "../dom.js";
import { FORMS } from "./forms.js";
import { approvingButton, isSend, remindOfChord } from "./keys.js";

export class Draft {
  /** Whether a person has typed into it on this page. */
  isTouched = false;
  fault = h("p", { class: "banner bad", role: "alert" });

  /**
   * `action` is "answer", "reject", "edit" or "settle". A question's answer is never put away while it can be given,
   * so it has the button `decline` in place of Cancel.
   */
  constructor(action, call, interruption, { key, onSend, onPutAway, decline }) {
    this.action = action;
    this.version = call.version;
    this.form = FORMS[action](call, interruption, key, onSend);
    this.button =
      action === "reject"
        ? h("button", { type: "button", class: "danger", "data-decides": true, onclick: onSend }, this.form.submit)
        : approvingButton(this.form.submit, onSend);
    this.button.hidden = Boolean(this.form.isOptionsOnly);
    const onkeydown = (event) => {
      if (event.isComposing) return;
      if (event.key === "Escape") onPutAway();
      if (!isSend(event) || event.repeat) return;
      event.preventDefault();
      // A message that is typed with no form open opens this one at its first "e", and goes into an argument.
      if (action === "reject") this.button.click();
      else remindOfChord(this.form.submit);
    };
    // A browser sends a form on Enter in most of its fields.
    const onsubmit = (event) => event.preventDefault();
    const oninput = () => {
      this.isTouched = true;
      if (action === "answer" && !this.button.disabled) this.fault.textContent = "";
    };
    const cancel = h("button", { type: "button", onclick: onPutAway }, "Cancel");
    this.element = h(
      "form",
      { class: `stack draft ${decline ? "asking" : ""}`, onsubmit, onkeydown, oninput },
      this.form.body,
      this.fault,
      h("div", { class: "actions" }, this.button, decline ?? cancel, this.form.preview?.count),
    );
  }

  set isDisabled(isDisabled) {
    for (const button of this.element.querySelectorAll("[data-decides], .actions > .wary"))
      button.disabled = isDisabled;
  }

  /** `text` is what was typed before the form could be shown. It is never taken for an argument or an answer. */
  focus(text) {
    this.element.scrollIntoView({ block: "nearest" });
    // With the focus on an option, the chord would send one that nobody chose.
    if (!text) return this.element.querySelector(".options, input, textarea, select")?.focus();
    this.form.remark.value += text;
    this.form.remark.dispatchEvent(new Event("input"));
    this.form.remark.closest("details")?.setAttribute("open", "");
    this.form.remark.focus();
  }

  /** Marks the fields that the server refused, and gives what is left to say. */
  explain(error) {
    if (!this.form.values || !Object.keys(error.fields ?? {}).length) return error.message;
    return this.form.values.showFaults(error.fields).join(" ") || "Correct the marked fields first.";
  }
}
