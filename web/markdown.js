// Markdown, which the server renders and makes inert. This is the only place where a string becomes markup.

import { ApiError, post } from "./api.js";
import { routeIfLocal } from "./apps.js";
import { copyButton } from "./controls.js";
import { h } from "./dom.js";

const PAUSE_MS = 100;
const RETRY_MS = 2000;
/** An address ends at a space or a Chinese character, and not with the punctuation of its sentence. */
const ADDRESS = /(https?:\/\/(?:[\w\-.~:/?#@!$&*+,;=%]|\([\w\-.%]*\))*(?:[\w/=#-]|\([\w\-.%]*\)))/;
const MAX_TEXTS = 500;
const MAX_CHARACTERS = 200_000;

/** @type {Map<HTMLElement, string>} */
const waiting = new Map();
let isRendering = false;

/** @param {string} [text] */
export function markdown(text = "") {
  const node = h("div.markdown.raw");
  if (text) setMarkdown(node, text);
  return node;
}

/** The text is shown as it is until the server has answered. @param {HTMLElement} node @param {string} text */
export function setMarkdown(node, text) {
  if (node.classList.contains("raw")) node.textContent = text;
  waiting.set(node, text);
  if (isRendering) return;
  isRendering = true;
  queueMicrotask(renderAll);
}

async function renderAll() {
  while (waiting.size) {
    const pause = await render(takeBatch());
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
  isRendering = false;
}

/** The newest first, since those are in view. */
function takeBatch() {
  /** @type {[HTMLElement, string][]} */
  const batch = [];
  let characters = 0;
  for (const [node, text] of [...waiting].reverse().slice(0, MAX_TEXTS)) {
    characters += text.length;
    if (batch.length && characters > MAX_CHARACTERS) break;
    batch.push([node, text]);
    waiting.delete(node);
  }
  return batch;
}

/** @param {[HTMLElement, string][]} batch @returns {Promise<number>} How long to wait before the next. */
async function render(batch) {
  try {
    const { html } = await post("/markdown", { texts: batch.map(([, text]) => text.toWellFormed()) });
    for (const [index, [node]] of batch.entries()) show(node, html[index]);
    return PAUSE_MS;
  } catch (error) {
    const mayPass = error instanceof ApiError && [0, 429, 502, 503].includes(error.status);
    for (const [node, text] of batch) {
      node.classList.add("raw");
      node.textContent = waiting.get(node) ?? text;
      if (mayPass && node.isConnected && !waiting.has(node)) waiting.set(node, text);
    }
    return RETRY_MS;
  }
}

/** Makes a link of each bare address. @param {Element} node */
function linkAddresses(node) {
  for (const child of [...node.childNodes]) {
    if (child instanceof Element && !child.matches("a, code, math")) linkAddresses(child);
    if (!(child instanceof Text) || !child.data.includes("://")) continue;
    child.replaceWith(
      ...child.data.split(ADDRESS).map((text, index) => (index % 2 ? h("a", { href: text }, text) : text)),
    );
  }
}

/** @param {HTMLElement} node @param {string} html */
function show(node, html) {
  // The page's policy refuses a style attribute in markup, so those of tables and formulas are applied by this script.
  node.innerHTML = html.replaceAll(/<[a-z][^<>]*>/g, (tag) => tag.replace(' style="', ' data-style="'));
  for (const styled of /** @type {NodeListOf<HTMLElement>} */ (node.querySelectorAll("[data-style]"))) {
    styled.style.cssText = styled.dataset.style ?? "";
  }
  node.classList.remove("raw");
  // The server has emptied each link that does not lead to the web.
  for (const link of node.querySelectorAll('a[href="#"]')) link.replaceWith(...link.childNodes);
  linkAddresses(node);
  for (const link of node.querySelectorAll("a")) {
    routeIfLocal(Object.assign(link, { target: "_blank", rel: "noopener noreferrer" }));
  }
  for (const code of node.querySelectorAll("pre")) {
    code.tabIndex = 0;
    const copy = copyButton(() => code.textContent ?? "");
    const frame = h("div.code", {}, copy);
    code.replaceWith(frame);
    frame.prepend(code);
  }
}
