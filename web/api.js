// Talks to the server. Every request carries the login's key, which the cookie alone does not replace.

import { recall, remember } from "./storage.js";
import { sentence, t } from "./words.js";

/** @typedef {Record<string, string | number | null | undefined>} Query */

/** A tab keeps the key of its own login. If it read another tab's, it would act in that tab's account. */
let key = recall("key");

/** @param {string} value Empty after a logout. */
export function setKey(value) {
  key = value;
  remember("key", value);
}

/** Whether another tab has logged out, or logged in anew. */
export const hasOtherLogin = () => recall("key") !== key;

export class ApiError extends Error {
  /** @param {number} status 0 if nothing answered. @param {{ error?: string, team?: boolean, sign_up?: boolean }} body */
  constructor(status, body) {
    super(body.error ? sentence(body.error) : t("The server answered with status {}.", status));
    this.status = status;
    this.body = body;
  }
}

/** Each value becomes one segment of a path. @param {TemplateStringsArray} parts @param {string[]} values */
export const route = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** @param {string} path @param {Query} [query] */
export function withQuery(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]]));
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/** For what cannot send a header. @param {string} path @param {Query} [query] */
export const keyedUrl = (path, query) => withQuery(`/api${path}`, { ...query, key });

/** @param {string} method @param {string} path @param {object} [body] */
export async function request(method, path, body) {
  const isBytes = body instanceof Blob;
  const headers = new Headers({ "X-Kongming-Key": key });
  if (body) headers.set("Content-Type", isBytes ? "application/octet-stream" : "application/json");
  const response = await fetch(`/api${path}`, { method, headers, body: isBytes ? body : JSON.stringify(body) }).catch(
    () =>
      Promise.reject(
        new ApiError(0, { error: t("The server cannot be reached. It may be stopped, or the network may be down.") }),
      ),
  );
  if (response.ok) return response;
  if (response.status === 401 && path !== "/login") checkLogin();
  throw new ApiError(response.status, await response.json().catch(() => ({})));
}

/** @param {string} method @param {string} path @param {object} [body] */
export async function send(method, path, body) {
  const text = await (await request(method, path, body)).text();
  return text ? JSON.parse(text) : null;
}

/** @param {string} path @param {Query} [query] */
export const get = (path, query) => send("GET", withQuery(path, query));

/** @param {string} path @param {object} [body] */
export const post = (path, body = {}) => send("POST", path, body);

export function checkLogin() {
  get("/login").catch((error) => error.status === 401 && dispatchEvent(new Event("loggedout")));
}
