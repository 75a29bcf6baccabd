// Starts the application: logs in, then shows the page that the address names.

import { hasOtherLogin } from "./api.js";
import { chat } from "./chat.js";
import { button, messageOf } from "./controls.js";
import { documents } from "./documents.js";
import { fill, h } from "./dom.js";
import { inbox } from "./inbox.js";
import { lessons } from "./lessons.js";
import { live, refreshOverview, stayLive, watch } from "./live.js";
import { hasLink, logIn } from "./login.js";
import { schedules } from "./schedules.js";
import { settings } from "./settings.js";
import { sidebar } from "./sidebar.js";
import { sitian } from "./sitian.js";
import { newSkill, skills } from "./skills.js";
import { applyTheme } from "./theme.js";
import { usage } from "./usage.js";
import { language, t } from "./words.js";
import { workflows } from "./workflows.js";

/** @type {Map<string, Page>} */
const PAGES = new Map(
  Object.entries({ inbox, workflows, schedules, sitian, lessons, documents, usage, skills, settings }),
).set("new-skill", newSkill);

const root = /** @type {HTMLElement} */ (document.getElementById("app"));

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function showShell() {
  const [view, offline] = [h("main"), h("p.offline", { role: "status" })];
  const scrim = h("div.scrim", { click: () => closeDrawer() });
  const [side, shell] = [sidebar(), h("div.shell")];
  const closeDrawer = () => shell.classList.remove("has-drawer");
  const openDrawer = () => {
    shell.classList.add("has-drawer");
    side.querySelector("a")?.focus();
  };
  let visit = new AbortController();
  const navigate = () => {
    if (hasLink()) return location.reload();
    const [, name = "", argument = ""] = location.hash.split("/").map(decode);
    visit.abort();
    visit = new AbortController();
    closeDrawer();
    fill(view, (PAGES.get(name) ?? chat)(argument, visit.signal));
  };
  side.addEventListener("click", ({ target }) => target instanceof Element && target.closest("a") && closeDrawer());
  addEventListener("drawer", openDrawer);
  addEventListener("keydown", ({ key }) => key === "Escape" && closeDrawer());
  addEventListener("hashchange", navigate);
  watch(() => {
    const asked = live.questions.length;
    document.title = asked ? `(${asked}) kongming` : "kongming";
    shell.classList.toggle("is-asked", asked > 0);
    offline.textContent = live.isConnected ? "" : t("Reconnecting…");
  });
  fill(shell, side, scrim, view, offline);
  fill(root, shell);
  navigate();
}

/** Nothing of the account stays in view while the page loads again. */
function leave() {
  fill(root);
  location.replace("/");
}

async function start() {
  try {
    live.login = await logIn(root);
    await refreshOverview();
  } catch (error) {
    const failure = h("p.note.bad", { role: "alert" }, messageOf(error));
    return fill(root, h("main.door", {}, h("div.card.stack", {}, failure, button(t("Try again"), start))));
  }
  addEventListener("loggedout", leave, { once: true });
  showShell();
  stayLive();
}

document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
applyTheme();
for (const name of ["storage", "pageshow"]) addEventListener(name, () => hasOtherLogin() && leave());
start();
