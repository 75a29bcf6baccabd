// Translates the server's English. The server composes its messages, so they are matched clause by clause.

import { MESSAGES, REPORT_MESSAGES, SYSTEM_MESSAGES } from "./messages.js";
import { TERMS } from "./phrases.js";

/** A longer text is returned as it is. */
const MAX_TEXT_LENGTH = 100_000;
/** A longer line is returned as it is. */
const MAX_LINE_LENGTH = 2000;
/** A line is split only at its first boundaries. */
const MAX_BOUNDARIES = 16;
/** How many templates and splits one text may try. What is left after that stays in English. */
const MAX_STEPS = 50_000;

const BOUNDARY = /(?<=[.?]) |[:;] | · /g;
/** @type {Record<string, string>} */
const SEPARATORS = { ": ": "：", "; ": "；" };
const PLACEHOLDER = /( ?)\{(\d|state)?\}( ?)/g;
const HAN = /[\p{Script=Han}，。：；？“”（）]/u;

/**
 * @typedef {object} Template
 * @property {string[]} pieces The English between the placeholders.
 * @property {string} chinese
 * @property {Set<number>} quoted The values that are never translated.
 * @property {Set<number>} clauses The values that have to be known messages.
 */
/** The score counts the English characters that were recognised. @typedef {{ text: string, score: number }} Match */
/** @typedef {{ steps: number }} Budget */

/** @param {Record<string, string>} messages @returns {Template[]} */
function compile(messages) {
  return Object.entries(messages).map(([english, chinese]) => {
    const [quoted, clauses] = [new Set(), new Set()];
    for (const [position, { 0: found, 2: name, index }] of [...chinese.matchAll(PLACEHOLDER)].entries()) {
      if (found.startsWith(" ")) continue;
      const [before, after] = [
        chinese.charAt(index - 1),
        found.endsWith(" ") ? "" : chinese.charAt(index + found.length),
      ];
      if (before === "“" || before === "`") quoted.add(valueIndex(name, position));
      else if (/[\p{Script=Han}”]/u.test(before + after)) clauses.add(valueIndex(name, position));
    }
    return { pieces: english.split("{}"), chinese, quoted, clauses };
  });
}

/** @param {string | undefined} name What a placeholder holds. @param {number} position */
const valueIndex = (name, position) => (name && name !== "state" ? Number(name) : position);

/** @param {string} state */
const stateName = (state) => (Object.hasOwn(TERMS, state) ? TERMS[state][1] : state);

/** A key of one word could also be a file's name, so it never matches a part of a message. */
const TEMPLATES = compile({ ...MESSAGES, ...SYSTEM_MESSAGES }).filter(({ pieces }) => pieces.join("").includes(" "));
const REPORT_TEMPLATES = compile(REPORT_MESSAGES);

/** The values of the placeholders, or null. It never backtracks. @param {string[]} pieces @param {string} text */
function capture(pieces, text) {
  if (pieces.length === 1) return text === pieces[0] ? [] : null;
  if (!text.startsWith(pieces[0]) || !text.endsWith(pieces[pieces.length - 1])) return null;
  const values = [];
  let start = pieces[0].length;
  for (let index = 1; index < pieces.length; index++) {
    const piece = pieces[index];
    const end = index === pieces.length - 1 ? text.length - piece.length : text.indexOf(piece, start + 1);
    if (end <= start) return null;
    values.push(text.slice(start, end));
    start = end + piece.length;
  }
  return values;
}

/** Whether the text is several English words, and not a path or a file's name. @param {string} text */
const isProse = (text) => /[a-z] [a-z]/.test(text) && !/^[/~]|\.[a-z]{1,5}$/.test(text);

/** @param {string} chinese @param {string[]} values */
function fill(chinese, values) {
  let position = 0;
  return chinese.replace(PLACEHOLDER, (_, before, name, after) => {
    const found = values[valueIndex(name, position++)];
    const value = name === "state" ? stateName(found) : found;
    return (HAN.test(value[0]) ? "" : before) + value + (HAN.test(value.slice(-1)) ? "" : after);
  });
}

/** Finds the reading of one line that recognises the most of it. */
class LineParser {
  /** @type {Map<string, Match>} */
  #known = new Map();
  #templates;
  #budget;

  /** @param {string} line @param {Budget} budget */
  constructor(line, budget) {
    this.#templates = TEMPLATES.filter(({ pieces }) => pieces.every((piece) => line.includes(piece)));
    this.#budget = budget;
    budget.steps -= 50;
  }

