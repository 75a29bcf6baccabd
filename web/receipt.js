// The receipt with which a turn that changed files ends.

import { h } from "./dom.js";
import { t } from "./words.js";

const NAMED = 5;
const SHOWN_WARNINGS = 8;

const REASONS = /** @type {const} */ ({
  not_found: "Not checked: no test command was found. Name one with the setting check.command.",
  interrupted: "Not checked: the turn ended before `{}` had a result.",
  refused: "Not checked: you declined `{}` in this session. Ask for it when you want it.",
  needs_approval: "Not checked: `{}` needs approval. Allow it with a run_shell rule.",
  denied: "Not checked: your rules or settings do not let `{}` run.",
  missing_program: "Not checked: `{}` could not start. Install what it needs, or set check.command.",
  no_tests: "Not checked: `{}` ran no tests.",
  timed_out: "`{}` timed out. Raise check.timeout_seconds if it is only slow.",
  too_slow: "Not checked: `{}` timed out earlier in this session. Name a quicker one with check.command.",
});

const WARNINGS = /** @type {const} */ ({
  test_deleted: "Tests were deleted: {}",
  test_skipped: "Tests were marked to be skipped: {}",
  assertion_removed: "Assertions were removed or changed: {}",
  check_changed: "The check's own settings were changed: {}",
});

/** @param {Receipt} receipt */
export function receiptView({ files, more_files, check, warnings, hosts }) {
  const added = files.reduce((sum, file) => sum + file.added, 0);
  const removed = files.reduce((sum, file) => sum + file.removed, 0);
  const paths = someOf(files.map((file) => file.path));
  const changed =
    files.length === 1
      ? t("Changed {} (+{} −{})", paths, added, removed)
      : t("Changed {} files (+{} −{}): {}", files.length + more_files, added, removed, paths);
  const weakened = warnings
    .slice(0, SHOWN_WARNINGS)
    .map(({ kind, path, tests }) =>
      line("warn", t(WARNINGS[kind], tests.length ? `${path} (${someOf(tests)})` : path)),
    );
  if (warnings.length > SHOWN_WARNINGS)
    weakened.push(line("warn", t("More warnings: {}", warnings.length - SHOWN_WARNINGS)));
  const reached = hosts.length ? line("aside", t("Hosts reached: {}", someOf(hosts))) : null;
  return h("div.receipt.card", {}, line("aside", changed), checkLine(check), ...weakened, reached);
}

/** @param {CheckReport} check */
function checkLine({ command, status, reason, failure }) {
  if (reason === "only_prose" || (status === "none" && !reason)) return null;
  if (reason) {
    const tone = status === "failed" ? "bad" : status === "none" ? "aside" : "warn";
    return line(tone, t(REASONS[reason], command ?? ""));
  }
  if (status === "passed") return line("good", t("`{}` passed after the last edit.", command ?? ""));

  const sentences = [t("`{}` fails after the last edit.", command ?? "")];
  if (failure) {
    const { passed_before, tests, newly_failing, failed_before, failed_differently } = failure;
    if (passed_before) sentences.push(t("It passed before this turn."));
    if (failed_differently) sentences.push(t("It failed before this turn too, but in another way."));
    else if (passed_before === false && !failed_before.length) sentences.push(t("It also failed before this turn."));
    if (newly_failing.length) sentences.push(t("Newly failing: {}.", someOf(newly_failing)));
    if (failed_before.length) sentences.push(t("Failed before this turn too: {}.", someOf(failed_before)));
    if (tests.length && !newly_failing.length && !failed_before.length)
      sentences.push(t("Failing: {}.", someOf(tests)));
  }
  return line("bad", sentences.join(" ").replaceAll("。 ", "。"));
}

/** @param {"aside" | "good" | "warn" | "bad"} tone @param {string} text */
function line(tone, text) {
  // The phrases mark a command with backticks.
  const parts = text.split(/`([^`]+)`/).map((part, position) => (position % 2 ? h("code", {}, part) : part));
  return h(`p.note.${tone}`, {}, parts);
}

/** @param {string[]} names */
function someOf(names) {
  return names.slice(0, NAMED).join(", ") + (names.length > NAMED ? ", …" : "");
}
