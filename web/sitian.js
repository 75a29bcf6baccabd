// The unfinished work that Sitian has found.

import { get, post, route, send } from "./api.js";
import { startThread } from "./chat.js";
import { button, pill } from "./controls.js";
import { h } from "./dom.js";
import { markdown } from "./markdown.js";
import { caption, lead, loaded, nothing, page, warnings } from "./page.js";
import { sentence, t } from "./words.js";

/** @param {WorkItem} item @param {() => Promise<void>} reload */
function card({ id, title, status, priority, projectPaths, nextActions, finding }, reload) {
  return h(
    "article.card.stack",
    {},
    h(
      "div.heading",
      {},
      caption(sentence(title), projectPaths.join(", ")),
      pill(status === "blocked" ? status : priority),
    ),
    finding.evidence.length > 0 && h("pre.output", { tabindex: 0 }, finding.evidence.join("\n")),
    nextActions.map((action) => h("p", {}, sentence(action))),
    h(
      "div.actions",
      {},
      button(t("Work on it"), () => startThread(`/sitian ${id}`, projectPaths[0])),
      button(t("Dismiss"), () => send("DELETE", route`/sitian/${id}`).then(reload), "quiet"),
    ),
  );
}

/** @type {Page} */
export function sitian() {
  const items = loaded(async (reload) => {
    /** @type {Scan} */
    const { items, skipped, analysis } = await get("/sitian");
    return [
      analysis && h("div.card", {}, markdown(analysis)),
      items.length ? items.map((item) => card(item, reload)) : nothing(t("Nothing is open. Scan to look again.")),
      warnings(skipped),
    ];
  });
  const scan = button(t("Scan now"), () => post("/sitian").then(items.reload), "primary");
  return page(t("Sitian"), lead(t("Unfinished work in your projects and threads, most urgent first."), scan), items);
}
