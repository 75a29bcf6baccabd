// Every question that waits for the person, and the results of scheduled runs.

import { post, route } from "./api.js";
import { button, fold } from "./controls.js";
import { h, reconcile } from "./dom.js";
import { ago, dotted } from "./format.js";
import { live, refreshResults, watch } from "./live.js";
import { loaded, nothing, page, section } from "./page.js";
import { questionCard } from "./question.js";
import { runCard } from "./schedules.js";
import { t } from "./words.js";

/** @param {Question} question */
function card(question) {
  const title = live.threads.find(({ id }) => id === question.thread)?.title || question.title || question.thread;
  const link = h("a.clipped", { href: route`#/threads/${question.thread}` }, title);
  return questionCard(
    question,
    h("div.heading", {}, link, h("small.clipped", {}, dotted(question.folder, ago(question.at_ms)))),
  );
}

/** @param {() => Promise<void>} reload */
async function results(reload) {
  const { unread, read } = await refreshResults();
  const markRead = button(t("Mark as read"), () => post("/results").then(reload));
  return [
    unread.length ? [unread.map(runCard), h("div.actions", {}, markRead)] : nothing(t("No new results.")),
    read.length > 0 && fold(t("Read earlier"), h("div.stack", {}, read.map(runCard))),
  ];
}

/** @type {Page} */
export function inbox(_, signal) {
  const [cards, none] = [h("div.stack.questions"), nothing(t("Nothing is waiting for you."))];
  watch(() => {
    reconcile(cards, live.questions, card);
    none.hidden = live.questions.length > 0;
  }, signal);
  return page(t("Inbox"), section(t("Waiting for you"), cards, none), section(t("Scheduled runs"), loaded(results)));
}
