// The workflows that a thread has run. Their live steps are not part of its session, so they are fetched.

import { get, route } from "./api.js";
import { button, fold, pill } from "./controls.js";
import { h } from "./dom.js";
import { caption, list } from "./page.js";
import { sentence, t } from "./words.js";

const MAX_SHOWN = 5;

/** @param {WorkflowReport["steps"]} steps */
export const stepList = (steps) =>
  list(
    (steps ?? []).map(({ name, status }) => h("div.row", {}, caption(sentence(name)), pill(status))),
    t("No step has started."),
  );

/** @param {string} thread @param {(line: string) => unknown} send */
export async function workflowCards(thread, send) {
  /** @type {WorkflowList} */
  const { runs } = await get("/workflows", { thread });
  const cards = runs.slice(0, MAX_SHOWN).map(async ({ workflow_id: id, mode, status }) => {
    /** @type {WorkflowReport} */
    const { steps } = await get(route`/workflows/${id}`);
    const mayResume = status !== "completed" && status !== "running";
    const resume = mayResume && button(t("Resume"), () => send(`/workflow resume ${id}`), "primary");
    const link = h("a.button.quiet", { href: route`#/workflows/${id}` }, t("Details"));
    const node = fold([caption(mode), pill(status)], stepList(steps), h("div.actions", {}, resume, link));
    node.open = mayResume;
    return h("div.card.workflow", {}, node);
  });
  return (await Promise.all(cards)).reverse();
}
