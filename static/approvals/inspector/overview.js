// The overview's plots. Each is a list of bars, so a screen reader gets the same figures.

import { fillFromAddress, writeToAddress } from "../address.js";
import { get } from "../api.js";
import { byId, h, refill } from "../dom.js";
import { callWords } from "../states.js";
import { name } from "../text.js";
import { amount, count, duration } from "./labels.js";
import { poll } from "./polling.js";

const REFRESH_MS = 10_000;
/** The inbox's pills share a few tones, and a plot needs a colour for each. */
const COLOURS = {
  APPROVED: "good",
  EDITED: "info",
  ANSWERED: "indigo",
  ALLOWED: "teal",
  REJECTED: "bad",
  DECLINED: "orange",
  DENIED: "brown",
  EXPIRED: "pink",
  FAILED: "plum",
  UNKNOWN: "warn",
  WAITING: "",
  CANCELLED: "faint",
};
const OUTCOMES = Object.fromEntries(
  Object.entries(COLOURS).map(([state, colour]) => [state, [colour, callWords(state)[1]]]),
);
const TOKENS = { PROMPT: ["info", "Prompt"], COMPLETION: ["plum", "Completion"] };

const seconds = (given) => duration(amount(given) * 1000);
const total = ({ parts }) => Object.values(parts).reduce((sum, each) => sum + each, 0);

/** Each bar is `{name, parts}`, and `kinds` gives each part its colour and word. */
function bars(items, kinds) {
  const longest = Math.max(1, ...items.map(total));
  const present = Object.entries(kinds).filter(([kind]) => items.some((item) => item.parts[kind]));
  const segment = (size, [tone, word]) => {
    const said = `${word}: ${size.toLocaleString()}`;
    const element = h("span", { class: tone, title: said });
    element.style.width = `${(100 * size) / longest}%`;
    return [element, word && h("span", { class: "unseen" }, `${said}. `)];
  };
  const bar = (item) =>
    h(
      "div",
      {},
      h("dt", { class: "clip", title: item.name }, name(item.name ?? "All others")),
      h(
        "dd",
        { class: "bar" },
        present.map(([kind, look]) => item.parts[kind] && segment(item.parts[kind], look)),
      ),
      h("dd", { class: "total" }, total(item).toLocaleString()),
    );
  const keys = present.map(([, [tone, word]]) => word && h("li", { class: tone }, word)).filter(Boolean);
  return [h("dl", { class: "bars" }, items.map(bar)), keys.length > 0 && h("ul", { class: "legend" }, keys)];
}

function histogram(buckets, bounds, tone) {
  const range = (index) => {
    if (index === 0) return `under ${seconds(bounds[0])}`;
    if (index === bounds.length) return `over ${seconds(bounds.at(-1))}`;
    return `${seconds(bounds[index - 1])} to ${seconds(bounds[index])}`;
  };
  const items = buckets.map((size, index) => ({ name: range(index), parts: { size } }));
  return bars(items, { size: [tone, ""] });
}

function plot(title, figure, aside, body) {
  const headline = h("p", { class: "figure" }, figure, h("span", { class: "hint" }, aside));
  return h("section", { class: "box stack" }, h("h2", {}, title), headline, body);
}

function plots({ boundsSeconds, waiting, decisions, tools, agents }) {
  const sum = (items) => items.reduce((all, item) => all + total(item), 0);
  const among = `${decisions.isCapped ? "the latest " : ""}${count(decisions.count, "decided call")}`;
  return [
    plot(
      "Calls waiting, by age",
      count(waiting.count, "call"),
      waiting.count > 0 && `the oldest for ${seconds(waiting.oldestSeconds)}`,
      histogram(waiting.buckets, boundsSeconds, "warn"),
    ),
    plot(
      "Time to a decision",
      decisions.count ? seconds(decisions.medianSeconds) : "No decisions",
      decisions.count > 0 && `median of ${among}; 9 in 10 within ${seconds(decisions.slowSeconds)}`,
      histogram(decisions.buckets, boundsSeconds, "info"),
    ),
    plot("Outcomes by tool", count(sum(tools), "gated call"), "", bars(tools, OUTCOMES)),
    plot("Tokens by agent", count(sum(agents), "token"), "with those of nested agents", bars(agents, TOKENS)),
  ];
}

async function load(signal) {
  try {
    const figures = await get("/inspector/overview", { days: byId("days").value }, signal);
    refill(byId("plots"), figures, () => plots(figures));
    byId("fault").textContent = "";
  } catch (error) {
    if (!signal.aborted) byId("fault").textContent = error.message;
  }
}

byId("filter-note").textContent = fillFromAddress(byId("period"));
const reload = poll(load, REFRESH_MS);
byId("days").addEventListener("change", () => {
  writeToAddress(byId("period"));
  reload();
});
