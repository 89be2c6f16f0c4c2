// One thread: the messages that its latest run began with, that run's events, and the messages that are queued.

import { get, post, Refusal } from "../api.js";
import { byId, fill, h, toast } from "../dom.js";
import { parseMessage } from "../exactjson.js";
import { threadRoute } from "../links.js";
import { isFinished } from "../states.js";
import { sleep } from "../time.js";
import { drawLine, withEndings } from "./earlier-turns.js";
import { drawQueue } from "./queue.js";
import { RunView } from "./run.js";

const EVENTS = ["progress", "token", "node", "interruption", "warning", "item", "result", "error", "complete"];
const RETRY_MS = 2000;
const LOOK_MS = 1000;
const IDLE_LOOK_MS = 5000;
const NEAR_THE_END = 80;

export class ThreadView {
  #run = null;
  #view = null;
  #source = null;
  #last = 0;
  #drawn = [];
  #following = new AbortController();
  #queued = [];
  #looks = 0;
  #isBusy = false;
  /** Whether the run is drawn as failed. A retry, from anywhere, takes it up again under the same id. */
  #hasFailed = false;

  /**
   * `onRun(run, {isBusy, queued})` is called whenever the latest run or the number of queued ones changes.
   * `onTakenBack` gets a queued message's text and attachments. A new thread has no id yet.
   */
  constructor(threadId, { onRun, onGone, onTakenBack }) {
    this.onTakenBack = onTakenBack;
    this.onGone = onGone;
    this.threadId = threadId;
    this.onRun = onRun;
    fill(byId("messages"));
    fill(byId("run"));
    this.#showQueued([]);
    if (threadId) this.follow();
  }

  close() {
    this.#following.abort();
    this.#source?.close();
    byId("reconnecting").hidden = true;
  }

  cancel() {
    const view = this.#view;
    post(`/runs/${this.#run.id}/cancel`).then(
      (run) => run.cancelRequested && view.showStopping(),
      (error) => toast(error.message),
    );
  }