  /** @param {string} text @returns {Match} */
  parse(text) {
    let best = this.#known.get(text);
    if (best) return best;
    best = { text, score: 0 };
    if (!this.#templates.length) return best;
    for (const match of this.#readings(text)) {
      if (match && match.score > best.score) best = match;
      if (this.#budget.steps-- <= 0) break;
    }
    this.#known.set(text, best);
    return best;
  }

  /** @param {string} text @returns {Generator<Match | null>} */
  *#readings(text) {
    if (this.#budget.steps <= 0) return;
    for (const template of this.#templates) yield this.#apply(template, text);
    if (text.endsWith(".")) {
      for (const template of this.#templates) {
        const match = this.#apply(template, text.slice(0, -1));
        yield match && { text: `${match.text}。`, score: match.score + 1 };
      }
    }
    let count = 0;
    for (const { 0: separator, index } of text.matchAll(BOUNDARY)) {
      if (++count > MAX_BOUNDARIES) return;
      const [left, right] = [this.parse(text.slice(0, index)), this.parse(text.slice(index + separator.length))];
      const joint = SEPARATORS[separator] ?? (separator === " " && /[。？]$/.test(left.text) ? "" : separator);
      // A split costs a little, so that unknown text is not split and keeps its own punctuation.
      yield { text: left.text + joint + right.text, score: left.score + right.score - 0.1 };
    }
  }

  /** @param {Template} template @param {string} text @returns {Match | null} */
  #apply({ pieces, chinese, quoted, clauses }, text) {
    const values = capture(pieces, text);
    if (!values) return null;
    let score = pieces.join("").length;
    for (const [index, value] of values.entries()) {
      const isFirst = index === 0 && !pieces[0];
      const isLast = index === values.length - 1 && !pieces[index + 1];
      const followsColon = pieces[index].endsWith(": ");
      if (quoted.has(index)) {
        // A quotation after a colon runs to the end, even if a known sentence is in it.
        if (isLast && followsColon) score += value.length;
        continue;
      }
      // Nothing delimits a value at either end of a key, so it could take in the rest of an unknown sentence.
      const isOpen = isFirst || (isLast && !followsColon);
      if (isOpen && (value.search(BOUNDARY) >= 0 || value.endsWith("."))) return null;
      const inner = this.parse(value);
      if (!inner.score && (clauses.has(index) || (isOpen && isProse(value)))) return null;
      values[index] = inner.text;
      score += inner.score;
    }
    return { text: fill(chinese, values), score };
  }
}

/** Commands print tables, whose columns are two or more spaces apart. @param {string} line @param {Budget} budget */
function translateLine(line, budget) {
  if (line.length > MAX_LINE_LENGTH) return line;
  return line.replace(/\S+(?: \S+)*/g, (cell) => {
    if (Object.hasOwn(MESSAGES, cell)) return MESSAGES[cell];
    return budget.steps > 0 && cell.includes(" ") ? new LineParser(cell, budget).parse(cell).text : cell;
  });
}

/** Translates a message of the server's. Paths, quotations and unknown sentences stay as they are. @param {string} text */
export function toChinese(text) {
  if (text.length > MAX_TEXT_LENGTH) return text;
  const budget = { steps: MAX_STEPS };
  return text.replace(/.+/g, (line) => translateLine(line, budget));
}

/** The lines of a report that the server's own messages follow. */
const FAILURE_SECTION = /^Status: \w+\. Resuming |^## (What is missing$|Not saved$|Left unread \()/;

/** @param {string} line */
function translateFixedLine(line) {
  const step = line.match(/^(## .+) \((completed|failed|cancelled|skipped)\)$/);
  if (step) return `${step[1]}（${stateName(step[2])}）`;
  const marker = line.match(/^(## |- )?/)?.[0] ?? "";
  for (const { pieces, chinese } of REPORT_TEMPLATES) {
    const values = capture(pieces, line.slice(marker.length));
    const isHeading = pieces.length === 1 && !pieces[0].endsWith(".");
    if (values && (marker === "## " || !isHeading)) return marker + fill(chinese, values);
  }
  return line;
}

/**
 * Translates the fixed lines of a workflow's report. The rest is a model's text, so it is not searched for messages.
 * @param {string} markdown
 */
export function reportToChinese(markdown) {
  const budget = { steps: MAX_STEPS };
  let [isCode, listsFailures] = [false, false];
  return markdown.replace(/.+/g, (line) => {
    if (line.startsWith("```")) isCode = !isCode;
    if (isCode || line.length > MAX_LINE_LENGTH) return line;
    if (listsFailures && line.startsWith("- ")) return `- ${translateLine(line.slice(2), budget)}`;
    // A run that has no result gives the reason after its list of failures.
    const mayBeReason = listsFailures && !line.startsWith("#");
    listsFailures = FAILURE_SECTION.test(line);
    const fixed = translateFixedLine(line);
    return mayBeReason && fixed === line ? translateLine(line, budget) : fixed;
  });
}
