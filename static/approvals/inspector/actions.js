// What an admin can do to a thread. Each asks first, and gives something other than undefined once it is done.

import { get, post, send } from "../api.js";
import { h } from "../dom.js";
import { forget, keeping } from "../kept.js";
import { threadRoute } from "../links.js";
import { isFinished } from "../states.js";
import { name } from "../text.js";
import { shortened } from "../values.js";
import { ask } from "../dialog.js";
import { count } from "./labels.js";

const AUDITED = "The audit log records that you did this.";

export const nextNodes = ({ nextLabels }) => name(nextLabels.join(", "));

const called = (run) => ["“", name(shortened(run.title || run.id, 60)), "”"];

/** A thread's buttons act on its latest run, whichever checkpoint is open. */
const notTheOpenOne = (run, open) =>
  open && open.run.id !== run.id && h("strong", {}, "This is the thread's latest run, not the one that you have open.");

export function cancel({ standing: { run } }, open) {
  return ask({
    title: ["Cancel the run ", called(run), "?"],
    effects: [
      notTheOpenOne(run, open),
      run.interruptions.length > 0 &&
        `${count(run.interruptions.length, "pause")} will leave the inbox, and approvals that are not yet used are void.`,
      "Calls that have not started will never run. A tool that has started finishes first.",
      "The run cannot be retried afterwards. Its checkpoints stay.",
      AUDITED,
    ],
    verb: "Cancel the run",
    tone: "danger",
    act: () => post(`/runs/${run.id}/cancel`),
  });
}

/** A thread has one unfinished run at most, so going back ends it. Gives what to say of that, and what to send. */
export function makingWay({ standing: { run } }) {
  if (isFinished(run)) return {};
  const effect = "Its calls leave the inbox, and those that have not started never run.";
  return {
    warning: h("strong", {}, "The unfinished run is cancelled: ", called(run), `. ${effect}`),
    cancelRun: run.id,
  };
}

export function retry({ standing: { run } }, open) {
  return ask({
    title: ["Retry the run ", called(run), "?"],
    effects: [
      notTheOpenOne(run, open),
      "It goes on from where it failed, with any edits made there.",
      "Calls that have an outcome do not run again. Approvals that are not yet used still stand.",
      AUDITED,
    ],
    verb: "Retry the run",
    act: () => post(`/runs/${run.id}/retry`),
  });
}

export function branch(source, checkpoint) {
  const { warning, cancelRun } = makingWay(source);
  const key = `thread ${source.key} branch ${checkpoint.id}`;
  const input = keeping(h("textarea", { id: "branch-input", rows: 2 }), key);
  const hasNext = checkpoint.next !== null;
  return ask({
    title: `Branch from checkpoint ${checkpoint.sequence}?`,
    effects: [
      warning,
      hasNext
        ? ["A new run starts from this state, at ", h("strong", {}, nextNodes(checkpoint)), "."]
        : "The run had ended here, so the thread goes back to this state.",
      "No approval is inherited: every gated call is asked anew.",
      h("strong", {}, "Models, nodes and ungated tools run again, and nothing that was done is undone."),
      source.standing.canGoOn && !cancelRun && "The failed run can no longer be retried.",
      `Every recorded checkpoint stays as it is. ${AUDITED}`,
    ],
    body: h(
      "div",
      { class: "field" },
      h(
        "label",
        { for: input.id },
        "New input ",
        h("span", { class: "hint" }, "Optional. With one, the agent starts from its top."),
      ),
      input,
    ),
    verb: "Start the branch",
    async act() {
      const run = await post("/runs", { branchFrom: checkpoint.id, input: input.value.trim() || null, cancelRun });
      forget(key);
      return run;
    },
  });
}

export function download({ where, standing }) {
  return ask({
    title: "Download this thread?",
    effects: [
      `One JSON file holds its runs, its ${count(standing.size, "checkpoint")}, and every call, decision and outcome.`,
      "Nothing in it is masked, and reviewers' notes are included.",
      AUDITED,
    ],
    verb: "Download",
    async act() {
      const whole = await get(`${threadRoute(where.threadId)}/export`, { owner: where.owner });
      const href = URL.createObjectURL(new Blob([JSON.stringify(whole, null, 1)], { type: "application/json" }));
      h("a", { href, download: `${where.threadId}.json` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      return true;
    },
  });
}

export function erase({ where, standing }) {
  const sure = h("input", { type: "checkbox", required: true });
  return ask({
    title: ["Erase the thread ", name(where.threadId), " of ", name(where.owner), "?"],
    effects: [
      `Its runs, its ${count(standing.size, "checkpoint")}, and its calls, decisions and events are deleted.`,
      standing.langGraphSize > 0 && "So is all that LangGraph has stored in it.",
      (standing.run?.interruptions.length ?? standing.waitingCount) > 0 &&
        "Calls that wait leave the inbox, and will never run.",
      "What its tools did is not undone.",
      "The audit log keeps who did what and when, with no arguments or messages, and records this too.",
    ],
    body: h("label", { class: "check" }, sure, "I know that it cannot be brought back"),
    verb: "Erase the thread",
    tone: "danger",
    async act() {
      try {
        return await send("DELETE", threadRoute(where.threadId), { owner: where.owner });
      } catch (error) {
        if (error.code !== "NOT_FOUND") throw error;
        return true; // An earlier try went through, and its answer was lost.
      }
    },
  });
}
