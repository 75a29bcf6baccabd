// Edits a file of the server's. Unsaved text is kept, with the text that it was an edit of, so that saving never
// overwrites a change that the person has not seen.

import { ApiError } from "./api.js";
import { button, confirmed, form, toast } from "./controls.js";
import { h } from "./dom.js";
import { draft, keepDraft } from "./drafts.js";
import { t } from "./words.js";

/**
 * @typedef {object} Edited
 * @property {string} place Where its draft is kept.
 * @property {string} label
 * @property {() => Promise<string>} read
 * @property {(text: string, was: string) => Promise<unknown>} write
 */

/** @param {string} stored The file's text now. @param {Edited} file */
export function editor(stored, { place, label, read, write }) {
  /** @type {{ text: string, was: string }} */
  let { text, was } = JSON.parse(draft(place) || "null") ?? { text: stored, was: stored };
  // The draft may have been saved by the editor that this one replaces.
  if (text.trim() === stored.trim()) [text, was] = [stored, stored];
  const area = h("textarea.editor", { rows: 14, spellcheck: "false", autocapitalize: "none", "aria-label": label });
  const changed = () => {
    // A text area has no carriage returns.
    const isSaved = area.value === was.replaceAll("\r\n", "\n");
    keepDraft(place, isSaved ? "" : JSON.stringify({ text: area.value, was }));
    discard.hidden = isSaved;
  };
  /** @param {string} base */
  const saveOver = async (base) => {
    text = area.value;
    await write(text, base);
    was = text;
    changed();
    toast(t("Saved."));
  };
  const save = () =>
    saveOver(was).catch(async (error) => {
      const isStale = error instanceof ApiError && error.status === 409;
      if (!isStale || !(await confirmed(t("Overwrite"), t("The file has changed since you opened it. Overwrite it?"))))
        throw error;
      await saveOver(await read());
    });
  const revert = async () => {
    if (!(await confirmed(t("Discard changes"), t("Discard what you have not saved?")))) return;
    was = await read();
    area.value = was;
    changed();
  };
  const discard = button(t("Discard changes"), revert, "quiet");
  const node = form(t("Save"), save, area);
  node.querySelector(".actions")?.append(discard);
  area.value = text;
  area.addEventListener("input", changed);
  changed();
  return node;
}
