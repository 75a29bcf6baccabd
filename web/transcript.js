// Turns a thread's events into what the reader sees. It knows nothing of where they come from.

import { Call } from "./calls.js";
import { button, copyButton, fold, pill } from "./controls.js";
import { diffView } from "./diff.js";
import { h } from "./dom.js";
import { count, dotted } from "./format.js";
import { icon } from "./icons.js";
import { markdown, setMarkdown } from "./markdown.js";
import { caption } from "./page.js";
import { receiptView } from "./receipt.js";
import { gallery, hasThumbnail, mentionedPictures } from "./thumbnails.js";
import { report, sentence, t, term } from "./words.js";

/** No call of a model's has this id. */
const CHECK = "\0check";

/** Whether the label of a menu's item is the server's own, and not a title or a message. @param {string} line */
const isFixed = (line) => /^\/(evolve|undo|sitian)\b/.test(line);

export class Transcript {
  node = h("div.transcript", { role: "log", "aria-live": "off" });
  /** What the model is saying and thinking now. @type {{ node: HTMLElement, body: HTMLElement, text: string } | null} */
  #answer = null;
  /** @type {{ node: HTMLElement, body: HTMLElement } | null} */
  #thought = null;
  /** @type {Map<string, Call>} */
  #calls = new Map();
  /** What a later event of the run replaces. @type {Map<string, HTMLElement>} */
  #slots = new Map();
  #submit;
  #thread;
  /** Null unless the last turn is the last thing that going back would remove. @type {{ canUndo: boolean } | null} */
  lastTurn = null;

  /** @param {(line: string) => unknown} submit Sends the choice from a menu. @param {string} thread Its id. */
  constructor(submit, thread) {
    this.#thread = thread;
    this.#submit = submit;
  }

