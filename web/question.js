// A question of an agent's, with the ways to answer it. The chat and the inbox show the same card.

import { post, route } from "./api.js";
import { button, complain } from "./controls.js";
import { diffView } from "./diff.js";
import { h } from "./dom.js";
import { live, refresh, watch } from "./live.js";
import { reason, sentence, t } from "./words.js";

/** @typedef {(reply: Reply) => Promise<unknown>} Answer */

const SETTLING_MS = 1000;

/** Set for a moment after a card has gone, when a second tap would land on the card that takes its place. */
let settling = 0;
/** @type {string[]} */
let shownIds = [];

/** @param {ParentNode} node */
function disableWhileSettling(node) {
  for (const choice of node.querySelectorAll(".question :is(.actions, .list) button")) {
    choice.toggleAttribute("disabled", settling !== 0);
  }
}

watch(() => {
  const ids = live.questions.map(({ id }) => id);
  const hasGone = shownIds.some((id) => !ids.includes(id));
  shownIds = ids;
  if (!hasGone) return;
  clearTimeout(settling);
  settling = setTimeout(() => {
    settling = 0;
    disableWhileSettling(document);
  }, SETTLING_MS);
  disableWhileSettling(document);
});

/** @param {Question} question @param {Child} [origin] */
export function questionCard(question, origin) {
  /** @type {Answer} */
  const answer = (reply) => post(route`/questions/${question.id}`, { reply }).finally(refresh);
  const body = question.type === "approval" ? approval(question, answer) : choice(question, answer);
  const card = h("section.card.question.stack", { "aria-label": t("Waiting for you") }, origin, body);
  disableWhileSettling(card);
  return card;
}

/** @param {HTMLInputElement} input @param {string} label @param {() => Promise<unknown>} action */
function inWords(input, label, action) {
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    action().catch(complain);
  };
  input.ariaLabel = input.placeholder;
  return h("form.inline", { submit }, input, h("button.button", {}, label));
}

/** @param {Approval} approval @param {Answer} answer */
function approval({ tool, summary, diff, reason: why, needs, rules, offers_all_commands, child }, answer) {
  const explanation = (child ? `#${child.id} ${child.name}: ` : "") + reason(why);
  const note = h("input", { placeholder: t("Why not (optional)") });
  const always = needs === "unconfined" ? "“Always” allows, outside the sandbox: " : "“Always” allows: ";
  return [
    h("div", {}, h("h3", {}, t("Allow {}?", tool)), h(needs === "ordinary" ? "p.muted" : "p.alarm", {}, explanation)),
    h("pre.output", { tabindex: 0 }, summary),
    diff && diffView(diff),
    h(
      "div.actions",
      {},
      button(t("Allow once"), () => answer("yes"), "primary"),
      rules.length > 0 && [
        button(t("Always in this thread"), () => answer({ always: "thread" })),
        button(t("Always in this project"), () => answer({ always: "project" })),
      ],
      offers_all_commands && button(t("All commands, sandboxed"), () => answer({ all_commands: "thread" })),
    ),
    rules.length > 0 && h("small", {}, t(always), h("code", {}, rules.join(", "))),
    inWords(note, t("Refuse"), () => answer({ no: { note: note.value.trim() || null } })),
  ];
}

/** @param {{ prompt: string, options: string[] }} choice @param {Answer} answer */
function choice({ prompt, options }, answer) {
  const own = h("input", { placeholder: t("Your own answer"), required: true });
  const rows = options.map((text) => button(sentence(text), () => answer({ text }), "row"));
  const form = inWords(own, t("Answer"), () => answer({ text: own.value }));
  form.append(button(t("Skip"), () => answer({ no: { note: null } }), "quiet"));
  return [h("h3.lines", {}, sentence(prompt)), rows.length > 0 && h("div.list", {}, rows), form];
}
