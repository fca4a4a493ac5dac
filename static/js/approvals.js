// The keyboard for the inbox and the review screen. Both work without it.
(() => {
  const decision = document.getElementById("decision");
  const button = (value) => decision?.querySelector(`button[value="${value}"]`);
  const currentRow = () => document.activeElement.closest(".requests tbody tr");
  const bulkReason = () => document.querySelector(".selectable [name=comment]");
  const needsReason = () => Boolean(decision.querySelector("#reason-prompt:not(:empty)"));
  let intended = null; // The decision that Ctrl+Enter makes, once the comment is written.
  let rejecting = null; // The row that `r` was pressed on, and its checkbox if `r` ticked it.

  function move(step) {
    const rows = [...document.querySelectorAll(".requests tbody tr")];
    const row = currentRow() ? rows[rows.indexOf(currentRow()) + step] : rows[0];
    row?.querySelector("[data-open]").focus({ preventScroll: true });
    row?.scrollIntoView({ block: "nearest" });
  }

  // It opens as unread, so that a second press of the same key does not approve it.
  function openToApprove() {
    if (!currentRow()) return;
    const url = new URL(currentRow().querySelector("[data-open]").href);
    url.searchParams.set("unread", "1");
    location.assign(url);
  }

  function rejectRow() {
    const row = currentRow();
    if (row) {
      cancelRejection();
      const box = row.querySelector("[name=selected]:not(:checked)");
      if (box) box.checked = true;
      rejecting = { row, box };
    }
    bulkReason()?.focus();
    bulkReason()?.select();
  }

  function cancelRejection() {
    if (rejecting?.box) rejecting.box.checked = false;
    rejecting = null;
  }

  function leave(field) {
    field.blur();
    if (field === bulkReason()) {
      rejecting?.row.querySelector("[data-open]").focus();
      cancelRejection();
    } else if (field === decision?.elements.comment) {
      intended = null;
      showHint(null);
    }
  }

  function showHint(name) {
    for (const hint of decision.querySelectorAll("[data-hint]")) {
      hint.hidden = hint.dataset.hint !== name;
    }
  }

  function askForComment(value) {
    intended = value;
    showHint(value === "reject" ? "reject" : "approve");
    decision.elements.comment.focus();
  }

  function submitReason(field) {
    if (field === bulkReason()) field.form.querySelector("[value=reject]").click();
    else if (field !== decision?.elements.comment) return;
    else if (intended) button(CSS.escape(intended))?.click();
    else showHint("choose");
  }

  function approve() {
    if (!button("approve")) return;
    // The focus stays off the checkbox, where Space, pressed to scroll, would tick it.
    if (decision.querySelector(".confirmation :invalid")) showHint("confirm");
    else if (needsReason()) askForComment("approve");
    else button("approve").click();
  }

  const listKeys = {
    j: () => move(1),
    k: () => move(-1),
    o: () => currentRow()?.querySelector("[data-open]").click(),
    a: openToApprove,
    x: () => currentRow()?.querySelector("[name=selected]")?.click(),
    r: rejectRow,
  };
  const reviewKeys = { a: approve, r: () => decision && askForComment("reject") };
  const keys = document.getElementById("requests") ? listKeys : reviewKeys;

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.isComposing || event.altKey) return;
    if (event.ctrlKey || event.metaKey) {
      if (key === "Enter" && !event.repeat) submitReason(target);
    } else if (target.matches("input:not([type=checkbox]), textarea, select")) {
      if (key === "Escape") leave(target);
    } else if (!event.repeat || (keys === listKeys && "jk".includes(key))) {
      const link = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
      const act = keys[key] ?? link?.click.bind(link);
      if (!act) return;
      event.preventDefault();
      act();
    }
  });

  document.addEventListener("change", ({ target }) => {
    if (target.closest(".confirmation") && !intended) showHint(null);
    if (!target.matches("[data-select-all]")) return;
    for (const box of target.form.querySelectorAll("[name=selected]")) box.checked = target.checked;
  });

  // A rejection needs a reason. Asking here saves a trip to the server, which checks too.
  decision?.addEventListener("submit", (event) => {
    if (event.submitter?.value === "reject" && !decision.elements.comment.value.trim()) {
      event.preventDefault();
      askForComment("reject");
    }
  });

  // The second half of a double click can land on a page that the first half opened.
  decision?.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("button, .confirmation")) event.preventDefault();
  });

  // Tests that end while the page is open change whether an approval needs a reason.
  document.getElementById("request-news")?.addEventListener("htmx:afterSwap", () => {
    button("approve")?.classList.toggle("secondary", needsReason());
  });

  if (decision?.dataset.intended) askForComment(decision.dataset.intended);
})();
