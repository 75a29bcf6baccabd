// Small pictures of the images that a message mentions, a tool has used or a folder holds.

import { keyedUrl, route } from "./api.js";
import { h } from "./dom.js";

const MAX_SHOWN = 12;
const MENTION = /(?:^|\s)@?"([^"\n]+)"|(?:^|\s)@(\S+)/g;

/** A browser shows no SVG whose media type it is not told. @param {string} path */
export const hasThumbnail = (path) => /\.(png|jpe?g|gif|webp|avif)$/i.test(path);

/**
 * It removes itself if the file cannot be shown.
 * @param {string} thread @param {string} path @param {Node[]} fallback What then takes its place.
 */
export function thumbnail(thread, path, ...fallback) {
  const src = keyedUrl(route`/threads/${thread}/download`, { path });
  const node = h("img.thumbnail", { src, alt: path, title: path, loading: "lazy" });
  node.addEventListener("error", () => node.replaceWith(...fallback));
  return node;
}

/** @param {string} text */
export function mentionedPictures(text) {
  const paths = [...text.matchAll(MENTION)].map(([, quoted, bare]) => quoted ?? bare);
  return [...new Set(paths.filter(hasThumbnail))].slice(0, MAX_SHOWN);
}

/** A row of thumbnails, each of which grows when it is pressed. @param {string} thread @param {string[]} paths */
export function gallery(thread, paths) {
  const pictures = paths.map((path) => {
    const node = h("button", { type: "button" }, thumbnail(thread, path));
    node.addEventListener("click", () => node.classList.toggle("large"));
    return node;
  });
  return pictures.length > 0 && h("div.gallery", {}, pictures);
}
