// A team member's own API keys.

import { get, route, send } from "./api.js";
import { button, dialog, field, form } from "./controls.js";
import { h } from "./dom.js";
import { refreshOverview } from "./live.js";
import { caption, list, section } from "./page.js";
import { t } from "./words.js";

/** @param {() => Promise<void>} reload */
export async function ownKeys(reload) {
  /** @type {ListedKey[]} */
  const keys = await get("/keys");
  const rows = keys.map(({ name, provider, is_set }) => {
    /** @param {string | null} key */
    const save = async (key) => {
      await send("PUT", route`/keys/${name}`, { key });
      await Promise.all([reload(), refreshOverview()]);
    };
    const ask = () => {
      const input = h("input", { type: "password", required: true, autocomplete: "off", "aria-label": t("API key") });
      const node = dialog(
        provider,
        form(t("Save"), () => save(input.value).then(() => node.close()), field(t("API key"), input)),
      );
    };
    const action = is_set ? button(t("Delete"), () => save(null), "danger") : button(t("Add"), ask);
    return h("div.row", {}, caption(provider, is_set && t("Its calls do not count towards your budget.")), action);
  });
  return rows.length > 0 && section(t("Your own keys"), list(rows, ""));
}
