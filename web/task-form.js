// The form that adds a scheduled task, or edits one.

import { post, route, send } from "./api.js";
import { dialog, field, form, select } from "./controls.js";
import { h } from "./dom.js";
import { kept } from "./drafts.js";
import { dotted } from "./format.js";
import { live } from "./live.js";
import { t } from "./words.js";

const APPROVALS = /** @type {const} */ ({
  fail_closed: "Read, and ask me before anything else",
  trust: "Change files and run commands, in the sandbox",
});

/** @param {Task & { allow?: unknown }} task */
const ownRules = ({ allow }) => (Array.isArray(allow) && allow.length ? t("Also allowed: {}", allow.join(", ")) : "");

/** What a task may do unattended, in words. @param {Task} task */
export const permissions = (task) =>
  dotted(t(APPROVALS[task.policy.approval_mode === "trust" ? "trust" : "fail_closed"]), ownRules(task));

/** What the fields start with. A schedule that is left empty in an edit stays as it is. @param {Task} [task] */
const valuesOf = (task) => ({
  prompt: task?.target.input_text ?? "",
  when: "",
  name: task?.name ?? "",
  timezone: task?.trigger.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone,
  preset: task?.preset_id ?? "",
  approval: String(task?.policy.approval_mode ?? "fail_closed"),
});

/** @param {() => Promise<void>} reload @param {Task} [task] */
export function taskForm(reload, task) {
  const [before, place] = [valuesOf(task), `task.${task ? `${task.task_id}.` : ""}`];
  const presets = new Set([...live.overview.presets.map(({ id }) => id), before.preset].filter(Boolean));
  const approvals = Object.entries(APPROVALS).map(([name, label]) => [name, t(label)]);
  const inputs = {
    prompt: kept(`${place}prompt`, h("textarea", { rows: 4, required: true, "aria-label": t("Prompt") })),
    when: kept(`${place}when`, h("input", { required: !task, "aria-label": t("When") })),
    name: kept(`${place}name`, h("input")),
    timezone: h("input", { value: before.timezone }),
    preset: select([["", t("Default")], ...[...presets].map((id) => [id, id])], before.preset),
    approval: select(approvals, before.approval),
  };
  inputs.prompt.value ||= before.prompt;
  inputs.name.value ||= before.name;
  inputs.when.placeholder = task ? t("As before") : t("every weekday at 9:00");

  /** @param {HTMLFormElement} fields */
  const save = async (fields) => {
    const old = new Map(Object.entries(before));
    const values = Object.entries(inputs).map(([name, { value }]) => [name, value.trim()]);
    const body = Object.fromEntries(values.filter(([name, value]) => (task ? value !== old.get(name) : value)));
    await (task ? send("PATCH", route`/schedules/${task.task_id}`, body) : post("/schedules", body));
    fields.reset();
    node.close();
    await reload();
  };
  const fields = [
    field(t("Prompt"), inputs.prompt),
    field(t("When"), inputs.when, t("Such as “tomorrow 9:00”, “every 2 hours” or a cron line.")),
    field(t("What it may do while you are away"), inputs.approval, task && ownRules(task)),
    field(t("Name (optional)"), inputs.name),
    h("div.pair", {}, field(t("Time zone"), inputs.timezone), field(t("Model"), inputs.preset)),
  ];
  const node = dialog(t(task ? "Edit" : "New task"), form(t(task ? "Save" : "Add"), save, fields));
  inputs.prompt.focus();
}
