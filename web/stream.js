// Follows the server's streams of events, over a WebSocket if one gets through, and otherwise over HTTP.

import { checkLogin, keyedUrl } from "./api.js";

/** @typedef {{ onOpen: () => void, onEvent: (id: string, data: string) => void, onBreak: () => void }} Listener */

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 8000;

/** A browser has only six HTTP connections for a server, so those are the second choice. */
let hasSocketWorked = false;

/** @param {string} url @param {Listener} listener @returns {() => void} Closes the connection. */
function overSocket(url, { onOpen, onEvent, onBreak }) {
  const socket = new WebSocket(location.origin.replace("http", "ws") + url);
  const decoder = new TextDecoder();
  let rest = "";
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    hasSocketWorked = true;
    onOpen();
  };
  socket.onmessage = ({ data }) => {
    const events = (rest + decoder.decode(data, { stream: true })).split("\n\n");
    rest = events.pop() ?? "";
    for (const lines of events.map((event) => event.split("\n"))) {
      const [id, text] = ["id: ", "data: "].map((name) =>
        lines.find((line) => line.startsWith(name))?.slice(name.length),
      );
      // A listener may have closed the connection at an earlier event of this message.
      if (text && socket.onclose) onEvent(id ?? "", text);
    }
  };
  socket.onclose = onBreak;
  return () => {
    [socket.onopen, socket.onmessage, socket.onclose] = [null, null, null];
    socket.close();
  };
}

/** @param {string} url @param {Listener} listener @returns {() => void} Closes the connection. */
function overHttp(url, { onOpen, onEvent, onBreak }) {
  const source = new EventSource(url);
  source.onopen = onOpen;
  source.onmessage = (message) => onEvent(message.lastEventId, message.data);
  source.onerror = onBreak;
  return () => source.close();
}

/**
 * Follows a stream until `signal` fires, going on from the last event after any break. A hidden tab lets its
 * connection go.
 * @param {string} path
 * @param {{ after?: string, signal?: AbortSignal, onData: (data: string) => void, onLink?: (isUp: boolean) => void }} reader
 */
export function follow(path, { after, signal, onData, onLink }) {
  let disconnect = () => {};
  let [timer, delay, isSocket] = [0, FIRST_RETRY_MS, true];
  const close = () => {
    disconnect();
    clearTimeout(timer);
  };
  /** @type {Listener} */
  const listener = {
    onOpen: () => onLink?.(true),
    onEvent: (id, data) => {
      [after, delay] = [id || after, FIRST_RETRY_MS];
      onData(data);
    },
    onBreak: () => {
      checkLogin();
      close();
      if (delay > FIRST_RETRY_MS) onLink?.(false);
      isSocket = hasSocketWorked || !isSocket;
      timer = setTimeout(open, delay);
      delay = Math.min(delay * 2, LAST_RETRY_MS);
    },
  };
  const open = () => {
    close();
    if (document.hidden || signal?.aborted) return;
    disconnect = (isSocket ? overSocket : overHttp)(keyedUrl(path, { after }), listener);
  };
  document.addEventListener("visibilitychange", open, { signal });
  addEventListener("online", open, { signal });
  signal?.addEventListener("abort", close);
  open();
}
