// A model's opinion of a call. Its box keeps one height, so that no button below it moves as the words arrive.

import { h, pill, refill } from "../dom.js";
import { block, name } from "../text.js";

const LEVELS = { LOW: ["", "Low risk"], MEDIUM: ["strong", "Medium risk"], HIGH: ["solid", "High risk"] };
const STANDING = {
  RATING: "The model has not rated this yet. You need not wait for it.",
  FAILED: "The model gave no whole note. The call is not affected.",
  SKIPPED: "The call was dealt with before the model came to it.",
};

export const noteBox = () =>
  h("div", { class: "opinion", role: "group", "aria-label": "A model's opinion", tabindex: "0", hidden: true });

export function drawNote(box, { riskNote: note, argumentsJson, originalArgumentsJson }) {
  box.hidden = !note;
  if (!note) return;
  const subject = argumentsJson === originalArgumentsJson ? "" : ", of the call before its edit";
  refill(box, [note, subject], () => [
    h("div", { class: "line" }, h("h4", {}, `A model's opinion${subject}`), note.level && pill(...LEVELS[note.level])),
    h(
      "p",
      { class: "hint" },
      "By ",
      name(note.model),
      ". It decides nothing, and can be wrong or be misled by the call's own text.",
    ),
    note.reasons.length > 0 &&
      h(
        "ul",
        { class: "members" },
        note.reasons.map((reason) => h("li", {}, block(reason))),
      ),
    note.explanation && block(note.explanation),
    STANDING[note.status] && h("p", { class: "muted" }, STANDING[note.status]),
  ]);
}
