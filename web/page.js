// The frame that every page has, and the loading of its content.

import { button, iconButton, messageOf } from "./controls.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { sentence, t } from "./words.js";

/** @param {Child} title @param {Child[]} actions */
export function bar(title, ...actions) {
  const menu = iconButton("menu", t("Menu"), () => dispatchEvent(new Event("drawer")));
  menu.classList.add("menu");
  return h("header.bar", {}, menu, h("h1", {}, title), actions);
}

/** @param {Child} title @param {Child[]} content */
export const page = (title, ...content) =>
  h("div.page", {}, bar(title), h("div.scroll", {}, h("div.column.stack", {}, content)));

/** The title of a page that lies under another. @param {string} href @param {string} parent @param {string} title */
export const under = (href, parent, title) => [h("a", { href }, parent), icon("chevron"), h("span", {}, title)];

/** @param {string} title @param {Child[]} content */
export const section = (title, ...content) => h("section.stack", {}, h("h2", {}, title), content);

/** @param {string} text @param {Child[]} actions */
export const lead = (text, ...actions) => h("div.lead", {}, h("p", {}, text), h("div.actions", {}, actions));

/** @param {string} text */
export const nothing = (text) => h("p.nothing", {}, text);

/** @param {string[]} texts */
export const warnings = (texts) => texts.map((text) => h("p.note.warn", {}, sentence(text)));

/** @param {Child[]} rows @param {string} otherwise */
export const list = (rows, otherwise) => (rows.length ? h("div.list", {}, rows) : nothing(otherwise));

/** What a row of a list says. @param {Child} title @param {Child[]} details */
export const caption = (title, ...details) =>
  h(
    "span.caption",
    {},
    h("strong", {}, title),
    details.map((detail) => detail && h("small", {}, detail)),
  );

/**
 * Shows what `render` makes, or why it could not. `render` is handed the means to have it made again.
 * @param {(reload: () => Promise<void>) => Promise<Child>} render
 */
export function loaded(render) {
  const node = h("div.stack", {}, h("span.spinner.loading", { role: "status", "aria-label": t("Loading…") }));
  let latest = 0;
  const reload = async () => {
    const turn = ++latest;
    const content = await render(reload).catch((error) => [
      h("p.note.bad", { role: "alert" }, messageOf(error)),
      h("div.actions", {}, button(t("Try again"), reload)),
    ]);
    if (turn === latest) fill(node, content);
  };
  reload();
  return Object.assign(node, { reload });
}

/** Calls `again` now and then while the page is in view. @param {AbortSignal} signal @param {() => unknown} again */
export function poll(signal, again) {
  const timer = setInterval(() => document.hidden || again(), 3000);
  signal.addEventListener("abort", () => clearInterval(timer));
}
