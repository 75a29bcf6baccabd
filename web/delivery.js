// Sends a message so that it runs once, however often its reply is lost.

import { ApiError, post, route } from "./api.js";
import { draft, keepDraft } from "./drafts.js";
import { t } from "./words.js";

const RETRY_DELAYS_MS = [300, 1000, 2000];
/** With these, the server may have taken the message. The last two come from a proxy. */
const UNCERTAIN_STATUSES = [0, 502, 504];

/** Makes the next message a new one, even if it has the same text. @param {string} thread */
export const forgetUnconfirmed = (thread) => keepDraft(`unconfirmed.${thread}`, "");

/** @param {string} thread @param {string} text */
export async function deliver(thread, text) {
  const place = `unconfirmed.${thread}`;
  /** @type {{ id: string, text: string } | null} */
  const earlier = JSON.parse(draft(place) || "null");
  const id = earlier?.text === text ? earlier.id : crypto.getRandomValues(new Uint32Array(4)).join("-");
  keepDraft(place, JSON.stringify({ id, text }));
  for (const delay of [0, ...RETRY_DELAYS_MS]) {
    await new Promise((resolve) => setTimeout(resolve, delay));
    try {
      await post(route`/threads/${thread}/messages`, { id, text: text.toWellFormed() });
      return forgetUnconfirmed(thread);
    } catch (error) {
      if (!(error instanceof ApiError && UNCERTAIN_STATUSES.includes(error.status))) throw error;
    }
  }
  throw new Error(
    t("The server did not answer, so the message may have arrived. Send it again; it will run only once."),
  );
}
