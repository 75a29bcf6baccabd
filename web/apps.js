// Opens an app that has a dev server of its own, through this server and in a tab of its own.

import { get, post } from "./api.js";
import { button, complain } from "./controls.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { live } from "./live.js";
import { t } from "./words.js";

const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]", "0.0.0.0"];

/** @param {number} port @param {string} [path] */
async function openApp(port, path) {
  // A browser opens a tab only while it handles the click.
  const tab = window.open();
  if (!tab) throw new Error(t("The browser did not open a tab. Allow pop-ups for this site."));
  tab.opener = null;
  try {
    tab.location = (await post("/apps", { port, path })).url;
  } catch (error) {
    tab.close();
    throw error;
  }
}

/** Makes a link to the agent's own machine lead there, and not to the reader's. @param {HTMLAnchorElement} link */
export function routeIfLocal(link) {
  if (link.protocol !== "http:" || !LOOPBACK_NAMES.includes(link.hostname)) return;
  if (!live.login.team && LOOPBACK_NAMES.includes(location.hostname)) return;
  link.addEventListener("click", (event) => {
    event.preventDefault();
    openApp(Number(link.port || 80), link.pathname + link.search + link.hash).catch(complain);
  });
}

/** A row for each app that is running. */
export async function appRows() {
  /** @type {number[]} */
  const ports = await get("/ports");
  const label = (/** @type {number} */ port) => [icon("open"), h("span.clipped", {}, t("App on port {}", port))];
  return ports.map((port) => button(label(port), () => openApp(port), "row"));
}
