// JSON in which numbers keep their digits and objects keep their order.
// JSON.parse would round 9007199254740993, and move a key such as "2" to the front.

export class Digits {
  constructor(text) {
    this.text = text;
  }
}

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s"[\]{},:]+/g;

/** Objects become Maps, and numbers Digits. Throws a SyntaxError for text that is not JSON. */
export function parse(text) {
  JSON.parse(text);
  const tokens = text.matchAll(TOKEN);
  const next = () => tokens.next().value[0];

  function read(token) {
    if (token === "[") {
      const list = [];
      while ((token = next()) !== "]") list.push(read(token));
      return list;
    }
    if (token === "{") {
      const object = new Map();
      while ((token = next()) !== "}") object.set(JSON.parse(token), read(next()));
      return object;
    }
    return /^[-\d]/.test(token) ? new Digits(token) : JSON.parse(token);
  }

  return read(next());
}

/** Compact, or over several lines if `indent` is given, as "" at the top. */
export function stringify(value, indent) {
  if (value instanceof Digits) return value.text;
  if (!(value instanceof Map) && !Array.isArray(value)) return JSON.stringify(value);
  const isPretty = indent !== undefined;
  const inner = isPretty ? `${indent}  ` : undefined;
  const members = Array.isArray(value)
    ? value.map((member) => stringify(member, inner))
    : [...value].map(([key, member]) => `${JSON.stringify(key)}:${isPretty ? " " : ""}${stringify(member, inner)}`);
  const body = isPretty && members.length ? `\n${inner}${members.join(`,\n${inner}`)}\n${indent}` : members.join(",");
  return Array.isArray(value) ? `[${body}]` : `{${body}}`;
}

/** A value from one of the server's messages, as `parse` would give it. */
export const exact = (value) => parse(JSON.stringify(value));

const MANY_PARTS = 2000;

/** Whether a value from `parse` has so many members that a page could not give each an element of its own. */
export function hasManyParts(value) {
  const pending = [value];
  for (let seen = 0; seen < pending.length; seen++) {
    const holder = pending[seen];
    if (!(holder instanceof Map) && !Array.isArray(holder)) continue;
    for (const member of holder.values()) if (pending.push(member) > MANY_PARTS) return true;
  }
  return false;
}

/** A member that JavaScript might spell differently: -0, a fraction, an exponent or a long integer. */
const FRAGILE_NUMBER = /[:,[]\s*(-0|-?\d+[.eE]|-?\d{16})[\d.eE+-]*\s*[,\]}]/;

/** JSON.parse for the server's messages: plain objects, but stringifying one gives its numbers' digits back. */
export function parseMessage(text) {
  // Looking at each value takes seconds in a call that has millions.
  if (!FRAGILE_NUMBER.test(text)) return JSON.parse(text);
  return JSON.parse(text, (key, value, context) =>
    typeof value === "number" && context && context.source !== String(value) ? JSON.rawJSON(context.source) : value,
  );
}
