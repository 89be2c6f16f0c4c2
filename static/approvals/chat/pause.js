// A pause in a conversation. A run's events say that it began, and only the pause itself says how its calls stand.

import { account, get } from "../api.js";
import { h, refill } from "../dom.js";
import { obstacle } from "../inbox/terms.js";
import { callPill, callState, isUndecided, isUnknown, needsPerson, questionOf, title } from "../states.js";
import { name, path } from "../text.js";
import { ChatCards } from "./cards.js";

const MAX_NAMES = 12;
const WAITS = "is waiting for a person.";
const SENTENCES = {
  WAITING: WAITS,
  QUESTION: WAITS,
  ESCALATED: WAITS,
  RUNNING: "was approved, and is running.",
  UNKNOWN:
    "was cut off. Nobody knows whether it took effect, and it will not run again by itself. A person must check.",
};

export class PauseView {
  #banner = h("div");
  #cardSlot = h("div");
  #cards = null;
  /** Whether this account has been given it as a reviewer. Until the server has said, it is null. */
  #isShownToReviewer = account.role === "agent" ? false : null;
  element = h("div", { class: "stack tight" }, this.#banner, this.#cardSlot);

  /** `around(change)` must call `change`, which draws what has been read. */
  constructor(interruption, around) {
    this.around = around;
    this.interruption = interruption;
    this.#draw();
  }

  /** Whether the server has said that it needs a person. The event that told of it may be old. */
  isKnownToWait = false;
  #readings = 0;

  get isBeingRead() {
    return this.#readings > 0;
  }

  async refresh(signal) {
    this.#readings++;
    try {
      this.#take(await get(`/interruptions/${this.interruption.id}`, {}, signal));
    } catch (error) {
      // A rule has sent it to other reviewers.
      if (error.code === "NOT_FOUND") [this.#isShownToReviewer, this.isKnownToWait] = [false, false];
    }
    this.#readings--;
    if (!signal.aborted) this.around(() => this.#draw());
  }

  get hasUnknownOutcome() {
    return this.interruption.toolFeedbacks.some(isUnknown);
  }

  #take(interruption) {
    if (interruption.revision < this.interruption.revision) return;
    this.interruption = interruption;
    this.isKnownToWait = interruption.status === "PENDING";
    this.#isShownToReviewer = account.role !== "agent";
  }

  #draw() {
    const { interruption } = this;
    const isOwnToDecide = (call) => needsPerson(call, interruption) && !obstacle(call);
    const hasCards = this.#isShownToReviewer && interruption.toolFeedbacks.some(isOwnToDecide);
    if (hasCards) this.#cards ??= new ChatCards((after) => (this.#take(after), this.#draw()));
    if (this.#isShownToReviewer) this.#cards?.update(interruption);
    refill(this.#cardSlot, Boolean(hasCards), () => hasCards && this.#cards.element);
    const reviews = interruption.toolFeedbacks.map((call) => call.review);
    const standing = [interruption.revision, this.#isShownToReviewer, reviews];
    refill(this.#banner, standing, () => this.#summary(hasCards));
  }

  #summary(hasCards) {
    const { interruption } = this;
    const { id, status, subGraph, toolFeedbacks } = interruption;
    const isPending = status === "PENDING";
    const whose = subGraph && [" of ", path(interruption.path.slice(1))];
    const line = (subject, ...rest) => h("p", {}, subject, whose, " ", rest);
    const code = (label) => h("code", {}, name(label));
    const ofCall = (call) => {
      const question = hasCards ? "A question" : ["The question “", name(questionOf(call)), "”"];
      const said = SENTENCES[callState(call, interruption)] ?? callPill(call, interruption);
      const who = isUndecided(call, interruption) && this.#whoMust(call);
      return line(call.isQuestion ? question : code(call.name), said, who && [" ", name(who)]);
    };
    const link = h("a", { href: `/interruptions/${id}`, target: "_blank" }, "Review it in the inbox");
    return h(
      "div",
      { class: "banner" },
      toolFeedbacks.filter((call) => !hasCards || needsPerson(call, interruption)).map(ofCall),
      !toolFeedbacks.length && line(code(title(interruption)), isPending && WAITS),
      isPending && this.#isShownToReviewer && link,
    );
  }

  /** Null if this account may decide it, or that is not yet known. */
  #whoMust(call) {
    const act = call.isQuestion ? "answer" : "decide";
    if (this.#isShownToReviewer === null) return null;
    if (this.#isShownToReviewer) {
      const others = call.review?.stillCan?.slice(0, MAX_NAMES).join(", ");
      return obstacle(call) && `${obstacle(call)}${others ? ` Who can: ${others}.` : ""}`;
    }
    const who = account.role === "agent" ? "A reviewer" : "Another reviewer";
    return `${who} must ${act} it${call.rule ? `, under the rule “${call.rule}”` : ""}.`;
  }
}
