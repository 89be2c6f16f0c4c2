// Which calls the reviewer has had open on this page. An edit makes a new version, which they have not seen.

const opened = new Set();

const keyOf = (call, interruption) => JSON.stringify([interruption.id, call.id, call.version]);

export function noteOpened(interruption) {
  for (const call of interruption.toolFeedbacks) opened.add(keyOf(call, interruption));
}

export const wasOpened = (call, interruption) => opened.has(keyOf(call, interruption));
