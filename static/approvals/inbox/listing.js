// Which interruptions the list holds.
//
// The plain Waiting view follows the socket. Any other is asked for again after a change, so that only the server
// decides what a filter means.

import { get } from "../api.js";
import { sleep } from "../time.js";

const PAGE = 100;
const REFRESH_MS = 150;
const RETRY_MS = 2000;
const VIEWS = {
  waiting: { status: "PENDING", order: "oldest" },
  unknown: { unknown: "true", order: "oldest" },
  unclaimed: { unclaimed: "true", order: "oldest" },
  history: { status: "DECIDED,RESUMED,CANCELLED", sort: "decided", order: "newest" },
};

export class Listing {
  filters = { view: "waiting", q: "", agent: "", tool: "" };
  error = null;
  isLoaded = false;

  #revisions = new Map();
  #waiting = new Map();
  /** The number up to which every waiting interruption is known. */
  #horizon = Infinity;
  #found = { items: [], nextCursor: null };
  #wanted = PAGE;
  #snapshots = 0;
  #isRefreshing = false;
  #isStale = false;
  #isUnsure = false;

  constructor(onChange) {
    this.onChange = onChange;
  }

  get isFiltered() {
    return Boolean(this.filters.q.trim() || this.filters.agent || this.filters.tool || this.filters.warned);
  }

  /** Whether it could not be read after a change. */
  get isBehind() {
    return this.#followsSocket ? this.#isUnsure : this.error !== null;
  }

  get #followsSocket() {
    return this.filters.view === "waiting" && !this.isFiltered;
  }

  get items() {
    if (!this.#followsSocket) return this.#found.items;
    return [...this.#waiting.values()]
      .filter((each) => each.number <= this.#horizon)
      .sort((a, b) => a.number - b.number);
  }

  get hasMore() {
    return this.#followsSocket ? this.#horizon !== Infinity : this.#found.nextCursor !== null;
  }

  /** The neighbour of an interruption, which may itself have left the list. */
  beside(interruption, step) {
    const items = step > 0 ? this.items : this.items.toReversed();
    if (!interruption) return this.items[0];
    const { order, sort } = VIEWS[this.filters.view];
    const index = items.findIndex((each) => each.id === interruption.id);
    if (index >= 0 || sort) return items[index + 1];
    const direction = order === "oldest" ? step : -step;
    return items.find((each) => (each.number - interruption.number) * direction > 0);
  }

  isWaiting({ id }) {
    return this.#waiting.has(id);
  }

  takeSnapshot({ interruptions, pending }) {
    const horizon = pending > interruptions.length ? (interruptions.at(-1)?.number ?? 0) : Infinity;
    // A snapshot is only the first page. Those that were shown below it stay until they have been read again.
    const below = [...this.#waiting.values()].filter((each) => each.number > horizon && each.number <= this.#horizon);
    this.#snapshots += 1;
    this.#isUnsure = false;
    this.#revisions.clear();
    this.#waiting = new Map(below.map((each) => [each.id, each]));
    interruptions.forEach((each) => this.#learn(each));
    this.#horizon = Math.max(horizon, ...below.map((each) => each.number));
    this.#changed();
    if (below.length) this.#readAgain(horizon);
  }

  async #readAgain(after) {
    const [snapshots, until] = [this.#snapshots, this.#horizon];
    let cursor = String(after);
    while (cursor !== null && Number(cursor) < until) {
      const page = await this.#page({ ...VIEWS.waiting, cursor });
      if (snapshots !== this.#snapshots) return;
      this.#isUnsure = !page;
      if (page) {
        page.items.forEach((each) => this.#learn(each));
        cursor = page.nextCursor;
      } else {
        this.onChange();
        await sleep(RETRY_MS);
      }
    }
    for (const id of this.#waiting.keys()) if (!this.#revisions.has(id)) this.#waiting.delete(id);
    if (cursor === null) this.#horizon = Infinity;
    this.onChange();
  }

  takeChange(interruption) {
    this.#learn(interruption);
    this.#changed();
    if (this.#followsSocket && this.hasMore && this.items.length < PAGE / 2) this.more();
  }

  filter(filters) {
    if (filters.view !== this.filters.view) {
      this.#found = { items: [], nextCursor: null };
      this.isLoaded = false;
    }
    this.filters = filters;
    this.#wanted = PAGE;
    this.error = null;
    if (this.#snapshots) this.#changed();
  }

  async more() {
    if (!this.#followsSocket) {
      this.#wanted += PAGE;
      return this.#changed();
    }
    const [snapshots, horizon] = [this.#snapshots, this.#horizon];
    const page = await this.#page({ ...VIEWS.waiting, cursor: String(horizon) });
    if (page && snapshots === this.#snapshots && horizon === this.#horizon) {
      page.items.forEach((each) => this.#learn(each));
      this.#horizon = page.nextCursor === null ? Infinity : page.items.at(-1).number;
    }
    this.onChange();
  }

  #learn(interruption) {
    if (interruption.revision <= this.#revisions.get(interruption.id)) return;
    this.#revisions.set(interruption.id, interruption.revision);
    if (interruption.status === "PENDING") this.#waiting.set(interruption.id, interruption);
    else this.#waiting.delete(interruption.id);
  }

  #changed() {
    if (this.#followsSocket) [this.isLoaded, this.error] = [true, null];
    else this.#refresh();
    this.onChange();
  }

  async #refresh() {
    this.#isStale = true;
    if (this.#isRefreshing) return;
    this.#isRefreshing = true;
    while (this.#isStale && !this.#followsSocket) {
      this.#isStale = false;
      const filters = this.filters;
      const found = await this.#search(filters);
      if (found && filters === this.filters) [this.#found, this.isLoaded] = [found, true];
      this.#isStale ||= !found;
      this.onChange();
      await sleep(found ? REFRESH_MS : RETRY_MS);
    }
    this.#isRefreshing = false;
  }

  async #search({ view, ...filters }) {
    const found = { items: [], nextCursor: null };
    do {
      const page = await this.#page({ ...VIEWS[view], ...filters, cursor: found.nextCursor });
      if (!page) return null;
      found.items.push(...page.items);
      found.nextCursor = page.nextCursor;
    } while (found.nextCursor !== null && found.items.length < this.#wanted);
    return found;
  }

  async #page(parameters) {
    try {
      const page = await get("/interruptions", { ...parameters, limit: PAGE, compact: true });
      this.error = null;
      return page;
    } catch (error) {
      this.error = error.message;
      return null;
    }
  }
}
