// One thread's checkpoints as the server has them. Pages are read from the newest back, and kept current.

import { get } from "../api.js";
import { threadAddress } from "../links.js";
import { sleep } from "../time.js";

const PAGE = 100;
const RETRY_MS = 2000;

const untilSeen = () =>
  document.hidden && new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));

export class ThreadSource {
  /** The run, size and places that the last read gave. */
  standing = null;
  #bySequence = new Map();

  /** `kind` is "langgraph" for the checkpoints that LangGraph has stored under that id. */
  constructor(owner, threadId, kind) {
    this.isLangGraph = kind === "langgraph";
    this.where = { owner, threadId };
    this.key = JSON.stringify(this.where);
  }

  /** Oldest first. */
  get entries() {
    return [...this.#bySequence.values()].sort((a, b) => a.sequence - b.sequence);
  }

  get #oldest() {
    return this.standing.size + 1 - this.#bySequence.size;
  }

  get hasEarlier() {
    return this.#oldest > 1;
  }

  addressOf(checkpoint) {
    const kind = this.isLangGraph && { kind: "langgraph" };
    return threadAddress(this.where.owner, this.where.threadId, { ...kind, checkpoint });
  }

  read(route, parameters = {}, signal) {
    return get(`/inspector/${this.isLangGraph ? "langgraph/" : ""}${route}`, { ...this.where, ...parameters }, signal);
  }

  /** Reads the newest page, and on to what was known or still waits, so that there is no gap. */
  async refresh() {
    const waiting = this.entries.find((each) => ["PENDING", "DECIDED"].includes(each.interruption?.status));
    const known = waiting?.sequence ?? this.standing?.size;
    const { items, nextCursor, ...standing } = await this.read("tree", { limit: PAGE });
    // It was erased, and another has been made under its name.
    if (this.standing && parseInt(standing.stamp) !== parseInt(this.standing.stamp)) return location.reload();
    for (let cursor = nextCursor; cursor && cursor > known;) {
      const page = await this.read("tree", { limit: PAGE, cursor });
      items.push(...page.items);
      cursor = page.nextCursor;
    }
    if (standing.size < this.standing?.size) return;
    this.standing = standing;
    this.#keep(items);
  }

  /** Reads earlier pages: one, or as many as lead back to this number. */
  async earlier(sequence = this.#oldest - PAGE) {
    while (this.#oldest > Math.max(sequence, 1)) {
      this.#keep((await this.read("tree", { limit: this.#oldest - sequence, cursor: this.#oldest })).items);
    }
  }

  #keep(items) {
    for (const item of items) this.#bySequence.set(item.sequence, item);
  }

  async numbered(sequence) {
    await this.earlier(sequence);
    return this.#bySequence.get(sequence);
  }

  /** Calls `onChange` after each change, and `onFault` when a read fails. It ends if the thread is gone. */
  async follow({ onChange, onFault }) {
    for (;;) {
      try {
        await this.refresh();
        await onChange();
        // A browser allows six connections to a host, so a tab in the background holds none.
        const watch = new AbortController();
        document.addEventListener("visibilitychange", () => watch.abort(), { signal: watch.signal });
        await (untilSeen() || this.read("change", { stamp: this.standing.stamp }, watch.signal)).then(
          () => watch.abort(),
          (error) => watch.signal.aborted || (watch.abort(), Promise.reject(error)),
        );
      } catch (error) {
        onFault(error);
        if (!(error.isPassing || error.isOfSession)) return;
        await sleep(RETRY_MS);
      }
    }
  }
}
