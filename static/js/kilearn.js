// What every page does. Pages work without it.

// htmx drops error responses, so show them. Refusals arrive as plain text.
const requestError = document.getElementById("request-error");

document.addEventListener("htmx:afterRequest", ({ detail: { xhr, successful } }) => {
  const refused = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  if (successful) requestError.hidden = true;
  else if (xhr.status) showError(refused ? xhr.responseText : requestError.dataset.offline);
});
document.addEventListener("htmx:sendError", () => showError(requestError.dataset.offline));

function showError(text) {
  requestError.textContent = text;
  requestError.hidden = false;
}

document.addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(target)) menu.open = false;
  }
  const button = target.closest("[data-copy]");
  if (button) {
    const text = button.parentElement.querySelector("code");
    getSelection().selectAllChildren(text); // Still useful where the clipboard is refused.
    await navigator.clipboard?.writeText(text.textContent).then(
      () => (button.textContent = button.dataset.done),
      () => {},
    );
  }
});

// Enter starts a new line in a reason box, and Ctrl+Enter sends its form.
document.addEventListener("keydown", ({ key, ctrlKey, metaKey, repeat, isComposing, target }) => {
  if (key !== "Enter" || !(ctrlKey || metaKey) || repeat || isComposing) return;
  if (!target.matches("textarea:is([name=reason], [data-reason])")) return;
  target.closest(".card, form").querySelector("button:not(.secondary)")?.click();
});

// Enter on a checkbox would press the form's first button, which is often Approve.
// A disabled button before that one does not stop it in Chromium.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("[type=checkbox]")) event.preventDefault();
});

// <form data-confirm="Delete it?"> asks first.
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A double click sends a form once. Else the browser would show the answer to the second click.
const DOUBLE_CLICK_MS = 1000;
let lastSent = null;

document.addEventListener("submit", (event) => {
  const { target: form, submitter, timeStamp } = event;
  if (event.defaultPrevented || form.method !== "post") return;
  const isRepeat = lastSent?.form === form && lastSent.submitter === submitter;
  if (isRepeat && timeStamp - lastSent.timeStamp < DOUBLE_CLICK_MS) event.preventDefault();
  else lastSent = { form, submitter, timeStamp };
});
addEventListener("pageshow", () => (lastSent = null));
