import { followDraft, keepDraft } from "./draft.js";

/** Adds and removes the token rules of the rules builder, and keeps its draft. */
export function startBuilder() {
  followDraft();
  const form = document.querySelector("form.builder");
  const rules = document.getElementById("token-rules");
  const blank = document.getElementById("token-rule");
  const add = document.getElementById("add-token");
  if (!(form instanceof HTMLFormElement) || !rules || !add || !(blank instanceof HTMLTemplateElement)) return;

  const addRule = () => rules.append(blank.content.cloneNode(true));
  const save = keepDraft(form, addRule);
  add.addEventListener("click", () => {
    addRule();
    rules.lastElementChild?.querySelector("input")?.focus();
  });
  rules.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element) || !target.matches("[data-remove-token]")) return;
    target.closest(".token-rule")?.remove();
    save();
    add.focus();
  });
}
