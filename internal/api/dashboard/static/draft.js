// Keeps what was typed in the rules builder for as long as the tab is open, so that Back, a reload or a new sign-in loses none of it.

/** @typedef {{ fields: [string, string][], reviewed?: string }} Draft */

/**
 * @param {string} key
 * @returns {Draft | null}
 */
const read = (key) => JSON.parse(sessionStorage.getItem(key) ?? "null");

/**
 * Restores the builder's draft, and saves each later change.
 * @param {HTMLFormElement} form
 * @param {() => void} addTokenRule
 * @returns {() => void} saves a change that no input event tells of
 */
export function keepDraft(form, addTokenRule) {
  const key = form.dataset.draft ?? "";
  const save = () => sessionStorage.setItem(key, JSON.stringify({ fields: [...new FormData(form)].filter(([name]) => name !== "csrf") }));
  const draft = read(key);
  const [arrival] = performance.getEntriesByType("navigation");
  const cameBack = arrival instanceof PerformanceNavigationTiming && arrival.type !== "navigate";
  if ("reloadAs" in form.dataset) {
    // The server has just filled the form in with the draft.
    save();
  } else if (draft && (cameBack || !new URLSearchParams(location.search).has("from"))) {
    restore(form, new URLSearchParams(draft.fields), addTokenRule);
    document.getElementById("draft-restored")?.removeAttribute("hidden");
  }
  form.addEventListener("input", save);
  form.addEventListener("submit", save);
  for (const link of form.querySelectorAll("[data-discard]")) link.addEventListener("click", () => sessionStorage.removeItem(key));
  return save;
}

/**
 * @param {HTMLFormElement} form
 * @param {URLSearchParams} fields
 * @param {() => void} addTokenRule
 */
function restore(form, fields, addTokenRule) {
  for (const rule of form.querySelectorAll(".token-rule")) rule.remove();
  fields.getAll("token.mint").forEach(addTokenRule);
  /** @type {Record<string, string[]>} */
  const unused = {};
  for (const control of form.elements) {
    if (!(control instanceof HTMLInputElement || control instanceof HTMLTextAreaElement) || control.name === "csrf") continue;
    const values = (unused[control.name] ??= fields.getAll(control.name));
    if (control instanceof HTMLInputElement && ["checkbox", "radio"].includes(control.type)) control.checked = values.includes(control.value);
    else control.value = values.shift() ?? control.value;
  }
}

/** Notes which document a draft gave at its review, and drops the draft once a page shows that document as signed. */
export function followDraft() {
  const shown = document.querySelector("pre[data-draft]");
  if (!(shown instanceof HTMLElement)) return;
  const key = shown.dataset.draft ?? "";
  const draft = read(key);
  if (!draft) return;
  if (!("signed" in shown.dataset)) sessionStorage.setItem(key, JSON.stringify({ ...draft, reviewed: shown.textContent }));
  else if (draft.reviewed === shown.textContent) sessionStorage.removeItem(key);
}
