// One interruption, in full.

import { account } from "../api.js";
import { toolCall } from "../conversation.js";
import { h, refill, toast } from "../dom.js";
import { threadAddress } from "../links.js";
import { name, path } from "../text.js";
import { age } from "../time.js";
import { result } from "../values.js";
import { CardGroup } from "./card-group.js";
import { precedents } from "./precedents.js";
import { ending, isCancellable, maySteer } from "./run-outcome.js";
import { isExternal, title, whereItRuns } from "../states.js";
import { state, transcript } from "./transcript.js";
import { userRequest } from "./user-request.js";

export class Pane extends CardGroup {
  #title = h("h2", { tabindex: "-1" });
  #ending = h("div", { class: "stack" });
  #company = h("span", { class: "clip hint company", role: "status" });

  constructor(interruption, { socket, onBack, onNext }) {
    super();
    this.socket = socket;
    const automatic = interruption.toolsAutomaticallyApproved;
    const hasMetadata = Object.keys(interruption.metadata).length > 0;
    this.element = h(
      "div",
      { class: "pane" },
      this.#header(interruption, onBack, onNext),
      userRequest(interruption),
      this.cardList,
      this.#ending,
      precedents(interruption),
      automatic.length > 0 &&
        h(
          "section",
          { class: "part" },
          h("h3", {}, "Approved automatically"),
          h(
            "p",
            { class: "hint" },
            isExternal(interruption)
              ? "The agent says that it runs these without a decision."
              : "These need no decision. They run once every call above is decided, whatever is decided.",
          ),
          automatic.map(toolCall),
        ),
      !interruption.toolFeedbacks.length && maySteer(interruption) && state(interruption),
      transcript(interruption),
      hasMetadata &&
        h("section", { class: "part" }, h("h3", {}, "Metadata, from the owner"), result(interruption.metadata)),
    );
    this.update(interruption);
  }

  #header(interruption, onBack, onNext) {
    const { owner, requestedBy, threadId, createdAt } = interruption;
    const inspect = threadAddress(owner, threadId, { checkpoint: interruption.config.checkpointId });
    const detail = (label, value) => h("span", {}, h("span", { class: "muted" }, `${label} `), value);
    return h(
      "header",
      { class: "pane-head" },
      h(
        "div",
        { class: "line" },
        h("button", { class: "small narrow-only", onclick: onBack }, "Back"),
        this.#title,
        this.#company,
        h("button", { class: "small", onclick: () => this.copyLink() }, "Copy link"),
        h("button", { class: "small", onclick: onNext }, "Next"),
      ),
      h(
        "p",
        { class: "meta" },
        detail("Agent", [path(interruption.path), whereItRuns(interruption)]),
        detail("Owner", name(owner)),
        requestedBy && detail("Requested by", name(requestedBy)),
        detail("Asked", age(createdAt)),
        detail("Thread", account.role === "admin" ? h("a", { href: inspect }, name(threadId)) : name(threadId)),
      ),
    );
  }

  /** A change of rules can add a call that is drawn here among those approved automatically. */
  canShow(interruption) {
    return interruption.toolFeedbacks.slice(this.cards.length).every((call) => call.isQuestion);
  }

  update(interruption) {
    if (interruption.revision < this.interruption?.revision) return;
    super.update(interruption);
    refill(this.#title, title(interruption), () => name(title(interruption)));
    const standing = [interruption.status, interruption.runEnd, isCancellable(interruption)];
    if (refill(this.#ending, standing, () => ending(interruption, () => this.isSteady()))) this.unsettle();
  }

  /** Who has this open. */
  showCompany(names) {
    const others = names.filter((each) => each !== account.name);
    this.#company.textContent = others.length
      ? `${others.join(", ")} ${others.length > 1 ? "are" : "is"} also here`
      : "";
  }

  decide(answer) {
    return this.socket.decide(this.interruption.id, [answer]);
  }

  /** The approving chord. */
  confirm() {
    if (this.active) this.active.confirm();
    else this.#ending.querySelector("[data-approves]")?.click();
  }

  async copyLink() {
    const link = `${location.origin}/interruptions/${this.interruption.id}`;
    try {
      await navigator.clipboard.writeText(link);
      toast("Link copied.");
    } catch {
      // Browsers offer the clipboard only over HTTPS and on localhost.
      prompt("Copy this link:", link);
    }
  }
}
