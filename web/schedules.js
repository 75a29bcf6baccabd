// The tasks that run by the clock, and their runs.

import { get, post, route } from "./api.js";
import { button, confirmed, pill, toast } from "./controls.js";
import { h } from "./dom.js";
import { dotted, moment } from "./format.js";
import { markdown } from "./markdown.js";
import { caption, lead, list, loaded, nothing, page, poll, section, under, warnings } from "./page.js";
import { permissions, taskForm } from "./task-form.js";
import { sentence, t } from "./words.js";

const MAX_RUNS = 100;

/** @param {TaskRun} run */
export function runCard({ name, task_id, status, started_at, scheduled_for, session_id, ...said }) {
  return h(
    "article.card.stack",
    {},
    h("div.heading", {}, caption(name || task_id, moment(started_at ?? scheduled_for)), pill(status)),
    said.final_message_excerpt && markdown(said.final_message_excerpt),
    said.error_message && h("p.note.bad", {}, sentence(said.error_message)),
    session_id && h("a.more", { href: route`#/threads/${session_id}` }, t("Open its thread")),
  );
}

/** @param {Task | ListedTask} task */
const next = ({ lifecycle, next_run_at }) =>
  lifecycle === "scheduled" && next_run_at && t("next: {}", moment(next_run_at));

/** @param {Task} task */
function timing(task) {
  const { trigger_type, expr, timezone } = task.trigger;
  const words = {
    once: t("once"),
    seconds: t("every {} s", expr),
    interval: t("every {} min", expr),
    cron: dotted(expr, timezone),
  };
  return dotted(words[trigger_type], next(task));
}

function overview() {
  const tasks = loaded(async () => {
    /** @type {TaskList} */
    const answer = await get("/schedules");
    const rows = answer.tasks.map((task) => {
      const about = caption(task.name, dotted(when(task), next(task)));
      return h("a.row", { href: route`#/schedules/${task.task_id}` }, about, pill(task.unfinished ?? task.lifecycle));
    });
    return [warnings(answer.warnings), list(rows, t("No tasks yet."))];
  });
  const create = button(t("New task"), () => taskForm(tasks.reload), "primary");
  return page(
    t("Schedules"),
    lead(t("Prompts that run by the clock. Their results come to the inbox."), create),
    tasks,
  );
}

/** @param {Task} task @param {TaskRun[]} runs @param {() => Promise<void>} reload */
function actions(task, runs, reload) {
  const { task_id, name, lifecycle } = task;
  /** @param {string} action */
  const act = (action) => post(route`/schedules/${task_id}`, { action });
  const runNow = () => act("run_now").then(() => toast(t("The run is requested.")));
  const remove = async () => {
    if (!(await confirmed(t("Remove"), t("Remove the task “{}”?", name)))) return;
    await act("remove");
    location.hash = "#/schedules";
  };
  return h(
    "div.actions",
    {},
    button(t("Run now"), runNow, "primary"),
    button(t("Edit"), () => taskForm(reload, task)),
    lifecycle === "scheduled" && button(t("Pause"), () => act("pause").then(reload)),
    ["paused", "disabled"].includes(lifecycle) && button(t("Resume"), () => act("resume").then(reload)),
    runs.some(({ status }) => status === "running") && button(t("Cancel run"), () => act("cancel").then(reload)),
    button(t("Remove"), remove, "danger"),
  );
}

/** @param {string} id @param {AbortSignal} signal */
function detail(id, signal) {
  const path = route`/schedules/${id}`;
  let shown = "";
  const content = loaded(async (reload) => {
    /** @type {TaskWithRuns} */
    const answer = await get(path);
    const { task, runs } = answer;
    const latest = runs.slice(-MAX_RUNS).reverse();
    const last = task.lifecycle === "exhausted" && latest[0]?.status;
    const state = last && !["completed", "silent"].includes(last) ? last : task.lifecycle;
    shown = JSON.stringify(answer);
    return [
      h(
        "div.heading",
        {},
        caption(task.name, timing(task), dotted(task.preset_id, task.folder), permissions(task)),
        pill(state),
      ),
      h("p.card.lines", {}, task.target.input_text),
      actions(task, runs, reload),
      section(t("Runs"), runs.length ? latest.map(runCard) : nothing(t("No runs yet."))),
    ];
  });
  const look = async () => JSON.stringify(await get(path)) === shown || content.reload();
  poll(signal, () => look().catch(() => {}));
  return page(under("#/schedules", t("Schedules"), t("Task")), content);
}

/** @param {{ when: string }} task */
function when({ when }) {
  if (/^\d{4}-\d\d-\d\dT/.test(when)) return moment(when) || when;
  return when.startsWith("every ") ? t("every {}", when.slice(6)) : when;
}

/** @type {Page} */
export const schedules = (id, signal) => (id ? detail(id, signal) : overview());
