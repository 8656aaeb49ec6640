// Files on their way in and out of the browser.

import { service } from "./api.js";
import { clearComplaints, complain } from "./controls.js";
import { $, $$, fill, make, number } from "./dom.js";

/** Throw unless every file among a form's entries can be sent. */
export async function checkFiles(entries) {
  const files = entries.filter(([, value]) => value instanceof File);
  for (const [field, file] of files) {
    // A browser reads a file only as it was when it was chosen.
    const reader = file.stream().getReader();
    await reader.read().catch(() => {
      const message = `${file.name} has changed or moved since you chose it. Choose it again: your options are kept.`;
      throw Object.assign(new Error(message), { changed: field });
    });
    reader.cancel();
  }
  if (files.reduce((sum, [, file]) => sum + file.size, 0) > service.max_upload_bytes) {
    throw new Error(`The file is over this server’s limit of ${number(service.max_upload_bytes)} bytes.`);
  }
}

export function save(file) {
  const href = URL.createObjectURL(file);
  make("a", { href, download: file.name }).click();
  URL.revokeObjectURL(href);
}

/** The file field under the pointer, or else the open dialog's, or else the one for the data. */
function targetOf({ target }) {
  const area = target.closest?.(".drop") ?? $("dialog[open]") ?? $("main:not([hidden])");
  return area && $("input[type=file]", area);
}

function highlight(field) {
  for (const area of $$(".drop")) area.classList.toggle("over", area.contains(field));
}

const hasFiles = (event) => event.dataTransfer.types.includes("Files");

document.ondragleave = () => highlight(null);
document.ondragover = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  highlight(targetOf(event));
};
document.ondrop = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  highlight(null);
  const [field, { files, items }] = [targetOf(event), event.dataTransfer];
  if (!field) return;
  clearComplaints();
  if (files.length > 1 || [...items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    complain(new Error("Put a folder or several files into one zip file, and drop that."), field);
  } else fill(field, { files });
};

for (const button of $$(".drop .remove")) {
  const field = $("input", button.closest(".drop"));
  const follow = () => (button.hidden = !field.files.length);
  button.onclick = () => fill(field, { value: "" });
  field.addEventListener("change", follow);
  field.form.addEventListener("reset", () => (button.hidden = true));
}
