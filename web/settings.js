// The look of the pages, the agent's settings and instructions, and who is logged in.

import { get, post, route, send, setKey } from "./api.js";
import { button, confirmed, dialog, field, fold, form, select, toast } from "./controls.js";
import { fill, h } from "./dom.js";
import { forgetDrafts } from "./drafts.js";
import { editor } from "./editor.js";
import { dotted, moment } from "./format.js";
import { ownKeys } from "./keys.js";
import { live, refreshOverview } from "./live.js";
import { caption, list, loaded, page, section, warnings } from "./page.js";
import { recall } from "./storage.js";
import { setTheme, theme } from "./theme.js";
import { setLanguage, t } from "./words.js";

function appearance() {
  const languages = Object.entries({ "": t("As the browser"), en: "English", zh: "中文" });
  const themes = Object.entries({ "": t("As the system"), light: t("Light"), dark: t("Dark") });
  return h(
    "div.pair",
    {},
    field(t("Language"), select(languages, recall("language"), setLanguage)),
    field(t("Theme"), select(themes, theme(), setTheme)),
  );
}

/** @param {"settings" | "instructions"} name @param {string} label @param {string} about */
function textFile(name, label, about) {
  const [url, notes] = [`/texts/${name}`, h("div.stack")];
  /** @param {string} text @param {string} was */
  const write = async (text, was) => {
    /** @type {TextSaved} */
    const saved = await send("PUT", url, { text, was });
    const later = saved.after_restart.join(", ");
    fill(
      notes,
      warnings([...saved.warnings, ...(later ? [t("These apply once the server is restarted: {}", later)] : [])]),
    );
    refreshOverview().catch(() => {});
  };
  const content = loaded(async () => {
    const { text, path } = await get(url);
    const read = async () => (await get(url)).text;
    return [h("code.muted", {}, path), editor(text, { place: name, label, read, write }), notes];
  });
  return h("div.card", {}, fold(caption(label, about), content));
}

/** @param {() => Promise<void>} reload */
async function pair(reload) {
  const { url, qr_svg, seconds } = await post("/pairings");
  const node = dialog(
    t("Pair a phone"),
    h("img.qr", { src: `data:image/svg+xml,${encodeURIComponent(qr_svg)}`, alt: t("QR code") }),
    h("p", {}, t("Scan it with the phone's camera. It works once, within {} minutes.", Math.round(seconds / 60))),
    h("code.muted", {}, url),
  );
  node.addEventListener("close", reload);
  setTimeout(() => node.close(), seconds * 1000);
}

/** @param {() => Promise<void>} reload */
async function devices(reload) {
  /** @type {Device[]} */
  const all = await get("/devices");
  const rows = all.map(({ id, label, created_ms, seen_ms, is_current }) => {
    const revoke = async () => {
      if (await confirmed(t("Revoke"), t("Log “{}” out?", label)))
        await send("DELETE", route`/devices/${id}`).then(reload);
    };
    const about = dotted(t("added {}", moment(created_ms)), t("seen {}", moment(seen_ms)));
    const end = is_current ? h("span.pill.good", {}, t("this device")) : button(t("Revoke"), revoke, "danger");
    return h("div.row", {}, caption(label, about), end);
  });
  const add = live.login.can_pair && button(t("Pair a phone"), () => pair(reload));
  return [list(rows, t("Nothing found.")), h("div.actions", {}, add)];
}

function changePassword() {
  const [old, fresh] = ["current-password", "new-password"].map((autocomplete) =>
    h("input", { type: "password", required: true, autocomplete }),
  );
  const change = async () => {
    await send("PUT", "/password", { old: old.value, new: fresh.value });
    node.close();
    toast(t("Saved."));
  };
  const fields = [field(t("Current password"), old), field(t("New password"), fresh)];
  const node = dialog(t("Change password"), form(t("Save"), change, fields));
  old.focus();
}

async function logOut() {
  await send("DELETE", "/login");
  setKey("");
  forgetDrafts();
  location.replace("/");
}

/** @type {Page} */
export function settings() {
  const { name, team } = live.login;
  return page(
    t("Settings"),
    section(t("Appearance"), appearance()),
    section(
      t("Agent"),
      textFile("settings", "setting.yaml", t("Models, approval, tools and limits.")),
      textFile("instructions", "AGENTS.md", t("What the agent is told in every thread.")),
    ),
    team && loaded(ownKeys),
    section(t("Devices"), loaded(devices)),
    section(
      dotted(t("Account"), name),
      h(
        "div.actions",
        {},
        team && button(t("Change password"), changePassword),
        button(t("Log out"), logOut, "danger"),
      ),
    ),
    h("small", {}, `kongming ${live.overview.version}`),
  );
}