  /** @template {HTMLElement} Part @param {Part} part */
  #add(part) {
    return this.node.appendChild(part);
  }

  /** @param {string} slot @param {HTMLElement} part */
  #put(slot, part) {
    const old = this.#slots.get(slot);
    if (old) old.replaceWith(part);
    else this.#add(part);
    this.#slots.set(slot, part);
  }

  /** @param {string} slot */
  #drop(slot) {
    this.#slots.get(slot)?.remove();
    this.#slots.delete(slot);
  }

  /** @param {string} text @param {"aside" | "warn" | "bad"} tone */
  note(text, tone) {
    this.#add(h(`p.note.${tone}`, { role: tone === "bad" ? "alert" : null }, sentence(text)));
  }

  /** Shows a command at once, until the server reaches it. @param {string} line */
  echo(line) {
    const node = this.#add(h("div.said.command", {}, line));
    this.#slots.set(`echo ${line}`, node);
    return node;
  }

  /** @param {ThreadEvent} event */
  show({ kind, payload }) {
    switch (kind) {
      case "user.message":
        this.#drop(`echo ${payload.text}`);
        this.#endTurn();
        this.lastTurn = { canUndo: false };
        return this.#add(h("div.said", {}, payload.text, gallery(this.#thread, mentionedPictures(payload.text))));
      case "command":
        if (payload.text.startsWith("/undo")) this.lastTurn &&= { canUndo: false };
        this.#drop(`echo ${payload.text}`);
        return this.#add(h("div.said.command", {}, payload.text));
      case "reasoning.delta":
        return this.#think(payload.text);
      case "content.delta":
        return this.#say((this.#answer?.text ?? "") + payload.text);
      case "content.reset":
        this.#answer?.node.remove();
        this.#thought?.node.remove();
        return this.#endTurn();
      case "llm.response":
        if (payload.text.trim()) this.#say(payload.text);
        if (payload.cut_off) this.note(t("The answer was cut off at the model's limit."), "warn");
        return this.#endTurn();
      case "llm.retry": {
        const text = t("Trying again ({} of {}): {}", payload.attempt, payload.max_retries, sentence(payload.reason));
        return this.#put("retry", h("p.note.warn", {}, text));
      }
      case "tool.call.start":
        return this.#start(payload.call_id, payload.tool, payload.summary);
      case "tool.call.progress":
        return this.#calls.get(payload.call_id)?.progress(payload.text);
      case "tool.call.end":
        this.#end(payload.call_id, payload.tool, payload);
        if (payload.is_error || !payload.path || !hasThumbnail(payload.path)) return;
        return this.#add(h("div", {}, gallery(this.#thread, [payload.path])));
      case "check.start":
        if (payload.purpose === "user") this.lastTurn = null;
        this.#start(CHECK, "$", payload.command).node.open = payload.purpose === "user";
        return;
      case "check.end":
        return this.#end(CHECK, "$", { text: payload.text, is_error: !payload.passed });
      case "receipt":
        this.#add(receiptView(payload));
        this.lastTurn &&= { canUndo: payload.files.length > 0 };
        return;
      case "compaction.start":
        return this.#put("compaction", h("p.note.aside", {}, t("Summarising the earlier turns…")));
      case "compaction.end":
        this.#drop("compaction");
        if (payload.tokens_after === payload.tokens_before) return;
        return this.note(
          t("Summarised: {} → {} tokens", count(payload.tokens_before), count(payload.tokens_after)),
          "aside",
        );
      case "context.masked":
        return this.note(
          t("Left out old tool output: {} → {} tokens", count(payload.tokens_before), count(payload.tokens_after)),
          "aside",
        );
      case "plan.update":
        this.#drop("plan");
        return this.#put("plan", plan(payload.steps));
      case "child.update":
        return this.#put(`child ${payload.id}`, child(payload));
      case "warning":
        return this.note(payload.text, "warn");
      case "run.end":
        return this.#endRun(payload.status);
      case "effect":
        return this.#effect(payload);
    }
  }

  /** @param {string} text */
  #think(text) {
    if (!this.#thought) {
      const body = h("div.thought.lines");
      this.#thought = { body, node: this.#add(fold(t("Reasoning"), body)) };
    }
    this.#thought.body.append(text);
  }

  /** @param {string} text All of the answer so far. */
  #say(text) {
    if (!this.#answer) {
      const answer = { text, body: markdown(), node: this.#add(h("div.answer")) };
      const copy = copyButton(() => answer.text);
      answer.node.append(answer.body, copy);
      this.#answer = answer;
    }
    this.#answer.text = text;
    setMarkdown(this.#answer.body, text);
  }

  #endTurn() {
    [this.#answer, this.#thought] = [null, null];
    this.#drop("retry");
  }

  /** @param {string} status */
  #endRun(status) {
    this.#endTurn();
    for (const call of this.#calls.values()) call.end({ text: t("Interrupted."), is_error: true });
    this.#calls.clear();
    this.#slots.delete("plan");
    if (status === "cancelled") this.note(t("Interrupted."), "aside");
  }

  /** @param {string} id @param {string} tool @param {string} summary */
  #start(id, tool, summary) {
    const call = new Call(tool, summary);
    this.#endTurn();
    this.#calls.set(id, call);
    this.#add(call.node);
    return call;
  }

  /** Its start may lie before the first event that was loaded. @param {string} id @param {string} tool @param {CallEnd} end */
  #end(id, tool, end) {
    (this.#calls.get(id) ?? this.#start(id, tool, "")).end(end);
    this.#calls.delete(id);
  }

  /** @param {Effect} effect */
  #effect(effect) {
    switch (effect.type) {
      case "error":
        return effect.text && this.note(effect.text, "bad");
      case "draft":
        return this.note(effect.text, "aside");
      case "text":
        return effect.text && this.#add(h("pre.printed", { tabindex: 0 }, sentence(effect.text)));
      case "markdown":
        return this.#add(h("div.answer", {}, markdown(report(effect.text))));
      case "copy": {
        const copy = copyButton(() => effect.text);
        return this.#add(h("div.code", {}, h("pre.output", {}, effect.text), copy));
      }
      case "diffs":
        for (const [path, diff] of effect.diffs) {
          this.#add(fold(h("code", {}, path), diff ? diffView(diff) : h("small", {}, t("Not text.")))).open = true;
        }
        return;
      case "menu":
        return this.#menu(effect.text, effect.items);
    }
  }

  /** @param {string} title @param {MenuItem[]} items */
  #menu(title, items) {
    const rows = items.map(({ line, label, detail, preview }) => {
      const choose = () => {
        this.#drop("menu");
        return this.#submit(line);
      };
      return button(
        caption(
          isFixed(line) ? sentence(label) : label,
          detail && sentence(detail),
          preview && h("span.preview", {}, preview),
        ),
        choose,
        "row",
      );
    });
    this.#drop("menu");
    this.#put("menu", h("section.pick.stack", {}, h("h3", {}, sentence(title)), h("div.list", {}, rows)));
  }
}

/** @param {PlanStep[]} steps */
function plan(steps) {
  const items = steps.map(({ text, state }) => {
    const mark = h("span.step", { role: "img", "aria-label": term(state) }, state === "done" && icon("check"));
    return h("li", { "data-state": state }, mark, h("span", {}, text));
  });
  return h("section.card.plan", {}, h("h3", {}, t("Plan")), h("ol", {}, items));
}

/** @param {ChildState} child */
function child({ name, state, tokens, doing, parent_id }) {
  const detail = h(
    "small.clipped",
    { title: doing },
    dotted(tokens > 0 && t("{} tokens", count(tokens)), doing && sentence(doing)),
  );
  return h(
    "div.child",
    { "data-nested": parent_id !== null },
    icon("workflows"),
    h("strong", {}, name),
    detail,
    pill(state),
  );
}
