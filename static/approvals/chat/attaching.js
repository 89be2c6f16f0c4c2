// The files that will go with the next message: chosen, pasted or dropped.

import { sizeInWords } from "../attachments.js";
import { byId, fill, h, toast } from "../dom.js";
import { name } from "../text.js";

const [picker, list] = ["files", "attached"].map(byId);
const [MAX_BYTES, MAX_COUNT] = [picker.dataset.maxBytes, picker.dataset.maxCount].map(Number);
/** Providers scale an image down to about this anyway. */
const LONGEST_SIDE = 2048;

/** Each is `{name, mediaType, size}`, with its `data` or, if it was taken back from the queue, its `id`. */
let attached = [];
let reading = Promise.resolve();

/** Waits for files that are still being read, so that a quick Enter does not leave one behind. */
export const pending = () => reading.then(() => [...attached]);

export function remove(gone) {
  attached = attached.filter((each) => !gone.includes(each));
  draw();
}

export function putBack(stored) {
  attached.push(...stored.map((each) => ({ ...each, size: Number(JSON.stringify(each.size)) })));
  draw();
}

function draw() {
  const row = (each) =>
    h(
      "li",
      {},
      name(each.name),
      h("span", { class: "hint" }, sizeInWords(each.size)),
      h("button", { type: "button", class: "small", "aria-label": `Remove ${each.name}`, onclick: () => drop(each) }, "×"),
    );
  fill(list, attached.map(row)).hidden = !attached.length;
}

function drop(file) {
  remove([file]);
  byId("message").focus();
}

function take(files) {
  for (const file of files) reading = reading.then(() => add(file)).catch(() => toast(`${file.name} cannot be read.`));
}

async function add(file) {
  if (attached.length >= MAX_COUNT) return toast(`A message may have ${MAX_COUNT} attachments.`);
  const room = MAX_BYTES - attached.reduce((sum, each) => sum + each.size, 0);
  const fitting = file.size > room && file.type === "image/jpeg" ? await scaledDown(file) : file;
  if (fitting.size > room) {
    const limit = `A message's attachments may have ${sizeInWords(MAX_BYTES)} in all`;
    return toast(`${file.name} has ${sizeInWords(file.size)}. ${limit}.`);
  }
  if (fitting !== file) toast(`${file.name} was scaled down to fit.`);
  attached.push({ name: file.name, mediaType: file.type, size: fitting.size, data: await dataUrl(fitting) });
  draw();
}

/** A phone's photo is often past the limit. */
async function scaledDown(file) {
  const photo = await createImageBitmap(file);
  const scale = Math.min(1, LONGEST_SIDE / Math.max(photo.width, photo.height));
  const canvas = new OffscreenCanvas(Math.ceil(photo.width * scale), Math.ceil(photo.height * scale));
  canvas.getContext("2d").drawImage(photo, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
}

const dataUrl = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = reject;
    reader.readAsDataURL(blob);
  });

const hasFiles = (transfer) => transfer?.types.includes("Files");

export function listenForFiles() {
  byId("attach").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    take([...picker.files]);
    picker.value = "";
    byId("message").focus();
  });
  byId("message").addEventListener("paste", (event) => {
    // Cells copied from a spreadsheet come as text and as a picture of it.
    if (!hasFiles(event.clipboardData) || event.clipboardData.types.includes("text/plain")) return;
    event.preventDefault();
    take([...event.clipboardData.files]);
  });
  addEventListener("dragover", (event) => hasFiles(event.dataTransfer) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!hasFiles(event.dataTransfer)) return;
    event.preventDefault();
    take([...event.dataTransfer.files]);
  });
}
