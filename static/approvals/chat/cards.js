// The inbox's cards, in a conversation. Its keys act on them only while the focus is inside them.

import { send } from "../api.js";
import { byId, h, toast } from "../dom.js";
import { CardGroup } from "../inbox/card-group.js";
import { CHORD, listenForKeys, numberKeys } from "../inbox/keys.js";
import { decisionsJson } from "../inbox/socket.js";
import { needsPerson } from "../states.js";

const groups = new WeakMap();

export class ChatCards extends CardGroup {
  element = h("div", { class: "chat-cards" }, this.cardList);

  /** `onDecided` gets the interruption as a decision has left it. */
  constructor(onDecided) {
    super();
    this.onDecided = onDecided;
    groups.set(this.element, this);
  }

  async decide(answer) {
    const path = `/interruptions/${this.interruption.id}/decisions`;
    this.onDecided(await send("POST", path, {}, decisionsJson({}, [answer])));
  }

  async settle(outcome) {
    this.onDecided(await super.settle(outcome));
  }

  done(card) {
    super.done(card);
    const isLast = !this.cards.some((each) => needsPerson(each.call, this.interruption));
    // On a phone, that would bring the keyboard up over the agent's answer.
    const hasKeys = matchMedia("(pointer: fine)").matches;
    if (isLast && hasKeys && document.activeElement === document.body) byId("message").focus();
  }
}

const focused = () => groups.get(document.activeElement.closest(".chat-cards"));

/** From the message box the chord only leads to the card, which may be out of sight. */
function confirm() {
  if (focused()) return focused().active.confirm();
  const first = groups.get(document.querySelector(".chat-cards"));
  if (!first) return;
  first.active.element.focus();
  first.unsettle();
  toast(`Nothing was sent yet. The keys now act on this card, and ${CHORD} confirms.`);
}

export function listenForCardKeys() {
  const shortcuts = {
    n: () => focused()?.moveToCall(1),
    p: () => focused()?.moveToCall(-1),
    a: () => focused()?.openForm("answer"),
    e: () => focused()?.openForm("edit"),
    r: () => focused()?.openForm("reject"),
    s: () => focused()?.openForm("settle"),
    ...numberKeys((number) => focused()?.active.choose(number)),
  };
  listenForKeys(shortcuts, confirm);
}
