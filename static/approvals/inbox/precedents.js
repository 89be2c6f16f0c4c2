// How like calls were decided before.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { name } from "../text.js";
import { age } from "../time.js";
import { gist, responseGist, shortened } from "../values.js";
import { QUESTION_TOOL, questionOf, resultPill, resultState } from "../states.js";

/** It is below the calls, so that nothing which takes a decision moves when it comes. */
export function precedents({ id, toolFeedbacks }) {
  const element = h("div", { class: "stack" });
  const draw = ({ items }) => {
    const byTool = new Map(items.map((each, index) => [toolFeedbacks[index]?.name, each]).toReversed());
    fill(
      element,
      [...byTool].toReversed().map(([tool, found]) => tool && found.closest.length > 0 && section(tool, found)),
    );
  };
  // A decision does not need them, so their absence is no fault to show.
  if (toolFeedbacks.length) get(`/interruptions/${id}/precedents`).then(draw, () => {});
  return element;
}

function section(tool, { counts, closest }) {
  const isQuestion = tool === QUESTION_TOOL;
  const state = (result) => resultState(result, { isQuestion });
  const tally = Object.entries(counts).map(([result, count]) => `${count} ${state(result).toLowerCase()}`);
  const heading = isQuestion ? "Earlier questions" : ["Earlier calls to ", name(tool)];
  const said = ({ response, reason }) =>
    response != null ? responseGist(response) : reason && name(shortened(reason));
  return h(
    "section",
    { class: "part precedents" },
    h("h3", {}, heading, " ", h("span", { class: "hint" }, tally.join(", "))),
    closest.map((each) =>
      h(
        "div",
        { class: "line" },
        h(
          "a",
          { class: "clip", "data-id": each.interruptionId, href: `/interruptions/${each.interruptionId}` },
          isQuestion ? name(shortened(questionOf({ ...each, name: tool }))) : gist(each),
          each.argumentsJson === "{}" && "No arguments",
        ),
        h("span", { class: "clip hint" }, name(each.by), said(each) && [": ", said(each)]),
        resultPill(state(each.result)),
        age(each.at),
      ),
    ),
  );
}
