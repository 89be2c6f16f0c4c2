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
    body = response.status === 204 ? {} : parseMessage(await response.text());
  } catch {
    throw new Refusal({ code: "OFFLINE", detail: "The server cannot be reached." });
  }
  if (!response.ok) throw new Refusal(body);
  return body;
}

const JSON_BODY = { "Content-Type": "application/json" };

/** Parameters that are empty are left out. */
const withQuery = (path, parameters) =>
  `${path}?${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value))}`;

export function get(path, parameters = {}, signal) {
  return request(withQuery(path, parameters), { signal });
}

export function post(path, body = {}, headers = {}) {
  return request(path, { method: "POST", headers: { ...JSON_BODY, ...headers }, body: JSON.stringify(body) });
}

/** `body` is JSON text. */
export function send(method, path, parameters, body) {
  return request(withQuery(path, parameters), { method, headers: JSON_BODY, body });
}
