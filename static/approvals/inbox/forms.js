// The forms in which a reviewer answers, rejects, edits or settles a call.
//
// Each is made for one version of one call, and gives {body, submit, remark, answer()}. `remark` is its field for
// free text. One with fields gives them as `values`. The form for an edit also gives its `editor` and its `preview`, and
// that for an answer its `options`. What is typed is kept under `key`.

import { h, newId } from "../dom.js";
import { exact } from "../exactjson.js";
import { keep, keeping, recall } from "../kept.js";
import { EditPreview } from "./edit-preview.js";
import { Editor } from "./editor.js";
import { REFUSED } from "./record.js";
import { responseControl } from "./responses.js";

export function remark(label, hint) {
  const input = h("textarea", { id: newId(), rows: 2, maxlength: 10000 });
  const heading = h("div", { class: "line" }, h("label", { for: input.id }, label), h("span", { class: "hint" }, hint));
  return { input, element: h("div", { class: "field" }, heading, input) };
}

function foldedNote(key) {
  const { input, element } = remark("Note", "Only reviewers and admins see this.");
  keeping(input, key);
  const summary = h("summary", {}, "Add a note for other reviewers");
  return { input, element: h("details", { open: Boolean(input.value) }, summary, element) };
}

function remarks(key) {
  const reason = remark("Reason", "Optional. The model is told this.");
  const note = foldedNote(`${key} note`);
  keeping(reason.input, `${key} reason`);
  return {
    elements: [reason.element, note.element],
    input: reason.input,
    read: () => ({ reason: reason.input.value, note: note.input.value }),
  };
}

function reject(call, interruption, key) {
  const { elements, input, read } = remarks(key);
  const submit = call.isQuestion ? "Decline to answer" : "Reject call";
  return { body: elements, submit, remark: input, answer: () => ({ result: "REJECTED", ...read() }) };
}

/** A question that comes again starts from the answer that was refused, so that only its fault needs typing. */
function refusedResponse(call, { toolFeedbacks }) {
  if (!call.facts.some(({ label }) => label === REFUSED)) return undefined;
  const last = toolFeedbacks.findLast((each) => each.argumentsJson === call.argumentsJson && each.response !== null);
  return last && exact(last.response);
}

function answer(call, interruption, key, onSend) {
  const settings = { key: `${key} answer`, start: refusedResponse(call, interruption), onSend };
  const { element, read, ...parts } = responseControl(call.responseSchema, settings);
  const note = foldedNote(`${key} answer note`);
  const warning = [h("strong", {}, "The tool will not run."), " The model gets your answer in its place."];
  return {
    ...parts,
    body: [!call.isQuestion && h("p", { class: "banner info" }, warning), element, note.element],
    submit: call.isQuestion ? "Send answer" : "Answer without running",
    remark: note.input,
    answer: () => ({ result: "ANSWERED", response: read(), note: note.input.value }),
  };
}

const editKey = (call, key) => `${key} arguments ${call.version} `;

/** Whether changes to this version's arguments are kept under `key`. */
export const hasKeptEdit = (call, key) => recall(editKey(call, key)) !== null;

function edit(call, interruption, key) {
  const preview = new EditPreview(call, interruption);
  const argumentsKey = editKey(call, key);
  const editor = new Editor(call, recall(argumentsKey), {
    onType: (typed) => keep(argumentsKey, typed),
    onChange: (text) => preview.follow(text),
  });
  const { elements, input, read } = remarks(key);
  return {
    body: [editor.element, preview.element, elements],
    submit: "Approve with changes",
    remark: input,
    editor,
    values: editor.values,
    preview,
    answer: () => ({ result: "EDITED", arguments: editor.text(), ...read() }),
  };
}

const FINDINGS = [
  ["SUCCEEDED", "It took effect", "The agent goes on."],
  ["FAILED", "It failed", "The agent goes on, and the model is told so."],
  ["NOT_RUN", "It never ran", "The call is asked anew, and needs a new approval."],
];

function settle(call, interruption, key) {
  const group = newId();
  const choice = ([value, label, effect]) =>
    h(
      "label",
      { class: "check" },
      h("input", { type: "radio", name: group, value }),
      label,
      h("span", { class: "hint" }, effect),
    );
  const findings = h("fieldset", { class: "stack tight" }, h("legend", {}, "What did you find?"), FINDINGS.map(choice));
  const output = remark("Result", "Optional. The model is given this as the tool's output.");
  keeping(output.input, `${key} output`);
  return {
    body: [
      call.execution.stillRunning &&
        h("p", { class: "banner warn" }, "The tool is still running, and may yet take effect."),
      findings,
      output.element,
    ],
    submit: "Record outcome",
    remark: output.input,
    answer() {
      const status = findings.querySelector(":checked")?.value;
      if (!status) throw new Error("Choose what happened.");
      return { status, output: output.input.value };
    },
  };
}

export const FORMS = { answer, reject, edit, settle };
