// One run, drawn from its events. A reload reads them again from the first, so it draws the same.

import { account } from "../api.js";
import { message } from "../conversation.js";
import { fill, h, pill } from "../dom.js";
import { title } from "../inbox/status.js";
import { block, name, visible } from "../text.js";
import { result } from "../values.js";

export class RunView {
  #lines = h("ol", { class: "messages" });
  #standing = h("div", { class: "standing" });
  /** What the model's current attempt has sent. It goes when the attempt is void, or its whole message comes. */
  #attempt = null;
  #steps = null;
  #hasObject = false;
  #lastText = null;
  isPaused = false;

  constructor(onRetry) {
    this.onRetry = onRetry;
    this.element = h("div", { class: "stack" }, this.#lines, this.#standing);
    this.#stand(h("p", { class: "hint" }, "Working…"));
  }

  take({ eventType, payload, responseId }) {
    if (this.isPaused) this.#stand(h("p", { class: "hint" }, "Working…"));
    this.isPaused = eventType === "INTERRUPTION";
    this[eventType.toLowerCase()]?.(payload, responseId);
  }

  token(text, responseId) {
    const attempt = this.#attemptOf(responseId);
    attempt.text ??= attempt.body.appendChild(h("div", { class: "text" }));
    attempt.text.append(...visible(text));
  }

  item({ data }, responseId) {
    this.#attemptOf(responseId).body.append(result(data));
  }

  progress({ step, message: text, percent }) {
    this.#steps ??= this.#add(h("ul", { class: "steps" }));
    if (this.#steps.lastChild?.dataset.step === step) this.#steps.lastChild.remove();
    this.#steps.append(
      h("li", { "data-step": step }, name(text), percent != null && ` (${Math.round(JSON.stringify(percent))}%)`),
    );
  }

  warning({ message: text }) {
    this.#dropAttempt();
    this.#steps = null;
    this.#add(h("div", { class: "banner warn" }, block(text), h("span", { class: "hint" }, "It was tried again.")));
  }

  node({ message: said, result: decision }, responseId) {
    // Items stay until the result that holds them all has come.
    if (said || (responseId && this.#attempt?.text)) this.#dropAttempt();
    if (said && !said.automatic) {
      this.#steps = null;
      this.#lines.append(message(said));
      this.#lastText = said.text;
    }
    if (decision !== undefined) this.#showObject(decision);
  }

  interruption(interruption) {
    const link =
      account.role !== "agent" &&
      h("a", { href: `/interruptions/${interruption.id}`, target: "_blank" }, "Review it in the inbox");
    this.#stand(
      h("p", { class: "banner warn" }, h("code", {}, name(title(interruption))), " is waiting for a person. ", link),
    );
  }

  result(value) {
    this.#dropAttempt();
    if (value !== null && value !== this.#lastText && !this.#hasObject) this.#showObject(value);
  }

  error({ message: text }) {
    this.#dropAttempt();
    this.#stand(
      h("div", { class: "banner bad" }, block(text), h("button", { class: "small", onclick: this.onRetry }, "Retry")),
    );
  }

  complete({ status }) {
    this.#attempt?.line.removeAttribute("aria-busy");
    if (status !== "FAILED") this.#stand(status === "CANCELLED" && h("p", { class: "banner" }, "Stopped."));
  }

  #showObject(value) {
    this.#hasObject = true;
    this.#steps = null;
    this.#add(h("div", { class: "stack tight result" }, h("div", {}, pill("good", "Result")), result(value)));
  }

  #attemptOf(responseId) {
    if (this.#attempt?.responseId !== responseId) {
      this.#dropAttempt();
      const line = message({ role: "assistant", text: "" });
      line.ariaBusy = "true";
      this.#attempt = { responseId, line: this.#lines.appendChild(line), body: line.lastChild };
    }
    return this.#attempt;
  }

  #dropAttempt() {
    this.#attempt?.line.remove();
    this.#attempt = null;
  }

  #add(element) {
    this.#lines.append(h("li", { class: "aside" }, element));
    return element;
  }

  #stand(content) {
    fill(this.#standing, content);
  }
}
