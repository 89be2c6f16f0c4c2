// One thread's messages and its latest run, kept current until that run has finished.

import { account, get, post } from "../api.js";
import { message } from "../conversation.js";
import { byId, fill, h, toast } from "../dom.js";
import { title } from "../inbox/status.js";
import { block, name } from "../text.js";

const FINISHED = ["COMPLETED", "FAILED", "CANCELLED"];
const RETRY_MS = 2000;

export class ThreadView {
  #run = null;
  #following = new AbortController();

  /** `onRun(run, isBusy)` is called whenever the latest run changes. A new thread has no id yet. */
  constructor(threadId, onRun) {
    this.threadId = threadId;
    this.onRun = onRun;
    this.#draw([]);
    if (threadId) this.follow();
  }

  get isBusy() {
    return this.#run !== null && !FINISHED.includes(this.#run.status);
  }

  close() {
    this.#following.abort();
  }

  cancel() {
    this.#steer("cancel");
  }

  #steer(act) {
    post(`/runs/${this.#run.id}/${act}`).then(() => this.follow(), (error) => toast(error.message));
  }

  async follow() {
    this.close();
    const { signal } = (this.#following = new AbortController());
    while (!signal.aborted) {
      try {
        await this.#read(signal);
        if (!this.isBusy) return;
        await this.#change(signal);
      } catch (error) {
        if (signal.aborted) return;
        fill(byId("run"), h("p", { class: "banner bad" }, error.message));
        if (!["OFFLINE", "UNAVAILABLE"].includes(error.code)) return;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }

  async #read(signal) {
    const { items } = await get("/runs", { threadId: this.threadId, limit: 1 }, signal);
    const { state } = await get(`/threads/${encodeURIComponent(this.threadId)}/state`, {}, signal);
    this.#run = items[0];
    this.#draw(Array.isArray(state.messages) ? state.messages.filter((each) => each?.role) : []);
  }

  #change(signal) {
    const [pause] = this.#run.interruptions;
    if (pause?.status === "DECIDED") return new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    return get(pause ? `/interruptions/${pause.id}` : `/runs/${this.#run.id}`, { wait: 25 }, signal);
  }

  #draw(messages) {
    const list = byId("messages");
    // A thread only grows, so what is on the page stays, and is not read out again.
    if (messages.length < list.children.length) list.replaceChildren();
    list.append(...messages.slice(list.children.length).map(message));
    fill(byId("run"), this.#run && this.#standing(this.#run));
    byId("transcript").scrollTop = byId("transcript").scrollHeight;
    this.onRun(this.#run, this.isBusy);
  }

  #standing({ status, error, interruptions }) {
    if (status === "COMPLETED") return null;
    if (status === "CANCELLED") return h("p", { class: "banner" }, "Stopped.");
    if (status === "INTERRUPTED") return interruptions.map(pause);
    if (status !== "FAILED") return h("p", { class: "hint" }, "Working…");
    const retry = h("button", { class: "small", onclick: () => this.#steer("retry") }, "Retry");
    return h("div", { class: "banner bad" }, block(error.message), retry);
  }
}

function pause(interruption) {
  const link = account.role !== "agent" && h("a", { href: `/interruptions/${interruption.id}`, target: "_blank" }, "Review it in the inbox");
  return h("p", { class: "banner warn" }, h("code", {}, name(title(interruption))), " is waiting for a person. ", link);
}
