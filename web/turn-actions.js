// The buttons that change a thread's last turn, or its title. Each sends the slash command that does so.

import { button, dialog, field, form } from "./controls.js";
import { h } from "./dom.js";
import { t } from "./words.js";

/** @param {(line: string) => Promise<void>} send @param {() => Promise<void>} regenerate */
export function turnActions(send, regenerate) {
  const undo = button(t("Undo its file changes"), () => send("/undo"), "quiet");
  const edit = button(t("Edit my message"), () => send("/back 1"), "quiet");
  const again = button(t("Answer again"), regenerate, "quiet");
  const node = h("div.actions.turn-actions", { hidden: true }, edit, again, undo);
  /** @param {{ canUndo: boolean } | null} turn */
  const show = (turn) => {
    node.hidden = !turn;
    undo.hidden = !turn?.canUndo;
  };
  return { node, show };
}

/** @param {string} title @param {(line: string) => Promise<void>} send */
export function rename(title, send) {
  const input = h("input", { value: title, required: true, "aria-label": t("Name") });
  const save = () => send(`/rename ${input.value.trim()}`).then(() => node.close());
  const node = dialog(t("Rename"), form(t("Save"), save, field(t("Name"), input)));
  input.select();
}
