// A skill's versions: their gate results and diffs, and which of them serves.

import { get, post, route } from "./api.js";
import { button, confirmed, dialog, field, form, pill } from "./controls.js";
import { diffView } from "./diff.js";
import { h } from "./dom.js";
import { dotted, moment } from "./format.js";
import { icon } from "./icons.js";
import { caption, nothing } from "./page.js";
import { sentence, t, term } from "./words.js";

/** @typedef {(body: { action: string, version?: number, share?: number }) => Promise<void>} Act */

/** @param {Verdict} verdict */
function verdict({ gate, passed, detail }) {
  const mark = h(
    "span.mark",
    { role: "img", "aria-label": t(passed ? "Passed" : "Failed") },
    icon(passed ? "check" : "close"),
  );
  return h(
    passed ? "div.verdict.done" : "div.verdict.failed",
    {},
    mark,
    h("strong", {}, gate),
    h("small.lines", {}, sentence(detail)),
  );
}

/** @param {string} name @param {number} from @param {number} to */
async function compare(name, from, to) {
  const { diff } = await get(route`/skills/${name}/diff`, { from, to });
  dialog(`v${from} → v${to}`, diff ? diffView(diff) : nothing(t("They are the same."))).classList.add("wide");
}

/** @param {number} version @param {Act} act */
function promote(version, act) {
  const share = h("input", { type: "number", min: 1, max: 100, value: 100, required: true });
  const go = () => act({ action: "promote", version, share: share.valueAsNumber }).then(() => node.close());
  const node = dialog(
    t("Promote v{}", version),
    form(t("Promote"), go, field(t("Share of new threads, in percent"), share)),
  );
}

/** @param {string} name @param {SkillVersion} entry @param {SkillHistory} history @param {Act} act */
function card(name, entry, { serving, rollout }, act) {
  const { number: version, parent, author, created_ms, state, disabled, gates, notes, uses, errors } = entry;
  const [isServing, share] = [version === serving, rollout?.version === version && rollout.share];
  const rollBack = async () => {
    if (await confirmed(t("Roll back"), t("Stop using v{} and go back to the one before?", version)))
      await act({ action: "rollback" });
  };
  const about = dotted(term(author), moment(created_ms));
  return h(
    "article.card.stack",
    {},
    h(
      "div.heading",
      {},
      caption(`v${version}`, about, t("uses: {}, errors: {}", uses, errors)),
      !!share && h("span.pill.busy", {}, `${share}%`),
      disabled && pill("disabled"),
      pill(isServing ? "serving" : state),
    ),
    notes.map((note) => h("p.lines", {}, sentence(note))),
    gates.length > 0 && h("div", {}, gates.map(verdict)),
    h(
      "div.actions",
      {},
      parent === serving && !disabled && state !== "rejected" && button(t("Promote"), () => promote(version, act)),
      !!parent && button(t("Compare with v{}", parent), () => compare(name, parent, version)),
      (rollout ? !!share : isServing && !!parent) && button(t("Roll back"), rollBack, "danger"),
      (!isServing || !!parent) &&
        button(
          t(disabled ? "Enable" : "Disable"),
          () => act({ action: disabled ? "enable" : "disable", version }),
          "quiet",
        ),
    ),
  );
}

/** @param {SkillDetails} skill @param {() => Promise<void>} reload */
export function versions({ name, gates, history }, reload) {
  /** @type {Act} */
  const act = (body) => post(route`/skills/${name}`, body).then(reload);
  return [
    gates.length > 0 && h("p.muted", {}, t("Gates for a new version: {}", gates.join(", "))),
    history?.versions.toReversed().map((entry) => card(name, entry, history, act)) ?? nothing(t("No versions yet.")),
  ];
}
