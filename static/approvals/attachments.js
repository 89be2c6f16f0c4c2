// The images and files of a message. Only this server is ever asked for one, and it shows nothing but plain images.

import { h } from "./dom.js";
import { name } from "./text.js";

const IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

export function sizeInWords(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 999_500 ? `${Math.round(bytes / 1000)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** A state can hold anything that looks like a message. */
const isSound = (each) => /^[0-9a-f]{64}$/.test(each?.id) && typeof each.name === "string";

export function attachmentList(attachments) {
  const sound = Array.isArray(attachments) ? attachments.filter(isSound) : [];
  return sound.length > 0 && h("ul", { class: "attachments", "aria-label": "Attachments" }, sound.map(item));
}

export function attachmentLink({ id, name: fileName }) {
  return h("a", { href: `/api/v1/attachments/${id}`, download: fileName }, name(fileName || "attachment"));
}

function item(attachment) {
  const link = attachmentLink(attachment);
  const about = h("span", { class: "hint" }, sizeInWords(Number(JSON.stringify(attachment.size))));
  const shown = IMAGES.includes(attachment.mediaType) && picture(link.href, attachment.name);
  return h("li", {}, h("div", {}, link, " ", about), shown);
}

function picture(href, fileName) {
  const failed = () => opener.replaceWith(h("div", { class: "hint" }, "This image cannot be shown."));
  const image = h("img", { src: href, alt: `Open ${fileName}`, loading: "lazy", onerror: failed });
  const opener = h("a", { href, target: "_blank" }, image);
  return opener;
}
