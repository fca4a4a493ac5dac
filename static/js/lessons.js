// The keyboard for the Lessons page and a lesson's own page. Both work without it.
(() => {
  const cards = () => [...document.querySelectorAll("article.lesson")];
  const selected = () => document.querySelectorAll("[name=selected]:checked");
  const isList = Boolean(document.getElementById("lessons"));
  let currentId = isList ? null : cards()[0].id; // By id, since a decision replaces the card.
  const current = () => document.getElementById(currentId);

  function move(step) {
    const card = current() ? cards()[cards().indexOf(current()) + step] : cards()[0];
    card?.focus({ preventScroll: true });
    card?.scrollIntoView({ block: "nearest" });
  }

  // The focus stays on the card, so a second press cannot decide a lesson that nobody has read.
  function decide(...decisions) {
    const form = selected().length ? document.getElementById("selection") : current();
    form?.querySelector(decisions.map((value) => `button[value=${value}]`).join())?.click();
  }

  function edit() {
    const field = current()?.querySelector("textarea");
    if (!field) return;
    field.closest("details").open = true;
    field.focus();
    field.setSelectionRange(field.value.length, field.value.length);
  }

  function submitEdit(card) {
    const decision = card.classList.contains("proposed") ? "approve" : "save";
    card.querySelector(`button[value=${decision}]`).click();
  }

  const keys = {
    j: () => move(1),
    k: () => move(-1),
    a: () => decide("approve"),
    r: () => decide("reject", "retire"),
    e: edit,
    x: () => current()?.querySelector("[name=selected]")?.click(),
    o: () => current()?.querySelector("[data-open]")?.click(),
  };

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const editor = target.closest(".lesson details");
    if (event.isComposing || event.altKey) return;
    if (event.ctrlKey || event.metaKey) {
      if (key === "Enter" && editor && !event.repeat) submitEdit(current());
    } else if (key === "Escape" && editor) {
      editor.open = false;
      discardEdit(editor); // At once: the toggle event may come after the next key.
      current().focus();
    } else if (!target.matches("input:not([type=checkbox]), textarea, select") && keys[key]) {
      event.preventDefault();
      if (!event.repeat || "jk".includes(key)) keys[key]();
    }
  });

  document.addEventListener("focusin", ({ target }) => {
    if (isList) currentId = target.closest("article.lesson")?.id;
  });

  // A click beside the cards takes the focus and its highlight away, with no focusin.
  document.addEventListener("click", () => {
    if (isList && document.activeElement === document.body) currentId = null;
  });

  document.addEventListener("htmx:afterSettle", ({ target }) => {
    if (target.id === currentId && !target.matches(":focus-within")) target.focus();
  });

  // Approve sends the editor's text, so a closed editor must hold the words that are shown.
  function discardEdit(editor) {
    const field = editor.matches(".lesson details:not([open])") && editor.querySelector("textarea");
    if (field) field.value = field.dataset.saved;
  }
  document.addEventListener("toggle", ({ target }) => discardEdit(target), true);

  document.addEventListener("change", ({ target }) => {
    if (!target.matches("[data-select-all]")) return;
    for (const box of document.querySelectorAll("[name=selected]")) box.checked = target.checked;
  });

  // The second half of a double click can land on a button that the first half put there.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("button[name=decision]")) event.preventDefault();
  }, true);
})();
