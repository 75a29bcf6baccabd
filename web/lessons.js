// What the agent has drawn from its conversations, for the person to keep or ignore.

import { get, post, route } from "./api.js";
import { button, fold, pill, toast } from "./controls.js";
import { h } from "./dom.js";
import { dotted } from "./format.js";
import { caption, lead, loaded, nothing, page, section } from "./page.js";
import { sentence, t, term } from "./words.js";

/** @param {Lesson} lesson @param {() => Promise<void>} reload */
function card({ nutrient_id, kind, title, content, confidence, evidence, status, is_open }, reload) {
  /** @param {string} action */
  const decide = (action) => async () => {
    toast(sentence((await post(route`/lessons/${nutrient_id}`, { action })).text));
    await reload();
  };
  const choices = [
    button(t("Accept"), decide("accept"), "primary"),
    button(t("As a memory"), decide("memory")),
    button(t("As a skill"), decide("skill")),
    button(t("Ignore"), decide("ignore"), "quiet"),
  ];
  const about = dotted(term(kind), t("{}% sure", Math.round(confidence * 100)));
  return h(
    "article.card.stack",
    {},
    h("div.heading", {}, caption(title, about), !is_open && pill(status)),
    h("p.lines", {}, content),
    evidence && fold(t("Evidence"), h("div.thought.lines", {}, evidence)),
    h("div.actions", {}, is_open ? choices : status.startsWith("accept") && button(t("Revert"), decide("revert"))),
  );
}

/** @type {Page} */
export function lessons() {
  const content = loaded(async (reload) => {
    /** @type {Lesson[]} */
    const all = await get("/lessons");
    const open = all.filter(({ is_open }) => is_open).map((lesson) => card(lesson, reload));
    const decided = all.filter(({ is_open }) => !is_open).map((lesson) => card(lesson, reload));
    return [
      open.length ? open : nothing(t("No lessons to review.")),
      decided.length > 0 && section(t("Decided"), decided),
    ];
  });
  return page(
    t("Lessons"),
    lead(t("What the agent has learned from your conversations. You decide what it keeps.")),
    content,
  );
}
