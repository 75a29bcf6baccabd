// Gets a login: from the link, from a pairing code, or from the person.

import { ApiError, get, post, setKey } from "./api.js";
import { button, confirmed, field, form, messageOf } from "./controls.js";
import { fill, h } from "./dom.js";
import { language, setLanguage, setMember, t } from "./words.js";

export const hasLink = () => /^#(token|pair)=/.test(location.hash);

/** @param {string} text A link, or a bare token. */
function credentials(text) {
  const [, kind, secret] = text.match(/#(token|pair)=([^&\s]*)/) ?? ["", "token", text.trim()];
  return kind === "pair" ? { pairing_code: secret } : { token: secret };
}

/** @param {string} path @param {object} body */
async function enter(path, body) {
  setKey((await post(path, body)).key);
}

/** Whether a link should replace the login that the browser may have. @param {object} secret */
async function isWanted(secret) {
  /** @type {CurrentLogin | null} */
  const login = await get("/login").catch(() => null);
  // A browser that is logged in already would be listed as a second device.
  if ("token" in secret || !login) return !login?.can_pair;
  const question = t("You are logged in as {}. Switch to the account that this link is for?", login.name ?? "");
  return login.team && confirmed(t("Switch account"), question);
}

/** Resolves once there is a login, and asks for one in `root` if it must. @param {HTMLElement} root @returns {Promise<CurrentLogin>} */
export async function logIn(root) {
  let refusal = "";
  if (hasLink()) {
    const secret = credentials(location.hash);
    history.replaceState(null, "", "/");
    if (await isWanted(secret)) await enter("/login", secret).catch((error) => (refusal = messageOf(error)));
  }
  try {
    return await current();
  } catch (error) {
    if (!(error instanceof ApiError) || error.status !== 401) throw error;
    const { team, sign_up } = error.body;
    const leaving = new AbortController();
    addEventListener("hashchange", () => hasLink() && location.reload(), { signal: leaving.signal });
    await new Promise((done) => {
      const entered = () => done(null);
      fill(root, door(refusal, team ? accountForm(entered, { canSignUp: !!sign_up }) : tokenForm(entered)));
      root.querySelector("input")?.focus();
    });
    leaving.abort();
    return current();
  }
}

async function current() {
  /** @type {CurrentLogin} */
  const login = await get("/login");
  setMember(login.team);
  return login;
}

/** @param {string} refusal @param {HTMLElement} content */
function door(refusal, content) {
  const [other, label] = language === "zh" ? ["en", "English"] : ["zh", "中文"];
  return h(
    "main.door",
    {},
    h("img", { src: "/assets/icon.svg", alt: "", width: 52, height: 52 }),
    h("h1", {}, "kongming"),
    h("div.card.stack", {}, h("p.note.bad", { role: "alert" }, refusal), content),
    button(label, () => setLanguage(other), "quiet"),
  );
}

/** @param {() => void} entered */
function tokenForm(entered) {
  const token = h("input", { name: "token", type: "password", required: true, autocomplete: "off" });
  return form(
    t("Log in"),
    () => enter("/login", credentials(token.value)).then(entered),
    h("p.muted", {}, t("Open the link that kongming serve printed. On a phone, scan the code from Settings.")),
    field(t("Link or token"), token),
  );
}

/** @param {() => void} entered @param {{ canSignUp: boolean }} terms */
function accountForm(entered, { canSignUp }) {
  const name = h("input", { name: "name", required: true, autocomplete: "username", autocapitalize: "none" });
  const password = h("input", { name: "password", type: "password", required: true });
  const node = h("div.stack");
  /** @param {"/login" | "/accounts"} path */
  const show = (path) => {
    const isNew = path === "/accounts";
    const submit = () => enter(path, { name: name.value.trim(), password: password.value }).then(entered);
    const turn = () => show(isNew ? "/login" : "/accounts");
    password.autocomplete = isNew ? "new-password" : "current-password";
    fill(
      node,
      form(t(isNew ? "Sign up" : "Log in"), submit, field(t("Name"), name), field(t("Password"), password)),
      canSignUp && button(t(isNew ? "I have an account" : "Create an account"), turn, "quiet"),
    );
  };
  show("/login");
  return node;
}
