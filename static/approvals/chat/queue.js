// The messages that wait for the thread's run to end. The server keeps them, so every tab shows the same.

import { post } from "../api.js";
import { attachmentList } from "../attachments.js";
import { byId, h, refill, toast } from "../dom.js";
import { block } from "../text.js";
import { result } from "../values.js";

/** `runs` are queued ones, oldest first. `onTakenBack` gets the text and attachments of one that will never be sent. */
export function drawQueue(runs, onTakenBack) {
  async function takeBack(run, button) {
    // A second click would put the message in the box twice.
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    try {
      const { isQueued, queuedInput, queuedAttachments = [] } = await post(`/runs/${run.id}/cancel`);
      if (!isQueued) toast("That message had already gone to the agent, so its run was stopped.");
      onTakenBack(isQueued && typeof queuedInput === "string" ? queuedInput : "", queuedAttachments);
    } catch (error) {
      toast(error.message);
      button.ariaDisabled = null;
    }
  }

  const standing = (run) =>
    run.error
      ? h("div", { class: "banner bad" }, "This could not be sent.", block(run.error.message))
      : h("button", { class: "small", onclick: (event) => takeBack(run, event.target) }, "Take back");
  const row = (run) =>
    h(
      "li",
      { class: "message queued" },
      h("div", { class: "speaker" }, run.error ? "Not sent" : "Queued"),
      h(
        "div",
        { class: "said" },
        run.queuedInput !== "" && result(run.queuedInput),
        attachmentList(run.queuedAttachments),
        standing(run),
      ),
    );
  refill(
    byId("queue"),
    runs.map(({ id, status }) => [id, status]),
    () => runs.map(row),
  );
}
