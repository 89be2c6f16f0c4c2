// A state: its messages as a conversation, and the rest as a tree that folds.

import { message } from "../conversation.js";
import { h } from "../dom.js";
import { parse } from "../exactjson.js";
import { name } from "../text.js";
import { value } from "../values.js";
import { count } from "./labels.js";

const AT_ONCE = 50;
const SMALL = 8;

const isMessage = (each) =>
  ["system", "user", "assistant", "tool"].includes(each?.role) && typeof each.text === "string";
const isSound = (call) => typeof call?.name === "string" && /^\{/.test(call.argumentsJson);

/** A state as its `messages`, and a Map of all else. A key of that name that holds anything else is in the Map. */
export function split(state) {
  const { messages, ...rest } = state;
  const isConversation =
    Array.isArray(messages) && messages.every((each) => isMessage(each) && (each.toolCalls ?? []).every?.(isSound));
  return { messages: isConversation ? messages : [], rest: exact(isConversation ? rest : state) };
}

export const exact = (given) => parse(JSON.stringify(given));

/** The end of a conversation, and earlier messages on request. */
export function conversation(messages) {
  const list = h("ol", { class: "messages" });
  const earlier = h("button", { class: "small", onclick: () => more() }, "Show earlier messages");
  let from = messages.length;

  function more() {
    const to = from;
    from = Math.max(0, to - AT_ONCE);
    list.prepend(...messages.slice(from, to).map(message));
    earlier.hidden = from === 0;
  }

  more();
  return [earlier, list];
}

/** A Map or a list. Members are drawn when their parent opens, so a large state costs only what is looked at. */
export function folding(given, depth = 0) {
  const members = given instanceof Map ? [...given] : given.map((member, index) => [String(index), member]);
  const more = h("button", { class: "small", onclick: () => draw() }, "Show more");
  const element = h("div", { class: "fold" }, more);
  let drawn = 0;

  function draw() {
    more.before(...members.slice(drawn, (drawn += AT_ONCE)).map(([key, member]) => node(key, member, depth)));
    more.hidden = drawn >= members.length;
  }

  draw();
  return element;
}

function node(key, member, depth) {
  const label = h("span", { class: "key" }, name(key));
  const size = member instanceof Map ? member.size : Array.isArray(member) ? member.length : 0;
  if (!size) return h("div", { class: "leaf" }, label, value(member));
  const about = h("span", { class: "hint" }, count(size, member instanceof Map ? "key" : "item"));
  const summary = h("summary", {}, label, about);
  const open = () => details.children.length === 1 && details.append(folding(member, depth + 1));
  const details = h("details", { open: depth === 0 && size <= SMALL, ontoggle: open }, summary);
  if (details.open) open();
  return details;
}
