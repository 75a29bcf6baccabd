// The page of one thread: it joins the transcript, the composer and the files to the server's feed.

import { ApiError, get, post, route, send, withQuery } from "./api.js";
import { choiceBar } from "./choices.js";
import { Composer, isUploading } from "./composer.js";
import { button, complain, confirmed, iconButton, messageOf, toast } from "./controls.js";
import { deliver, forgetUnconfirmed } from "./delivery.js";
import { fill, h, reconcile } from "./dom.js";
import { draft, keepDraft } from "./drafts.js";
import { FilePanel } from "./files.js";
import { baseName, dotted } from "./format.js";
import { icon } from "./icons.js";
import { live, refresh, watch } from "./live.js";
import { bar } from "./page.js";
import { questionCard } from "./question.js";
import { scroller } from "./scroller.js";
import { follow } from "./stream.js";
import { workflowCards } from "./thread-workflows.js";
import { thumbnail } from "./thumbnails.js";
import { Transcript } from "./transcript.js";
import { rename, turnActions } from "./turn-actions.js";
import { sentence, t } from "./words.js";

const EVENTS_PAGE = 400;
const RETRY_MS = 2000;

/** The draft that names a thread which was made for an upload, and is in no list until it has a message. */
const UNSENT = "unsent-thread";

/** What the next new thread starts with. @type {{ line: string, folder?: string } | null} */
let opening = null;

/** @param {string} line @param {string} [folder] */
export function startThread(line, folder) {
  opening = { line, folder };
  location.hash = "#/";
}

/** @type {Page} */
export function chat(id, signal) {
  const unsent = draft(UNSENT);
  const isInUse = unsent && (draft(`thread.${unsent}`) || isUploading(`thread.${unsent}`));
  if (id || opening || !isInUse) return new Chat(id, signal).node;
  history.replaceState(null, "", route`#/threads/${unsent}`);
  return new Chat(unsent, signal).node;
}

class Chat {
  /** Empty until the first message, upload or look at the files. */
  #id = "";
  #signal;
  /** @type {ThreadState} */
  #state = { busy: false, waiting: [], choices: {}, error: null, context_percent: null, cost: null };
  #limit = EVENTS_PAGE;
  #reading = new AbortController();
  /** Resolves once the thread exists and its feed is followed. @type {Promise<void> | null} */
  #ready = null;
  /** Set by a command that has taken messages back. */
  #rewound = "";
  #takenBack = "";
  /** What the server has given back while it was still being sent. @type {string[] | null} */
  #returned = null;
  /** Whether the next message that is taken back is to be sent again. */
  #isRegenerating = false;
  /** A message that is taken back goes only to the window that asked for it. */
  #hasSentCommand = false;

