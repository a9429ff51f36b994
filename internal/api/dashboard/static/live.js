// Keeps the parts of a page that are marked data-live up to date. The server's stream says when something has changed;
// the page then reads itself again, so that the server's templates, which escape all text, make all the markup.

/** A deposit makes no event, so the page also looks now and then. */
const POLL_MS = 10_000;
const LEAST_REST_MS = 500;
/** The page rests this many times as long as a read took, so that a large fleet does not keep its server busy. */
const REST_RATIO = 4;
const MOST_REST_MS = 5_000;
const FOCUSABLE = "a[href], button, summary";

/** The markup that the server last sent for each part. @type {Map<string, Node>} */
const served = new Map();

export function startLive() {
  const indicator = document.querySelector("[data-stream]");
  // The answer to a write has no address at which it could be read again.
  if (!(indicator instanceof HTMLElement) || document.querySelector("main > [role=alert]")) return;
  for (const part of document.querySelectorAll("[data-live]")) served.set(part.id, part.cloneNode(true));

  /** @type {EventSource | undefined} */
  let stream;
  /** @param {boolean} fresh */
  const show = (fresh) => {
    const live = fresh && stream?.readyState === EventSource.OPEN;
    indicator.dataset.state = live ? "live" : "stale";
    indicator.textContent = live ? "Live" : "Reconnecting…";
  };
  const update = paced(async () => show(await readAgain()));
  // A browser has few connections for each site, so a hidden tab gives its own up.
  const connect = () => {
    stream?.close();
    if (document.hidden) return;
    stream = new EventSource(indicator.dataset.stream ?? "");
    stream.addEventListener("message", update);
    stream.addEventListener("error", () => show(false));
  };
  connect();
  document.addEventListener("visibilitychange", connect);
  document.addEventListener("toggle", ({ target }) => target instanceof HTMLElement && target.popover && update(), true);
  setInterval(() => {
    if (document.hidden) return;
    if (stream?.readyState === EventSource.CLOSED) connect();
    update();
  }, POLL_MS);
}

/**
 * Runs work one call at a time. Calls that come meanwhile become one more.
 * @param {() => Promise<void>} work
 */
function paced(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    for (running = true; wanted; ) {
      wanted = false;
      const start = performance.now();
      await work();
      const rest = Math.min(MOST_REST_MS, LEAST_REST_MS + REST_RATIO * (performance.now() - start));
      await new Promise((resolve) => setTimeout(resolve, rest));
    }
    running = false;
  };
}

/** @returns {Promise<boolean>} whether the page is now up to date */
async function readAgain() {
  try {
    const response = await fetch(location.href, { headers: { "X-Requested-With": "fetch" } });
    if (response.status === 401) location.reload();
    if (!response.ok) return false;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const part of page.querySelectorAll("[data-live]")) replacePart(part);
    return true;
  } catch {
    return false;
  }
}

/**
 * Keeps what the reader has opened, selected or focused.
 * @param {Element} fresh
 */
function replacePart(fresh) {
  const old = document.getElementById(fresh.id);
  const selection = getSelection();
  if (!old || fresh.isEqualNode(served.get(fresh.id) ?? null)) return;
  if (old.querySelector(":popover-open, :is(a, button):active")) return;
  if (selection && !selection.isCollapsed && old.contains(selection.anchorNode)) return;

  served.set(fresh.id, fresh.cloneNode(true));
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const opened = [...old.querySelectorAll("details[open]")].map((details) => details.id);
  old.replaceWith(fresh);
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  const twin = [...fresh.querySelectorAll(FOCUSABLE)].find((element) => element.isEqualNode(focused));
  if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
}
