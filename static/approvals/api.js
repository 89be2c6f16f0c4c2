// The REST API, signed in by the session's cookie.

import { parseMessage } from "./exactjson.js";

export class Refusal extends Error {
  constructor({ code, detail, fields }) {
    super(detail);
    this.code = code;
    this.fields = fields ?? {};
  }
}

export const account = { name: document.body.dataset.account, role: document.body.dataset.role };

async function request(path, options) {
  let response, body;
  try {
    response = await fetch(`/api/v1${path}`, options);
    body = parseMessage(await response.text());
  } catch {
    throw new Refusal({ code: "OFFLINE", detail: "The server cannot be reached." });
  }
  if (!response.ok) throw new Refusal(body);
  return body;
}

/** Parameters that are empty are left out. */
export function get(path, parameters = {}, signal) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  return request(`${path}?${query}`, { signal });
}

export function post(path, body = {}, headers = {}) {
  const json = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers: { ...json, ...headers }, body: JSON.stringify(body) });
}
