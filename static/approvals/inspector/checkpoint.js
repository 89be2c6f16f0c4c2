// The open checkpoint: its heading, its actions, and one of three tabs.

import { byId, h, refill } from "../dom.js";
import { name, path } from "../text.js";
import { age } from "../time.js";
import { nextNodes } from "./actions.js";
import { comparison } from "./compare.js";
import { amount, detail, duration, heading, isHosted } from "./labels.js";

export function drawHead(checkpoint, { onEdit, onBranch }) {
  const { sequence, durationMs, tokenUsage } = checkpoint;
  byId("tabs").querySelector("[value=graph]").parentNode.hidden = !isHosted(checkpoint.run);
  refill(byId("checkpoint-head"), checkpoint.id, () => [
    h(
      "div",
      { class: "line" },
      h("h2", {}, h("span", { class: "muted" }, `${sequence} `), name(heading(checkpoint))),
      isHosted(checkpoint.run) && [
        h("button", { class: "small", onclick: onEdit }, "Edit the state"),
        h("button", { class: "small", onclick: onBranch }, "Branch from here"),
      ],
    ),
    h(
      "p",
      { class: "meta" },
      detail("Node", name(checkpoint.node)),
      detail("Agent", path(checkpoint.path)),
      detail("Next", checkpoint.next === null ? "nothing" : nextNodes(checkpoint)),
      durationMs !== null && detail("Took", duration(amount(durationMs))),
      tokenUsage && detail("Tokens", `${tokenUsage.promptTokens} + ${tokenUsage.completionTokens}`),
      detail("Made", age(checkpoint.createdAt)),
    ),
  ]);
}

/** Each tab reads what it needs, and gives what its drawing depends on and a function that draws it. */
const TABS = {
  details: ({ checkpoint, details }) => [checkpoint, () => details(checkpoint)],

  async graph({ source, checkpoint, signal }) {
    // The layout library is the largest script here, and only this tab needs it.
    const reading = source.read("picture", { checkpointId: checkpoint.id }, signal);
    const [shape, { picture }] = await Promise.all([reading, import("./graph-diagram.js")]);
    return [shape, () => picture(shape)];
  },

  async compare({ source, checkpoint, comparedId, onCompare, signal }) {
    const checkpointId = comparedId ?? checkpoint.parentId;
    const other = checkpointId && (await source.read("checkpoint", { checkpointId }, signal));
    const number = h("input", { id: "against", type: "number", min: 1, required: true, value: other?.sequence });
    const onsubmit = (event) => (event.preventDefault(), onCompare(number.valueAsNumber));
    const side = (each) => ({ state: each?.state ?? {}, types: each?.types, called: `checkpoint ${each?.sequence}` });
    return [
      [checkpoint.id, checkpointId],
      () => [
        h(
          "form",
          { class: "toolbar", onsubmit },
          h("label", { for: number.id }, "Changes since checkpoint"),
          number,
          h("button", {}, "Compare"),
          h("span", { class: "hint wide-only" }, "or shift-click one in the tree"),
        ),
        comparison(side(other), side(checkpoint)),
      ],
    ];
  },
};

export const isTab = (tab) => Object.hasOwn(TABS, tab);

export async function drawTab(tab, context) {
  byId("tabs").querySelector(`[value=${tab}]`).checked = true;
  const [data, draw] = await TABS[tab](context);
  if (context.signal.aborted || !refill(byId("tab"), [tab, data], draw)) return;
  byId("tab").querySelector("[data-mark]")?.scrollIntoView({ block: "nearest", inline: "center" });
}

export function drawFault(error) {
  refill(byId("tab"), error.message, () => h("p", { class: "banner bad text" }, error.message));
}
