/** Adds and removes the token rules of the rules builder. */
export function startBuilder() {
  const rules = document.getElementById("token-rules");
  const blank = document.getElementById("token-rule");
  const add = document.getElementById("add-token");
  if (!rules || !add || !(blank instanceof HTMLTemplateElement)) return;

  add.addEventListener("click", () => {
    rules.append(blank.content.cloneNode(true));
    rules.lastElementChild?.querySelector("input")?.focus();
  });
  rules.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element) || !target.matches("[data-remove-token]")) return;
    target.closest(".token-rule")?.remove();
    add.focus();
  });
}
