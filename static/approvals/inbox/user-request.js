// What the user asked for, above the call that came of it. Its box keeps one height, so that no button moves as it loads.

import { get } from "../api.js";
import { attachmentLink } from "../attachments.js";
import { fill, h } from "../dom.js";
import { isExternal } from "../states.js";
import { visible } from "../text.js";
import { shortened } from "../values.js";

const MAX_CHARACTERS = 5000;

export function userRequest(interruption) {
  if (interruption.isGateway || !interruption.toolFeedbacks.length) return null;
  const source = h("span", { class: "hint" });
  const words = h("div", { class: "request-words" });
  const more = h("button", { type: "button", class: "link", "aria-expanded": "false", onclick: toggle }, "More");
  const label = h("div", { class: "label" }, h("strong", {}, "The user asked"), source);
  const element = h(
    "div",
    { class: "user-request", role: "group", "aria-label": "What the user asked" },
    label,
    words,
    more,
  );
  const note = (...content) => fill(words, h("span", { class: "muted" }, content));

  /** It keeps its room either way, or it would change the size that is being observed. */
  function offerMore() {
    more.disabled = more.ariaExpanded === "false" && words.scrollHeight <= words.clientHeight;
  }

  function toggle() {
    const isWhole = element.classList.toggle("whole");
    [more.ariaExpanded, more.textContent] = [String(isWhole), isWhole ? "Less" : "More"];
  }

  async function load() {
    try {
      const { items } = await get(`/interruptions/${interruption.id}/messages`, { request: true });
      if (!items.length) return note("Not known. The call came with no message from a user.");
      if (isExternal(interruption)) fill(source, "says the agent");
      else if (items.some((each) => each.supplied)) fill(source, "in supplied history");
      fill(words, items.map(turn));
      offerMore();
    } catch (error) {
      note(error.message, " ", h("button", { type: "button", class: "link", onclick: load }, "Try again"));
    }
  }

  more.disabled = true;
  note("Loading…");
  new ResizeObserver(offerMore).observe(words);
  // Decide together may hold fifty, which need not all be read at once.
  const onceInSight = new IntersectionObserver((entries) => {
    if (!entries.some((each) => each.isIntersecting)) return;
    onceInSight.disconnect();
    load();
  });
  onceInSight.observe(element);
  return element;
}

const turn = ({ text, attachments = [] }, index) => [
  index > 0 && h("span", { class: "muted" }, "\n Then: "),
  h("bdi", {}, visible(shortened(text.trim(), MAX_CHARACTERS))),
  ...attachments.flatMap((each) => [" ", attachmentLink(each)]),
];
