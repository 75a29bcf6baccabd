// One tool call in a transcript: a line that unfolds to its output or its diff.

import { fold } from "./controls.js";
import { diffView } from "./diff.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { report as inOwnLanguage, sentence, t } from "./words.js";

export class Call {
  #mark = h("span.mark", {}, h("span.spinner"));
  #time = h("small");
  #body = h("div.stack");

  /** @param {string} tool @param {string} summary */
  constructor(tool, summary) {
    this.summary = summary;
    const line = [h("strong", {}, tool), h("code.clipped", {}, summary), this.#time, this.#mark];
    this.node = fold(line, this.#body);
    this.node.classList.add("call");
    this.#show(null);
  }

  /** @param {Child} result */
  #show(result) {
    const mayBeClipped = this.summary.length > 30 || this.summary.includes("\n");
    fill(this.#body, mayBeClipped && h("code.lines.muted", {}, this.summary), result);
  }

  /** @param {string} text The latest output. */
  progress(text) {
    this.#show(h("pre.output", {}, text));
    this.#time.textContent = text.trimEnd().split("\n").at(-1)?.slice(0, 40) ?? "";
  }

  /** @param {CallEnd} end */
  end({ text, is_error, diff, refusal, report, duration_ms = 0 }) {
    const failure = refusal?.reason ?? (is_error && !report && text);
    const shown = failure ? sentence(failure) : report ? inOwnLanguage(report.markdown) : text || t("No output.");
    this.#show(diff ? diffView(diff) : h("pre.output", { tabindex: 0 }, shown));
    const took = duration_ms < 1000 ? "" : `${(duration_ms / 1000).toFixed(1)} s`;
    this.#time.textContent = refusal ? t("refused") : took;
    fill(this.#mark, icon(is_error ? "close" : "check"));
    Object.assign(this.#mark, { role: "img", ariaLabel: t(is_error ? "Failed" : "Done") });
    this.node.classList.add(is_error ? "failed" : "done");
    if (diff) this.node.open = true;
  }
}
