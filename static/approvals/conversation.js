// One message of a conversation.

import { attachmentList } from "./attachments.js";
import { h, pill } from "./dom.js";
import { parse } from "./exactjson.js";
import { block, name } from "./text.js";
import { gist, value } from "./values.js";

const SPEAKERS = { system: "System", user: "User", assistant: "Agent", tool: "Tool" };

/** `agent` names the speaker, where it is one of several. */
export function message({ role, text, toolCalls = [], attachments, name: tool, supplied, automatic, byAgent, agent }) {
  const speaker = byAgent ? "assistant" : role;
  return h(
    "li",
    { class: `message ${automatic ? "tool" : speaker}` },
    h("div", { class: "speaker" }, automatic ? "Added" : SPEAKERS[speaker]),
    h(
      "div",
      { class: "said" },
      supplied && pill("warn", "Supplied by the owner or an admin"),
      byAgent && h("div", { class: "hint" }, "Its own instruction, which the model gets as if from the user"),
      (tool ?? agent) && h("div", { class: "hint" }, name(tool ?? agent)),
      text && body(role, text, automatic),
      attachmentList(attachments),
      toolCalls.map(toolCall),
    ),
  );
}

function body(role, text, automatic) {
  if (automatic) return block(text, "hint");
  if (role === "assistant" && /^[[{]/.test(text)) {
    try {
      return value(parse(text));
    } catch {
      // It only looked like a structured answer.
    }
  }
  return block(text, role === "tool" ? "code" : "");
}

/** A call on one line, which opens to show its arguments. */
export function toolCall(call) {
  return h(
    "details",
    { class: "tool-call" },
    h("summary", {}, h("code", {}, name(call.name)), " ", h("span", { class: "muted" }, gist(call))),
    value(parse(call.argumentsJson)),
  );
}
