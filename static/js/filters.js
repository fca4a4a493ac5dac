// The filters of Failures, Patterns and Events. They work without it.

// On a reload, Firefox restores a menu that htmx replaced into its neighbour.
// autocomplete="off" is no cure: WebKit would then clear the filters on Back.
document.querySelector("form.filters")?.reset();

// A period is either the last so many days or two dates, so choosing one clears the other.
// Captured, to come before htmx reads the form.
document.addEventListener(
  "input",
  ({ target }) => {
    if (!target.matches(".filters [name=days]") || !target.value) return;
    for (const date of target.form.querySelectorAll("[type=date]")) date.value = "";
  },
  true,
);

// Enter searches, as it does in an input.
document.addEventListener("keydown", (event) => {
  const { key, shiftKey, isComposing, target } = event;
  if (key !== "Enter" || shiftKey || isComposing || !target.matches(".error-box")) return;
  event.preventDefault();
  target.form.requestSubmit();
});

// The browser would cut a long error at its end, where a traceback names the fault.
document.addEventListener("paste", (event) => {
  const box = event.target.closest(".error-box");
  const text = event.clipboardData.getData("text").replaceAll("\r\n", "\n");
  if (!box || text.length <= box.maxLength) return;
  event.preventDefault();
  const half = box.maxLength / 2 - 1;
  const [start, end] = [text.slice(0, half), text.slice(-half)];
  box.value = `${start.replace(/\n.*$|\s\S*$/, "")}\n${end.replace(/^.*\n|^\S*\s/, "")}`;
  box.form.requestSubmit();
});

// Overview, Patterns and Events show the same events, so the filters follow from one to the next.
const SHARED_FILTERS = ["project", "agent", "repository", "branch", "key", "person", "days", "first", "last"];

document.addEventListener("click", ({ target }) => {
  if (!target.matches(".section-pages a")) return;
  const shared = [...new URLSearchParams(location.search)].filter(
    ([name, value]) => value && SHARED_FILTERS.includes(name),
  );
  target.search = new URLSearchParams(shared);
});
