// Starts workflows, and shows their runs and reports.

import { get, post, route } from "./api.js";
import { startThread } from "./chat.js";
import { button, field, form, pill, select } from "./controls.js";
import { h } from "./dom.js";
import { kept } from "./drafts.js";
import { dotted, moment } from "./format.js";
import { markdown } from "./markdown.js";
import { caption, lead, list, loaded, nothing, page, poll, section, under } from "./page.js";
import { stepList } from "./thread-workflows.js";
import { report as inOwnLanguage, sentence, t } from "./words.js";

/** @param {{ name: string, description: string }[]} modes */
function starter(modes) {
  const about = h("small", {}, sentence(modes[0]?.description ?? ""));
  const names = modes.map(({ name }) => [name, name]);
  const mode = select(names, "", () => about.replaceChildren(sentence(modes[mode.selectedIndex].description)));
  const task = kept("workflow", h("textarea", { rows: 3, required: true }));
  /** @param {HTMLFormElement} node */
  const start = (node) => {
    startThread(`/workflow ${mode.value} ${task.value.trim()}`);
    node.reset();
  };
  const picker = field(t("Mode"), mode);
  picker.append(about);
  return h("div.card", {}, form(t("Start"), start, picker, field(t("Task"), task)));
}

/** @param {WorkflowRun} run */
function row({ workflow_id: id, mode, status, created_ms }) {
  return h("a.row", { href: route`#/workflows/${id}` }, caption(mode, dotted(moment(created_ms), id)), pill(status));
}

/** @param {AbortSignal} signal */
function overview(signal) {
  let isRunning = false;
  const runs = loaded(async () => {
    /** @type {WorkflowList} */
    const { runs } = await get("/workflows");
    isRunning = runs.some(({ status }) => status === "running");
    return list(runs.map(row), t("No runs yet."));
  });
  poll(signal, () => isRunning && runs.reload());
  return page(
    t("Workflows"),
    lead(t("Several agents share one task, in a thread of its own.")),
    loaded(async () => starter((await get("/workflows")).modes)),
    section(t("Runs"), runs),
  );
}

/** Each mode has its own fields, so this gives every text of the task. @param {unknown} task @returns {string} */
function describe(task) {
  if (typeof task === "string") return task;
  return task && typeof task === "object" ? Object.values(task).map(describe).filter(Boolean).join("\n") : "";
}

/** @param {string} id @param {AbortSignal} signal */
function detail(id, signal) {
  let isRunning = false;
  const content = loaded(async (reload) => {
    /** @type {WorkflowReport} */
    const { mode, status, created_ms, workspace, report, task, steps } = await get(route`/workflows/${id}`);
    const cancel = button(t("Cancel run"), () => post(route`/workflows/${id}/cancel`).then(reload), "danger");
    const resume = button(t("Resume"), () => startThread(`/workflow resume ${id}`, workspace), "primary");
    isRunning = status === "running";
    return [
      h("div.heading", {}, caption(mode, dotted(moment(created_ms), workspace)), pill(status)),
      h(
        "div.actions",
        {},
        !isRunning && status !== "completed" && resume,
        (isRunning || status === "interrupted") && cancel,
      ),
      section(t("Task"), h("p.card.lines", {}, describe(task))),
      section(t("Steps"), stepList(steps)),
      report ? h("div.card", {}, markdown(inOwnLanguage(report))) : nothing(t("There is no report yet.")),
    ];
  });
  poll(signal, () => isRunning && content.reload());
  return page(under("#/workflows", t("Workflows"), id), content);
}

/** @type {Page} */
export const workflows = (id, signal) => (id ? detail(id, signal) : overview(signal));
