// Where a message is written. Its text leaves the field only once the server has taken it.

import { Completion } from "./completion.js";
import { complain, iconButton, messageOf } from "./controls.js";
import { h, isComposing, reconcile } from "./dom.js";
import { draft, keepDraft } from "./drafts.js";
import { live } from "./live.js";
import { mentionedPictures } from "./thumbnails.js";
import { t } from "./words.js";

/**
 * @typedef {object} Recipient
 * @property {(line: string) => Promise<void>} send
 * @property {() => Promise<void>} interrupt
 * @property {() => void} onEmptied
 * @property {(path: string) => HTMLElement} thumbnail
 * @property {(file: File) => Promise<string>} upload Returns the words that mention the file.
 */

/** Its keyboard has no Shift+Enter, and covers the page. */
const isTouch = matchMedia("(pointer: coarse)").matches;

/** The composer that is in view. An upload may end after its own has gone. @type {Composer} */
let newest;

/** What is under way for a draft. It outlasts a composer, since the person may leave the page and come back. */
class Transfers {
  chips = h("div.uploads");
  isSending = false;
  /** @type {Promise<unknown>} */
  uploading = Promise.resolve();
}

/** @type {Map<string, Transfers>} */
const transfersByPlace = new Map();

/** @param {string} place */
export const isUploading = (place) => !!transfersByPlace.get(place)?.chips.hasChildNodes();

export class Composer {
  #input = h("textarea", { rows: 1, name: "message", "aria-label": t("Message") });
  #completion = new Completion(this.#input);
  #failure = h("p.note.bad", { role: "alert" });
  #pictures = h("div.gallery");
  #transfers;
  #send = iconButton("send", t("Send"), () => this.submit());
  #stop;
  #place;
  #recipient;

  /** @param {string} place Where its draft is kept. @param {Recipient} recipient @param {HTMLElement} choices */
  constructor(place, recipient, choices) {
    newest = this;
    this.#transfers = transfersByPlace.get(place) ?? new Transfers();
    transfersByPlace.set(place, this.#transfers);
    this.#place = place;
    this.#recipient = recipient;
    this.#stop = iconButton("stop", t("Interrupt"), recipient.interrupt);
    this.#stop.classList.add("stop");
    this.#send.classList.add("send");
    const picker = h("input", { type: "file", multiple: true, hidden: true });
    picker.addEventListener("change", () => {
      this.attach([...(picker.files ?? [])]);
      picker.value = "";
    });
    const attach = iconButton("clip", t("Attach files"), () => picker.click());
    const tools = h("div.tools", {}, attach, picker, choices, this.#stop, this.#send);
    const box = h("div.box", {}, this.#completion.node, this.#pictures, this.#transfers.chips, this.#input, tools);
    this.node = h("div.composer", {}, this.#failure, box);
    this.#input.value = draft(place);
    this.#input.addEventListener("input", () => this.#changed());
    this.#input.addEventListener("keydown", (event) => this.#press(event));
    this.#input.addEventListener("paste", (event) => this.#paste(event));
    this.showState({ busy: false });
    requestAnimationFrame(() => {
      this.#fit();
      if (!isTouch) this.#input.focus();
    });
  }

  /** @param {{ busy: boolean }} state */
  showState({ busy }) {
    this.#stop.hidden = !busy;
    this.#input.placeholder = t(busy ? "Steer the agent while it works" : "Ask anything, or / for commands");
  }

  /** @param {string} place */
  moveTo(place) {
    keepDraft(this.#place, "");
    transfersByPlace.delete(this.#place);
    transfersByPlace.set(place, this.#transfers);
    this.#place = place;
    this.#changed();
  }

  /** Puts text back in front of what is there. @param {string} text */
  restore(text) {
    const isThere = `${this.#input.value.trimEnd()}\n\n`.startsWith(`${text}\n\n`);
    if (text && !isThere) this.#set([text, this.#input.value].join("\n\n").trimEnd());
  }

  /** @param {string} text */
  #set(text) {
    this.#input.value = text;
    this.#input.dispatchEvent(new Event("input"));
  }

  /** Changes the draft as it is now, which may have been typed since this composer has gone. @param {(now: string) => string} change */
  #change(change) {
    if (newest.#place === this.#place) newest.#set(change(newest.#input.value));
    else keepDraft(this.#place, change(draft(this.#place)));
  }

  #changed() {
    keepDraft(this.#place, this.#input.value);
    if (!this.#input.value) this.#recipient.onEmptied();
    this.#fit();
  }

  #fit() {
    const mentioned = mentionedPictures(this.#input.value).map((id) => ({ id }));
    reconcile(this.#pictures, mentioned, ({ id }) => h("span", {}, this.#recipient.thumbnail(id)));
    this.#send.disabled = !this.#input.value.trim();
    this.#input.style.height = "auto";
    this.#input.style.height = `${this.#input.scrollHeight}px`;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (isComposing(event) || event.shiftKey) return;
    if (this.#completion.press(event.key)) event.preventDefault();
    else if (event.key === "Escape" && !this.#stop.hidden) this.#recipient.interrupt().catch(complain);
    else if (event.key === "Enter" && (!isTouch || event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      this.submit();
    }
  }

  /** @param {ClipboardEvent} event */
  #paste(event) {
    const data = event.clipboardData;
    // A pasted "!" would make a shell command of the whole draft. After a space it is text.
    if (this.#input.selectionStart === 0 && /^[!！]/.test(data?.getData("text/plain") ?? "")) {
      this.#input.setRangeText(" ", 0, this.#input.selectionEnd, "end");
    }
    // An office program offers a picture of the text that was copied, too.
    if (!data?.files.length || data.types.includes("text/rtf")) return;
    event.preventDefault();
    this.attach([...data.files]);
  }

  /** @param {string} [part] The part of the field's text to send, if not all of it. */
  async submit(part) {
    if (this.#transfers.isSending) return;
    [this.#transfers.isSending, this.#failure.textContent] = [true, ""];
    try {
      await this.#transfers.uploading;
      const text = part ?? (newest.#place === this.#place ? newest.#input.value : draft(this.#place));
      if (!text.trim() || this.#failure.textContent) return;
      await this.#recipient.send(text.trimEnd());
      this.#change((now) => now.replace(text, "").trimStart());
    } catch (error) {
      this.#failure.textContent = messageOf(error);
    } finally {
      this.#transfers.isSending = false;
    }
  }

  /** @param {File[]} files */
  attach(files) {
    this.#failure.textContent = "";
    for (const file of files) {
      const chip = this.#transfers.chips.appendChild(h("span.pill", {}, h("span.spinner"), file.name));
      this.#transfers.uploading = this.#transfers.uploading
        .then(() => this.#upload(file))
        .catch((error) => this.#failure.append(`${file.name}: ${messageOf(error)}\n`))
        .finally(() => chip.remove());
    }
  }

  /** @param {File} file */
  async #upload(file) {
    const limit = live.overview.max_upload_mib;
    if (file.size > limit * 2 ** 20) throw new Error(t("A file may have at most {} MiB.", limit));
    const mention = await this.#recipient.upload(file);
    this.#change((now) => `${now.replace(/\S$/, "$& ")}${mention} `);
    if (!isTouch) this.#input.focus();
  }
}
