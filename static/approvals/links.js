// Addresses that several pages need.

/** A thread in the inspector. `at` may name a `checkpoint` or a `run` to open. */
export const threadAddress = (owner, id, at = {}) => `/inspector/thread?${new URLSearchParams({ owner, id, ...at })}`;

/** A thread in the API. */
export const threadRoute = (id) => `/threads/${encodeURIComponent(id)}`;