  /** Shows the thread's latest run. */
  async follow() {
    this.close();
    const { signal } = (this.#following = new AbortController());
    try {
      const queued = await this.#readQueued(signal);
      const run = await this.#readLatest(signal);
      [this.#run, this.#last, this.#hasFailed] = [run, 0, false];
      this.#view = new RunView({ onRetry: () => this.#retry(), keepingToTheEnd, signal });
      document.addEventListener("visibilitychange", () => this.#restIfUnseen(), { signal });
      if (this.#run.cancelRequested) this.#view.showStopping();
      this.#listen();
      this.#showQueued(queued);
      this.#keepLooking(signal);
    } catch (error) {
      this.#failed(error, signal);
    }
  }

  /** Read before the latest run, so that one which begins in between is not missed. */
  async #readQueued(signal) {
    const { items } = await get("/runs", { threadId: this.threadId, status: "PENDING,FAILED", limit: 200 }, signal);
    return items.filter((run) => run.isQueued).toReversed();
  }

  async #readLatest(signal) {
    const { items } = await get("/runs", { threadId: this.threadId, latest: true }, signal);
    if (!items.length) throw new Refusal({ code: "NOT_FOUND" });
    return items[0];
  }

  #showQueued(runs) {
    const isLater = (run) => run.id !== this.#run.id && new Date(run.createdAt) >= new Date(this.#run.createdAt);
    const shown = runs.filter(isLater);
    const onTakenBack = (text, attachments) => {
      this.onTakenBack(text, attachments);
      if (!this.#following.signal.aborted) this.look();
    };
    this.#queued = shown.filter((run) => !isFinished(run));
    keepingToTheEnd(() => drawQueue(shown, onTakenBack));
    this.#setBusy(this.#isBusy);
  }

  /** Catches up with the queue, and with a later run or a retry if one has begun. */
  async look() {
    const { signal } = this.#following;
    if (!this.#run || signal.aborted) return this.follow();
    const number = ++this.#looks;
    try {
      const queued = await this.#readQueued(signal);
      // While a run works with nothing behind it, its own events tell of its end.
      const run = this.#isBusy && !queued.length && !this.#queued.length ? null : await this.#readLatest(signal);
      if (number !== this.#looks || signal.aborted) return;
      if (run && run.id !== this.#run.id) return this.follow();
      if (run && this.#hasFailed && run.status !== "FAILED") return this.follow();
      if (run?.cancelRequested) this.#view.showStopping();
      this.#showQueued(queued);
    } catch (error) {
      if (!signal.aborted) this.#goneIf(error);
    }
  }

  /** No event tells of a decision, a tool's start, another tab's message, or the erasing of a thread that is at rest. */
  async #keepLooking(signal) {
    for (let idleMs = 0; !signal.aborted;) {
      await sleep(LOOK_MS);
      idleMs += LOOK_MS;
      const isDue = this.#isBusy || this.#queued.length > 0 || idleMs >= IDLE_LOOK_MS;
      if (!isDue || document.hidden || signal.aborted) continue;
      idleMs = 0;
      await Promise.all([this.#isBusy && this.#view.refreshPauses(), this.look()]);
    }
  }

  #goneIf(error) {
    if (error.code !== "NOT_FOUND") return false;
    this.close();
    this.#drawn = [];
    fill(byId("messages"));
    fill(byId("run"), h("p", { class: "banner bad" }, "You have no such conversation. It may have been erased."));
    this.#isBusy = false;
    this.#showQueued([]);
    this.onGone();
    return true;
  }

  #failed(error, signal) {
    if (signal.aborted || this.#goneIf(error)) return;
    // The page says itself that its session has ended, and what was said stays to be read.
    if (!error.isOfSession) fill(byId("run"), h("p", { class: "banner bad" }, error.message));
    if (error.isPassing || error.isOfSession) setTimeout(() => signal.aborted || this.follow(), RETRY_MS);
  }

  #retry() {
    const { signal } = this.#following;
    post(`/runs/${this.#run.id}/retry`).then(
      () => signal.aborted || this.follow(),
      (error) => toast(error.message),
    );
  }

  #listen() {
    const { signal } = this.#following;
    this.#setBusy(!isFinished(this.#run));
    this.#source = new EventSource(`/api/v1/runs/${this.#run.id}/events?after=${this.#last}`);
    const onEvent = ({ data, target }) => {
      if (data) return this.#take(parseMessage(data));
      byId("reconnecting").hidden = false;
      // The browser reconnects by itself after a lost connection, but not after a refusal, such as a proxy's 502.
      if (target.readyState === EventSource.CLOSED) setTimeout(() => signal.aborted || this.follow(), RETRY_MS);
    };
    this.#source.addEventListener("open", () => (byId("reconnecting").hidden = true));
    for (const type of EVENTS) this.#source.addEventListener(type, onEvent);
  }

  #take(event) {
    this.#last = event.sequence;
    if (event.sequence === 1) this.#drawStart(event.payload.checkpointId);
    keepingToTheEnd(() => this.#view.take(event));
    if (event.eventType !== "COMPLETE") return this.#restIfUnseen();
    this.#source.close();
    this.#source = null;
    this.#hasFailed = event.payload.status === "FAILED";
    this.#setBusy(false);
    this.#afterEnd(this.#view, event);
  }

  async #afterEnd(view, event) {
    const { signal } = this.#following;
    await this.look();
    // If a later run has begun, the thread's state is no longer this one's.
    if (event.payload.status !== "CANCELLED" || signal.aborted) return;
    try {
      const { state } = await get(`${threadRoute(this.threadId)}/state`, {}, signal);
      await view.refreshPauses();
      keepingToTheEnd(() => {
        view.showLastResults(Array.isArray(state.messages) ? state.messages.filter((each) => each?.role) : []);
        view.take(event);
      });
    } catch (error) {
      this.#failed(error, signal);
    }
  }

  async #drawStart(checkpointId) {
    const { signal } = this.#following;
    try {
      const [{ state }, { items }] = await Promise.all([
        get(`${threadRoute(this.threadId)}/state`, { checkpointId, authors: true }, signal),
        get("/runs", { threadId: this.threadId }, signal),
      ]);
      const begun = items.filter((run) => !run.isQueued);
      const lines = withEndings(saidIn(state), begun.slice(begun.findIndex((run) => run.id === this.#run.id)));
      // What is on the page stays, and is not read out again, unless the thread has branched away from it.
      const drawn = lines.map((each) => JSON.stringify(each));
      if (this.#drawn.some((each, index) => each !== drawn[index])) fill(byId("messages"));
      byId("messages").append(...lines.slice(byId("messages").children.length).map(drawLine));
      this.#drawn = drawn;
      fill(byId("run"), this.#view.element);
      byId("transcript").scrollTop = byId("transcript").scrollHeight;
    } catch (error) {
      this.#failed(error, signal);
    }
  }

  /** A browser allows six connections to a host, and a pause may last for hours. */
  #restIfUnseen() {
    if (document.hidden && this.#view.isPaused) this.#source?.close();
    else if (this.#source?.readyState === EventSource.CLOSED) this.#listen();
  }

  #setBusy(isBusy) {
    this.#isBusy = isBusy;
    this.onRun(this.#run, { isBusy, queued: this.#queued.length });
  }
}

/** A graph that keeps no messages has only the user's latest text, under `input`. */
function saidIn({ messages, input }) {
  if (Array.isArray(messages)) return messages.filter((each) => each?.role && !each.automatic);
  return typeof input === "string" && input ? [{ role: "user", text: input }] : [];
}

/** Follows new text down, unless the reader has scrolled up. */
function keepingToTheEnd(change) {
  const pane = byId("transcript");
  const isAtEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < NEAR_THE_END;
  change();
  if (isAtEnd) pane.scrollTop = pane.scrollHeight;
}
