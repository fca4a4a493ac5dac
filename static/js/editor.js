// The skill editors: more tests, files and graders, and a warning before unsaved work is lost.

for (const button of document.querySelectorAll("[data-add-case]")) {
  const editor = button.closest("[data-cases]");
  const total = editor.querySelector("[name$=TOTAL_FORMS]");
  const template = editor.querySelector("template");
  // The blank row is for browsers that cannot add one.
  const last = template.previousElementSibling;
  if (total.value > 1 && [...last.querySelectorAll("input, textarea, select")].every(({ value }) => !value)) {
    last.remove();
    total.value--;
  }
  button.hidden = false;
  button.addEventListener("click", () => {
    const row = template.innerHTML.replaceAll("__prefix__", total.value++);
    template.insertAdjacentHTML("beforebegin", row);
    htmx.process(template.previousElementSibling);
    template.previousElementSibling.querySelector("input").focus();
  });
}

// The server takes a request of 32 MB, and base64 is a third longer than its bytes.
const MAX_UPLOAD_BYTES = 20e6;

function addRow(control, kind) {
  const bar = control.closest("[data-add-bar]");
  const prefix = `${bar.parentElement.dataset.rows}-n${Math.random().toString(36).slice(2, 10)}`;
  const template = control.closest("[data-cases]").querySelector(`template[data-row="${kind}"]`);
  bar.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll("__row__", prefix));
  return bar.previousElementSibling;
}

// An upload becomes a hidden field, so that it survives a refusal and goes with "Try once".
function addUpload(input, file) {
  const editor = input.closest("[data-cases]");
  const held = [...editor.querySelectorAll("[name$=-upload]")].reduce((sum, field) => sum + Number(field.dataset.bytes ?? field.value.length * 0.75), 0);
  const error = input.closest("[data-add-bar]").querySelector("[data-upload-error]");
  if (held + file.size > MAX_UPLOAD_BYTES) {
    error.textContent = `${editor.dataset.tooLarge} ${file.name}`;
    return;
  }
  const row = addRow(input, "file");
  const [path, upload, size] = ["[name$=-path]", "[name$=-upload]", "[data-size]"].map((part) => row.querySelector(part));
  row.querySelector("textarea").closest(".field").remove();
  path.value = file.name;
  path.setCustomValidity("…"); // The form cannot be sent until the file has been read.
  upload.dataset.bytes = file.size;
  size.textContent = file.size.toLocaleString(document.documentElement.lang, { style: "unit", unit: "byte", unitDisplay: "long" });
  size.hidden = false;
  const reader = new FileReader();
  reader.addEventListener("load", () => {
    upload.value = reader.result.split("base64,")[1] ?? "";
    path.setCustomValidity("");
  });
  reader.addEventListener("error", () => {
    row.remove();
    error.textContent = `${file.name}: ${reader.error.message}`;
  });
  reader.readAsDataURL(file);
}

for (const editor of document.querySelectorAll("[data-cases]")) {
  editor.addEventListener("click", ({ target, detail: clicks }) => {
    const kind = target.dataset.addRow;
    if (kind && clicks < 2) addRow(target, kind).querySelector("[type=text], textarea").focus();
  });
  editor.addEventListener("change", ({ target }) => {
    if (!target.matches("[data-upload]")) return;
    for (const file of target.files) addUpload(target, file);
    target.value = "";
  });
}

const warn = (event) => event.preventDefault();
for (const form of document.querySelectorAll("[data-editor]")) {
  form.addEventListener("input", () => addEventListener("beforeunload", warn));
  form.addEventListener("submit", () => removeEventListener("beforeunload", warn));
}
