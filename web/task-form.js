// The form that adds a scheduled task, or edits one.

import { post, route, send } from "./api.js";
import { dialog, field, form, select } from "./controls.js";
import { h } from "./dom.js";
import { kept } from "./drafts.js";
import { live } from "./live.js";
import { t } from "./words.js";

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
  const approvals = [
    ["fail_closed", t("Read, and ask me before anything else")],
    ["trust", t("Change files and run commands, in the sandbox")],
  ];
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
    field(t("When"), inputs.when, t("A cron line, “every 2 hours”, “18:00” or “30m”.")),
    field(t("What it may do while you are away"), inputs.approval),
    field(t("Name (optional)"), inputs.name),
    h("div.pair", {}, field(t("Time zone"), inputs.timezone), field(t("Model"), inputs.preset)),
  ];
  const node = dialog(t(task ? "Edit" : "New task"), form(t(task ? "Save" : "Add"), save, fields));
  inputs.prompt.focus();
}
