// One run, drawn from its events. A reload reads them again from the first, so it draws the same.

import { message } from "../conversation.js";
import { h, pill, refill } from "../dom.js";
import { runWords } from "../states.js";
import { block, name, visible } from "../text.js";
import { result } from "../values.js";
import { PauseView } from "./pause.js";

export class RunView {
  #lines = h("ol", { class: "messages" });
  #pauseList = h("div", { class: "stack" });
  #working = h("p", { class: "hint" });
  #standing = h("div", { class: "standing stack tight" }, this.#pauseList, this.#working);
  /** What each attempt of a model has sent, by its id. It goes when it is void, or its whole message comes. */
  #attempts = new Map();
  /** Open pauses, by id. Parallel agents may each have one. */
  #pauses = new Map();
  /** Those whose agent has been heard from since. Another branch of that agent may still wait at one. */
  #passed = new Set();
  #steps = null;
  #hasObject = false;
  #lastText = null;
  #answered = new Set();
  #isStopping = false;
  #hasEnded = false;
  isPaused = false;

  /** `keepingToTheEnd(change)` is for what grows between events. */
  constructor({ onRetry, keepingToTheEnd, signal }) {
    this.keepingToTheEnd = keepingToTheEnd;
    this.signal = signal;
    this.onRetry = onRetry;
    this.element = h("div", { class: "stack" }, this.#lines, this.#standing);
    this.#showPauses();
  }

  take({ eventType, payload, responseId }) {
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
    if (this.#pauses.size === 1) this.#goneOn();
    this.#steps ??= this.#add(h("ul", { class: "steps" }));
    if (this.#steps.lastChild?.dataset.step === step) this.#steps.lastChild.remove();
    this.#steps.append(
      h("li", { "data-step": step }, name(text), percent != null && ` (${Math.round(JSON.stringify(percent))}%)`),
    );
  }

  warning({ code, message: text }, responseId) {
    this.#drop(responseId);
    // Nothing went wrong: what was shown as the answer turned out to be the model's thoughts.
    if (code === "TEXT_REPLACED") return;
    this.#steps = null;
    // A run that goes on after a crash repeats no tool that had started.
    const again = code !== "RECOVERED" && h("span", { class: "hint" }, "It was tried again.");
    this.#add(h("div", { class: "banner warn" }, block(text), again));
  }

  node({ message: said, result: decision, agent, subGraph }, responseId) {
    this.#goneOn(agent);
    // Items stay until the result that holds them all has come.
    if (said || this.#attempts.get(responseId)?.text) this.#drop(responseId ?? "");
    if (said && !said.automatic) {
      this.#steps = null;
      this.#lines.append(message({ ...said, byAgent: said.role === "user", agent: subGraph ? agent : null }));
      if (said.toolCallId) this.#answered.add(said.toolCallId);
      this.#lastText = said.text;
    }
    if (decision !== undefined && !subGraph) this.#showObject(decision);
  }

  interruption(interruption) {
    this.#goneOn(interruption.agent);
    const { id } = interruption;
    const around = (change) => this.keepingToTheEnd(() => (change(), this.#showPauses()));
    // A node's next question comes in the same pause.
    if (!this.#pauses.has(id)) this.#pauses.set(id, new PauseView(interruption, around));
    this.#passed.delete(id);
    this.#pauses.get(id).refresh(this.signal);
    this.#showPauses();
  }

  result(value) {
    this.#drop();
    if (value !== null && value !== this.#lastText && !this.#hasObject) this.#showObject(value);
  }

  error({ message: text }) {
    this.#drop();
    this.#stand(
      h("div", { class: "banner bad" }, block(text), h("button", { class: "small", onclick: this.onRetry }, "Retry")),
    );
  }

  complete({ status }) {
    for (const { line } of this.#attempts.values()) line.removeAttribute("aria-busy");
    this.#hasEnded = true;
    if (status === "FAILED") return;
    const inDoubt = [...this.#pauses.values()].filter((each) => each.hasUnknownOutcome).map((each) => each.element);
    if (status === "CANCELLED") return this.#stand([inDoubt, h("p", { class: "banner" }, "Stopped.")], inDoubt.length);
    const isSilent = status === "COMPLETED" && this.#lines.childElementCount === 0;
    this.#stand(isSilent && h("p", { class: "banner" }, "The run has finished, with no message or result."));
  }

  /** A stopped run sends no more events, but its last checkpoint says what became of each call that was open. */
  showLastResults(messages) {
    const results = messages.slice(messages.findLastIndex((each) => each.role !== "tool") + 1);
    this.#lines.append(...results.filter((each) => !this.#answered.has(each.toolCallId)).map(message));
  }

  /** The run is cancelled once its tool has finished. */
  showStopping() {
    this.#isStopping = true;
    this.#showPauses();
  }

  refreshPauses() {
    return Promise.all([...this.#pauses.values()].map((each) => each.refresh(this.signal)));
  }

  #showObject(value) {
    this.#hasObject = true;
    this.#steps = null;
    this.#add(h("div", { class: "stack tight result" }, h("div", {}, pill("good", "Result")), result(value)));
  }

  #goneOn(agent) {
    for (const [id, pause] of this.#pauses) {
      if (this.#passed.has(id) || (agent && !pause.interruption.path.includes(agent))) continue;
      this.#passed.add(id);
      if (pause.isKnownToWait) pause.refresh(this.signal);
    }
    this.#showPauses();
  }

  /** A pause's element is never moved, since a person may be typing in it. */
  #showPauses() {
    if (this.#hasEnded) return;
    for (const [id, pause] of this.#pauses) {
      const isShown = !this.#passed.has(id) || pause.isKnownToWait;
      if (!isShown) pause.element.remove();
      else if (!pause.element.parentNode) this.#pauseList.append(pause.element);
      if (!isShown && !pause.isBeingRead) this.#pauses.delete(id);
    }
    this.#working.textContent = this.#isStopping ? `${runWords({ cancelRequested: true })[1]}…` : "Working…";
    this.#working.hidden = !this.#isStopping && this.#pauseList.childElementCount > 0;
  }

  #attemptOf(responseId) {
    if (!this.#attempts.has(responseId)) {
      const line = message({ role: "assistant", text: "" });
      line.ariaBusy = "true";
      this.#attempts.set(responseId, { line: this.#lines.appendChild(line), body: line.lastChild });
    }
    return this.#attempts.get(responseId);
  }

  /** One attempt or, with no id, all. */
  #drop(responseId) {
    for (const [id, { line }] of this.#attempts) {
      if (responseId != null && id !== responseId) continue;
      line.remove();
      this.#attempts.delete(id);
    }
  }

  #add(element) {
    this.#lines.append(h("li", { class: "aside" }, element));
    return element;
  }

  /** An unknown outcome may be learnt of only after the run's end has been drawn. */
  #stand(content, unknownCount = 0) {
    refill(this.#standing, unknownCount, () => content);
  }
}
