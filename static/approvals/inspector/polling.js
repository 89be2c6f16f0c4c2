// Keeps a page that shows many threads current, while it is being looked at.

/** Runs `load(signal)` now and then every so often. Gives a function that runs it at once, in place of any other. */
export function poll(load, everyMs) {
  let loading, timer;

  async function again() {
    loading?.abort();
    clearTimeout(timer);
    const { signal } = (loading = new AbortController());
    await load(signal);
    if (!signal.aborted && !document.hidden) timer = setTimeout(again, everyMs);
  }

  document.addEventListener("visibilitychange", () => document.hidden || again());
  again();
  return again;
}
