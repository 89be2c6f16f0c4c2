// The inbox's connection. It reconnects by itself, and notices a line that has gone dead without closing.

import { account, Refusal } from "../api.js";
import { parse, parseMessage, stringify } from "../exactjson.js";
import { checkSession } from "../session.js";

const PING_MS = 10_000;
const LONGEST_RETRY_MS = 4_000;
const MAX_FRAME_BYTES = 4 * 2 ** 20;

const isTooLarge = (frame) => new Blob([frame]).size > MAX_FRAME_BYTES;

/** JSON text in which a response, which is a value from `exactjson.parse`, keeps its digits and its order. */
export function decisionsJson(heading, answers) {
  const toolFeedbacks = answers.map((answer) => new Map(Object.entries(answer)));
  return stringify(new Map(Object.entries({ ...heading, toolFeedbacks })));
}

/** Edited arguments go as JSON text, which may be nested deepest. If its escapes make it too large, as an object. */
function decideFrame(heading, answers) {
  const frame = decisionsJson(heading, answers);
  if (!isTooLarge(frame)) return frame;
  const message = parse(frame);
  for (const answer of message.get("toolFeedbacks"))
    if (answer.has("arguments")) answer.set("arguments", parse(answer.get("arguments")));
  return stringify(message);
}

export class Socket {
  #socket;
  #waiting = new Map();
  #lastRef = 0;
  #failures = 0;
  #wasHeard = true;
  #retry;

  /** `onState` gets "live", "reconnecting" or "signed-out". */
  constructor({ onMessage, onState }) {
    this.onMessage = onMessage;
    this.onState = onState;
    this.isLive = false;
    this.#connect();
    setInterval(() => this.#check(), PING_MS);
    addEventListener("offline", () => this.#lost());
    addEventListener("session", (event) => event.detail && this.isLive && this.#lost());
    addEventListener("online", () => this.isLive || this.#lost());
  }

  /** Resolves once the decisions are recorded. Nothing is queued: a yes is never sent later than it was given. */
  decide(interruptionId, toolFeedbacks) {
    if (!this.isLive) {
      return Promise.reject(new Refusal({ code: "OFFLINE", detail: "Not connected, so nothing was sent." }));
    }
    const ref = ++this.#lastRef;
    const frame = decideFrame({ type: "decide", ref, interruptionId }, toolFeedbacks);
    if (isTooLarge(frame)) {
      const detail = "This is larger than the limit of 4 MiB, so nothing was sent. Make it shorter.";
      return Promise.reject(new Refusal({ code: "BODY_TOO_LARGE", detail }));
    }
    this.#socket.send(frame);
    return new Promise((resolve, reject) => this.#waiting.set(ref, { resolve, reject }));
  }

  view(interruptionId) {
    if (this.isLive) this.#socket.send(JSON.stringify({ type: "view", interruptionId }));
  }

  #connect() {
    this.#wasHeard = true;
    const query = new URLSearchParams({ compact: true, account: account.name });
    this.#socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws/inbox/?${query}`);
    this.#socket.onmessage = (event) => {
      try {
        this.#receive(parseMessage(event.data));
      } catch (error) {
        // The page may now lack a change, and a new connection starts it afresh.
        this.#lost();
        throw error;
      }
    };
    this.#socket.onclose = () => this.#lost();
  }

  #receive(message) {
    this.#wasHeard = true;
    const request = this.#waiting.get(message.ref);
    this.#waiting.delete(message.ref);
    if (request) return message.type === "decided" ? request.resolve() : request.reject(new Refusal(message));
    if (message.type !== "snapshot") return this.onMessage(message);
    this.isLive = true;
    this.onMessage(message);
    this.#failures = 0;
    this.onState("live");
  }

  #check() {
    if (!this.#wasHeard) return this.#lost();
    this.#wasHeard = false;
    if (this.isLive) this.#socket.send('{"type":"ping"}');
  }

  #lost() {
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.isLive = false;
    const detail =
      "The connection was lost before the server answered. Once it is back, the call shows what was recorded.";
    for (const request of this.#waiting.values()) request.reject(new Refusal({ code: "OFFLINE", detail }));
    this.#waiting.clear();
    if (this.#failures === 0) this.onState("reconnecting");
    // A browser does not say why a socket was refused; a request does.
    checkSession().then((refusal) => refusal && !this.isLive && this.onState("signed-out"));
    clearTimeout(this.#retry);
    const delay = Math.min(LONGEST_RETRY_MS, 250 * 2 ** this.#failures++);
    this.#retry = setTimeout(() => this.#connect(), delay * (0.5 + Math.random() / 2));
  }
}