  #title = h("span");
  #meter = h("small.meter");
  #earlier = button(t("Load earlier"), () => this.#loadEarlier(), "quiet");
  #rename = iconButton("edit", t("Rename"), () => rename(this.#title.textContent ?? "", (line) => this.#send(line)));
  #turnActions = turnActions(
    (line) => this.#send(line),
    () => this.#regenerate(),
  );
  #remove = iconButton("trash", t("Delete thread"), () => this.#delete());
  #transcript = this.#newTranscript();
  #workflows = h("div.stack.workflows");
  #questions = h("div.stack.questions", { "aria-live": "polite" });
  #status = h("div.stack.status", { role: "status" });
  #choices = choiceBar((change) => this.#choose(change));
  #files = new FilePanel(() => this.#ensure());
  #folder = h("input", { value: live.overview.folder, "aria-label": t("Folder to work in"), spellcheck: "false" });
  #scroller;
  #composer;

  /** @param {string} id @param {AbortSignal} signal */
  constructor(id, signal) {
    this.#id = id;
    this.#signal = signal;
    this.#earlier.hidden = true;
    const story = [
      this.#earlier,
      this.#transcript.node,
      welcome(this.#folder),
      this.#workflows,
      this.#questions,
      this.#status,
      this.#turnActions.node,
    ];
    this.#scroller = scroller(h("div.column.story", {}, story), signal);
    /** @type {import("./composer.js").Recipient} */
    const recipient = {
      send: (line) => this.#send(line),
      interrupt: () => this.#interrupt(),
      onEmptied: () => forgetUnconfirmed(this.#id),
      thumbnail: (path) => thumbnail(this.#id, path),
      upload: (file) => this.#upload(file),
    };
    this.#composer = new Composer(`thread.${id}`, recipient, this.#choices.node);
    const files = iconButton("folder", t("Files"), () => this.#files.toggle());
    const head = bar(this.#title, this.#meter, this.#rename, files, this.#remove);
    const talk = h("div.page.talk", {}, head, this.#scroller.node, this.#composer.node);
    this.node = h("div.chat", { "data-loading": !!id }, talk, this.#files.node);
    this.#takeDrops(talk);
    signal.addEventListener("abort", () => this.#reading.abort());
    watch(() => this.#showShared(), signal);
    if (id) this.#ready = this.#loadPatiently();
    else if (opening) this.#open(opening);
    opening = null;
  }

  /** @param {string} [rest] */
  #path = (rest = "") => route`/threads/${this.#id}` + rest;

  /** @returns {Transcript} */
  #newTranscript() {
    return new Transcript((line) => this.#send(line), this.#id);
  }

  /** @param {{ line: string, folder?: string }} start */
  #open({ line, folder }) {
    this.#folder.value = folder ?? this.#folder.value;
    this.#send(line).catch((error) => {
      this.#composer.restore(line);
      complain(error);
    });
  }

  /** @param {HTMLElement} zone */
  #takeDrops(zone) {
    zone.addEventListener("dragover", (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.add("is-target");
    });
    zone.addEventListener("dragleave", () => zone.classList.remove("is-target"));
    zone.addEventListener("drop", (event) => {
      zone.classList.remove("is-target");
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      this.#composer.attach([...event.dataTransfer.files]);
    });
  }

  /** A command's effect is not stored, so the feed is followed before anything is sent. */
  async #ensure() {
    this.#ready ??= this.#create().catch((error) => {
      this.#ready = null;
      throw error;
    });
    await this.#ready;
    return this.#id;
  }

  async #create() {
    const folder = this.#folder.value.trim();
    const isUsual = !folder || folder === live.overview.folder;
    this.#id = (await post("/threads", { ...this.#state.choices, folder: isUsual ? null : folder })).id;
    this.#composer.moveTo(`thread.${this.#id}`);
    keepDraft(UNSENT, this.#id);
    if (!this.#signal.aborted) history.replaceState(null, "", `#${this.#path()}`);
    await this.#loadPatiently();
  }

  /** Tries again for as long as the server cannot be reached. @returns {Promise<void>} */
  async #loadPatiently() {
    try {
      await this.#load();
    } catch (error) {
      if (this.#signal.aborted) return;
      if (error instanceof ApiError && error.status === 404) this.#forgetIfUnsent();
      if (error instanceof ApiError && error.status === 0) setTimeout(() => this.#loadPatiently(), RETRY_MS);
      else this.#transcript.note(messageOf(error), "bad");
    }
  }

  #forgetIfUnsent() {
    if (draft(UNSENT) === this.#id) keepDraft(UNSENT, "");
  }

  async #load() {
    /** @type {Snapshot} */
    const { state, earlier, events, cursor } = await get(this.#path(), { limit: this.#limit });
    if (this.#signal.aborted) return;
    const old = this.#transcript.node;
    this.#transcript = this.#newTranscript();
    for (const event of events) this.#transcript.show(event);
    // The error of a run is among the stored events. That of a line which never ran is not.
    const last = events.at(-1);
    const isShown = last?.kind === "effect" && last.payload.type === "error" && last.payload.text === state.error;
    if (state.error && !state.busy && !isShown) this.#transcript.note(state.error, "bad");
    this.#scroller.holding(() => {
      old.replaceWith(this.#transcript.node);
      this.#earlier.hidden = !earlier;
    });
    this.node.removeAttribute("data-loading");
    this.#recover(state, events);
    this.#showState(state);
    this.#showWorkflows();
    this.#reading.abort();
    this.#reading = new AbortController();
    const onData = (/** @type {string} */ data) => this.#hear(JSON.parse(data));
    follow(this.#path("/events"), { after: cursor, signal: this.#reading.signal, onData });
  }

  /** Gives back a line that failed while no page was open. @param {ThreadState} state @param {ThreadEvent[]} events */
  #recover({ busy, error }, events) {
    if (busy) return;
    const sent = draft(`sent.${this.#id}`);
    const isStored = events.some((event) => event.kind === "user.message" && event.payload.text === sent);
    if (error && !isStored) this.#composer.restore(sent);
    keepDraft(`sent.${this.#id}`, "");
  }

  #loadEarlier() {
    this.#limit += EVENTS_PAGE;
    return this.#load();
  }

  /** @param {ThreadEvent} event */
  #hear(event) {
    this.#transcript.show(event);
    const { kind, payload } = event;
    if (kind === "thread.state") this.#hearState(payload);
    else if (kind === "thread.moved") location.hash = route`#/threads/${payload.id}`;
    else if (kind === "tool.call.end" && payload.diff) this.#files.refresh();
    else if (kind === "resync") {
      this.#reading.abort();
      this.#loadPatiently();
    } else if (kind === "effect" && "draft" in payload) {
      if (payload.type === "draft") this.#rewound = payload.text;
      if (payload.type === "draft" && !this.#hasSentCommand) return;
      if (payload.type === "draft") [this.#takenBack, this.#hasSentCommand] = [payload.draft, false];
      if (this.#returned) this.#returned.push(payload.draft ?? "");
      else this.#composer.restore(payload.draft ?? "");
    }
  }

  /** @param {ThreadState} state */
  async #hearState(state) {
    const hasEnded = this.#state.busy && !state.busy;
    this.#showState(state);
    if (!hasEnded) return;
    this.#showWorkflows();
    keepDraft(`sent.${this.#id}`, "");
    this.#files.refresh();
    const [notice, again] = [this.#rewound, this.#isRegenerating && this.#takenBack];
    [this.#rewound, this.#takenBack, this.#isRegenerating] = ["", "", false];
    if (notice) await this.#loadPatiently();
    if (again) await this.#composer.submit(again);
    else if (notice) this.#transcript.note(notice, "aside");
  }

  /** @param {ThreadState} state */
  #showState(state) {
    this.#state = state;
    this.#choices.show(state.choices);
    this.#folder.value = state.choices.folder ?? this.#folder.value;
    this.#composer.showState(state);
    this.#showShared();
  }

  /** A failure leaves them out, since the page of workflows has them too. */
  async #showWorkflows() {
    fill(this.#workflows, await workflowCards(this.#id, (line) => this.#send(line)).catch(() => []));
  }

  #showShared() {
    const { busy, waiting, context_percent: percent, cost } = this.#state;
    const { title, folder } = live.threads.find(({ id }) => id === this.#id) ?? {};
    const elsewhere = folder !== live.overview.folder && baseName(folder ?? "");
    this.#meter.textContent = dotted(elsewhere, percent !== null && t("context {}%", percent), cost);
    const first = this.#transcript.node.querySelector(".said")?.textContent;
    this.#title.textContent = title || first?.slice(0, 80) || t("New thread");
    this.#workflows.hidden = busy;
    this.#remove.hidden = !this.#id;
    this.#rename.hidden = !title;
    this.#turnActions.show(busy ? null : this.#transcript.lastTurn);
    this.#folder.disabled = !!this.#id;
    const questions = live.questions.filter(({ thread }) => thread === this.#id);
    reconcile(this.#questions, questions, questionCard);
    fill(
      this.#status,
      busy && !questions.length && h("p.working", {}, h("span.spinner"), t("Working…")),
      waiting.map((line) => h("div.said.waiting", { title: t("Not yet read by the agent") }, line)),
    );
  }

  /** @param {string} text */
  async #send(text) {
    await this.#ensure();
    const echo = /^\/[\w:.-]+(\s|$)/.test(text) ? this.#transcript.echo(text) : null;
    /** @type {string[]} */
    const returned = [];
    this.#returned = returned;
    this.#hasSentCommand ||= /^[/／、]/.test(text);
    this.#scroller.pin();
    keepDraft(`sent.${this.#id}`, text);
    try {
      await deliver(this.#id, text);
      this.#forgetIfUnsent();
    } catch (error) {
      echo?.remove();
      throw error;
    } finally {
      this.#returned = null;
      // The composer is about to clear what it has sent.
      setTimeout(() => this.#composer.restore(returned.join("\n\n")));
    }
  }

  async #regenerate() {
    this.#isRegenerating = true;
    await this.#send("/back 1").catch((error) => {
      this.#isRegenerating = false;
      throw error;
    });
  }

  async #interrupt() {
    const { lines } = await post(this.#path("/interrupt"));
    this.#composer.restore(lines.join("\n\n"));
  }

  /** @param {File} file @returns {Promise<string>} */
  async #upload(file) {
    await this.#ensure();
    const { mention } = await post(withQuery(this.#path("/uploads"), { name: file.name }), file);
    this.#files.refresh();
    return mention;
  }

  /** @param {Choices} change */
  async #choose(change) {
    try {
      if (this.#id) await send("PATCH", this.#path(), change);
      Object.assign(this.#state.choices, change);
    } catch (error) {
      complain(error);
    }
    this.#choices.show(this.#state.choices);
  }

  async #delete() {
    if (!(await confirmed(t("Delete"), t("Delete this thread for good? Its files stay.")))) return;
    await send("DELETE", this.#path());
    keepDraft(`thread.${this.#id}`, "");
    this.#forgetIfUnsent();
    toast(t("The thread is deleted."));
    refresh();
    location.hash = "#/";
  }
}

/** @param {HTMLInputElement} folder */
function welcome(folder) {
  const { unready } = live.overview;
  return h(
    "div.welcome",
    {},
    h("img", { src: "/assets/icon.svg", alt: "", width: 48, height: 48 }),
    h("h2", {}, t("What shall we work on?")),
    h("label.folder", { title: folder.ariaLabel }, icon("folder"), folder),
    unready && h("p.note.warn", {}, sentence(unready)),
  );
}
