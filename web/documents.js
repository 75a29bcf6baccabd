// The files that the agent can search and cite.

import { get, post, send, withQuery } from "./api.js";
import { button, field, form, iconButton, pill, toast } from "./controls.js";
import { fill, h } from "./dom.js";
import { kept } from "./drafts.js";
import { baseName, dotted } from "./format.js";
import { caption, lead, list, loaded, nothing, page, section, warnings } from "./page.js";
import { sentence, t } from "./words.js";

/** @param {IndexedFile} file @param {() => Promise<void>} reload */
function row({ path, passages, embedded, state, error }, reload) {
  const remove = () => send("DELETE", withQuery("/documents", { path })).then(reload);
  const about = error
    ? sentence(error)
    : dotted(t("passages: {}", passages), embedded > 0 && t("embedded: {}", embedded));
  const forget = iconButton("trash", t("Remove {} from the index", baseName(path)), remove);
  return h("div.row", {}, caption(baseName(path), path, about), pill(error ? "failed" : state), forget);
}

/** @param {Passage} passage */
function hit({ source, text, state }) {
  const head = h("div.heading", {}, caption(source), state !== "current" && pill(state));
  return h("article.card.stack", {}, head, h("p.lines.passage", { tabindex: 0 }, text));
}

/** @param {HTMLFormElement} node */
const inOneLine = (node) => Object.assign(node, { className: "form one-line" });

function finder() {
  const [search, hits] = [h("input", { type: "search", required: true }), h("div.stack")];
  const find = async () => {
    /** @type {Passage[]} */
    const found = await get("/passages", { search: search.value });
    fill(hits, found.length ? found.map(hit) : nothing(t("Nothing found.")));
  };
  return [inOneLine(form(t("Search"), find, field(t("Search the passages"), search))), hits];
}

/** @type {Page} */
export function documents() {
  const files = loaded(async (reload) => {
    /** @type {IndexedFile[]} */
    const all = await get("/documents");
    const rows = all.map((file) => row(file, reload));
    return list(rows, t("Nothing is indexed yet."));
  });
  const notes = h("div.stack");
  /** @param {string[]} paths */
  const index = async (paths) => {
    const answer = await post("/documents", { paths });
    const { added, updated, removed, failed } = answer.tally;
    toast(t("{} added, {} updated, {} removed, {} failed.", added, updated, removed, failed));
    fill(notes, warnings(answer.warnings));
    await files.reload();
  };
  const path = kept("documents", h("input", { required: true, placeholder: "docs/" }));
  const add = form(
    t("Add"),
    (node) => index([path.value.trim()]).then(() => node.reset()),
    field(t("File or folder"), path),
  );
  const update = button(t("Update the index"), () => index([]));
  return page(
    t("Documents"),
    lead(t("Files that the agent can search and cite."), update),
    finder(),
    section(t("Indexed files"), inOneLine(add), notes, files),
  );
}
