// The page's language. A phrase is named by its English text, so the type checker finds one that has no Chinese.

import { CHINESE, TERMS } from "./phrases.js";
import { recall, remember } from "./storage.js";

export const language = (recall("language") || navigator.language).startsWith("zh") ? "zh" : "en";

const translator = language === "zh" ? await import("./translate.js") : null;

/** @param {string} name Empty for the browser's. */
export function setLanguage(name) {
  remember("language", name);
  location.reload();
}

/** Each `{}` takes the next value. @param {keyof typeof CHINESE} phrase @param {(string | number)[]} values */
export function t(phrase, ...values) {
  return (language === "zh" ? CHINESE[phrase] : phrase).replaceAll("{}", () => String(values.shift()));
}

/** A word of the server's, such as a state. An unknown one stays as it is. @param {string} word */
export function term(word) {
  return Object.hasOwn(TERMS, word) ? TERMS[word][language === "zh" ? 1 : 0] : word;
}

/** A team's member has no terminal on the server, and runs a command by sending it with `!`. */
let isMember = false;

/** @param {boolean} value */
export function setMember(value) {
  isMember = value;
}

/** A text of the server's. One that has no translation stays as it is. @param {string} text */
export function sentence(text) {
  if (Object.hasOwn(CHINESE, text)) return t(/** @type {keyof typeof CHINESE} */ (text));
  const translated = translator?.toChinese(text) ?? text;
  if (!isMember) return translated;
  return translated
    .replaceAll(/`?kongming trust(?! -)`?/g, "`kongming trust --yes`")
    .replaceAll(/`kongming (?!serve|team|init)/g, "`!kongming ");
}

/** A workflow's report, whose fixed lines are translated. @param {string} markdown */
export const report = (markdown) => translator?.reportToChinese(markdown) ?? markdown;

/** Why the gate asks. @param {string} text */
export const reason = (text) => sentence(text).replace(/^it /, "It ");
