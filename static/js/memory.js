// On the document, because a search replaces the list.
document.addEventListener("change", ({ target }) => {
  if (target.id !== "select-entries") return;
  for (const box of document.querySelectorAll("input[name=entries]")) box.checked = target.checked;
});
