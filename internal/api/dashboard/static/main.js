import { startBuilder } from "./builder.js";
import { startLive } from "./live.js";
import { startApproving, startRulesSigning, startSignIn } from "./signing.js";

const COPIED_MS = 1500;

/** @param {HTMLElement} button */
async function copy(button) {
  const text = button.dataset.copy ?? "";
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    window.prompt("The browser would not copy this. Copy it from here:", text);
    return;
  }
  const announcer = document.getElementById("announcer");
  announcer?.replaceChildren("Copied");
  button.toggleAttribute("data-copied", true);
  setTimeout(() => {
    announcer?.replaceChildren();
    button.removeAttribute("data-copied");
  }, COPIED_MS);
}

document.addEventListener("click", (event) => {
  const button = event.target instanceof Element && event.target.closest("[data-copy]");
  if (button instanceof HTMLElement) copy(button);
});

// A second click would drop the answer to the first, which may hold a key that is shown once.
const sending = new Set();
document.addEventListener("submit", (event) => {
  if (!(event.target instanceof HTMLFormElement) || !("single" in event.target.dataset)) return;
  if (sending.has(event.target)) event.preventDefault();
  sending.add(event.target);
});
window.addEventListener("pageshow", (event) => {
  sending.clear();
  if (!event.persisted) return;
  // Back brings a page with its filters as they were last typed, above the list of those before.
  for (const form of document.forms) if (form.matches(".filters")) form.reset();
});

for (const element of document.querySelectorAll("[data-open], [data-continue], [data-reload-as]")) {
  if (!(element instanceof HTMLElement)) continue;
  if ("open" in element.dataset) element.showPopover();
  if ("continue" in element.dataset && element instanceof HTMLFormElement) element.requestSubmit();
  // Reloading the page of a new key must not make another.
  if (element.dataset.reloadAs) history.replaceState(null, "", element.dataset.reloadAs);
}

startSignIn();
startRulesSigning();
startApproving();
startBuilder();
startLive();
