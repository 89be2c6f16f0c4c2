// Keeps an element that is marked `data-follow` current, until the server no longer marks it.
// Those marked `data-refreshed` are brought up to date with it.
// The event `refreshed` tells other scripts of the new ones.

const LOOK_MS = 1000;

async function follow() {
  const element = document.querySelector("[data-follow]");
  if (!element) return;
  const page = await fetch(location.pathname).then(
    (response) => response.text(),
    () => "",
  );
  const fresh = new DOMParser().parseFromString(page, "text/html");
  for (const each of [element, ...document.querySelectorAll("[data-refreshed]:not(:focus-within)")]) {
    if (!document.querySelector("dialog[open]")) each.replaceWith(fresh.getElementById(each.id) ?? each);
  }
  document.dispatchEvent(new Event("refreshed"));
  setTimeout(follow, LOOK_MS);
}

setTimeout(follow, LOOK_MS / 4);
