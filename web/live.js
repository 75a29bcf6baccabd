// What every page shares, kept up to date: the login, the overview, the threads and the open questions.

import { get } from "./api.js";
import { follow } from "./stream.js";
import { language } from "./words.js";

const GATHER_MS = 300;
const RESULTS_POLL_MS = 60_000;
export const THREADS_PAGE = 100;

export const live = {
  /** @type {CurrentLogin} */
  login: { name: null, team: false, can_pair: false },
  overview: /** @type {Overview} */ ({}),
  /** @type {ListedThread[]} */
  threads: [],
  /** @type {Question[]} */
  questions: [],
  unread: 0,
  isConnected: true,
  filter: { search: "", limit: THREADS_PAGE },
};

const changes = new EventTarget();
const tell = () => changes.dispatchEvent(new Event("change"));

/** Calls `show` now, and at each change. @param {() => void} show @param {AbortSignal} [signal] */
export function watch(show, signal) {
  changes.addEventListener("change", show, { signal });
  show();
}

let [isRefreshing, isStale] = [false, false];

/** However often it is called, one request is under way at a time, and the last one starts after the last call. */
export async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale) {
    isStale = false;
    const [threads, questions] = await Promise.allSettled([get("/threads", live.filter), get("/questions")]);
    if (threads.status === "fulfilled") live.threads = threads.value;
    if (questions.status === "fulfilled") live.questions = questions.value;
    tell();
    await new Promise((resolve) => setTimeout(resolve, GATHER_MS));
  }
  isRefreshing = false;
}

export async function refreshOverview() {
  live.overview = await get("/overview", { lang: language });
}

/** @returns {Promise<Results>} */
export async function refreshResults() {
  const results = await get("/results");
  live.unread = results.unread.length;
  tell();
  return results;
}

export function stayLive() {
  /** @param {boolean} isUp */
  const onLink = (isUp) => {
    live.isConnected = isUp;
    tell();
  };
  follow("/events", { onData: refresh, onLink });
  const poll = () => document.hidden || refreshResults().catch(() => {});
  setInterval(poll, RESULTS_POLL_MS);
  poll();
}
