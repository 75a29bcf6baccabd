// The panel beside a chat that browses, previews and downloads the files of its folder.

import { get, keyedUrl, post, request, route, withQuery } from "./api.js";
import { appRows } from "./apps.js";
import { button, iconButton } from "./controls.js";
import { fill, h } from "./dom.js";
import { baseName, moment, size } from "./format.js";
import { icon } from "./icons.js";
import { markdown } from "./markdown.js";
import { loaded, nothing } from "./page.js";
import { hasThumbnail, thumbnail } from "./thumbnails.js";
import { t } from "./words.js";

const MAX_IMAGE_MIB = 20;
/** A thumbnail is the file itself, so a folder of photographs would take long to load. */
const MAX_THUMBNAIL_BYTES = 2 ** 20;
const IMAGES = new Map(
  Object.entries({ png: "png", jpg: "jpeg", jpeg: "jpeg", gif: "gif", webp: "webp", avif: "avif", svg: "svg+xml" }),
);

/** @param {string} path */
const extension = (path) => path.match(/\.(\w+)$/)?.[1].toLowerCase() ?? "";

/** @param {string} path */
const isRendered = (path) => ["md", "markdown", "html", "htm", "svg"].includes(extension(path));

export class FilePanel {
  node = h("aside.files", { hidden: true, "aria-label": t("Files") });
  /** Where the thread's routes start. */
  #base = "";
  #id = "";
  /** Shows the folder or the file again. @type {(() => unknown) | null} */
  #reload = null;
  #thread;

  /** @param {() => Promise<string>} thread Gives the thread's id. */
  constructor(thread) {
    this.#thread = thread;
  }

  async toggle() {
    if (this.node.hidden) {
      this.#id = await this.#thread();
      this.#base = route`/threads/${this.#id}`;
      this.#showFolder("");
    } else this.node.replaceChildren();
    this.node.hidden = !this.node.hidden;
  }

  refresh() {
    if (!this.node.hidden) this.#reload?.();
  }

  /** @param {string} path @param {ReturnType<typeof loaded>} body @param {Child[]} actions */
  #frame(path, body, ...actions) {
    const up = iconButton("back", t("Back"), () => this.#showFolder(path.split("/").slice(0, -1).join("/")));
    const title = h("h2.clipped", { title: path }, path ? baseName(path) : t("Files"));
    const reload = iconButton("refresh", t("Refresh"), body.reload);
    const close = iconButton("close", t("Close"), () => this.toggle());
    const hadFocus = this.node.contains(document.activeElement);
    this.#reload = body.reload;
    body.classList.add("scroll");
    fill(this.node, h("header.bar", {}, path && up, title, actions, reload, close), body);
    if (hadFocus) (path ? up : close).focus();
  }

  /** @param {"zip" | "download"} kind @param {string} path */
  #download(kind, path) {
    const label = t(kind === "zip" ? "Download as a zip" : "Download");
    const href = keyedUrl(`${this.#base}/${kind}`, { path });
    return h("a.button.square", { href, download: "", title: label, "aria-label": label }, icon("download"));
  }

  /** @param {string} folder */
  #showFolder(folder) {
    const body = loaded(async () => {
      /** @type {{ entries: FileEntry[], is_cut: boolean }} */
      const { entries, is_cut } = await get(`${this.#base}/files`, { path: folder });
      const rows = entries.map((entry) => this.#row(folder ? `${folder}/${entry.name}` : entry.name, entry));
      if (!folder) rows.unshift(...(await appRows()));
      if (!rows.length) return nothing(t("This folder is empty."));
      return [h("div", {}, rows), is_cut && h("p.note.aside", {}, t("There are more files than can be listed."))];
    });
    this.#frame(folder, body, this.#download("zip", folder));
  }

  /** @param {string} path @param {FileEntry} entry */
  #row(path, { name, is_folder, bytes, modified_ms }) {
    const isPicture = !is_folder && hasThumbnail(name) && bytes <= MAX_THUMBNAIL_BYTES;
    const label = [
      isPicture ? thumbnail(this.#id, path, icon("file")) : icon(is_folder ? "folder" : "file"),
      h("span.clipped", {}, name),
      h("small", {}, !is_folder && size(bytes)),
    ];
    const open = () => (is_folder ? this.#showFolder(path) : this.#showFile(path, bytes));
    return Object.assign(button(label, open, "row"), { title: moment(modified_ms) });
  }

  /** @param {string} path @param {number} bytes */
  #showFile(path, bytes) {
    let isSource = false;
    const body = loaded(() => (isSource ? this.#source(path) : this.#preview(path, bytes)));
    const flip = () => {
      isSource = !isSource;
      toggle.textContent = t(isSource ? "Preview" : "Source");
      return body.reload();
    };
    const toggle = button(t("Source"), flip, "quiet");
    this.#frame(path, body, isRendered(path) && toggle, this.#download("download", path));
  }

  /** @param {string} path @returns {Promise<string>} */
  async #text(path) {
    return (await get(`${this.#base}/text`, { path })).text;
  }

  /** @param {string} path */
  async #source(path) {
    return h("pre.source", { tabindex: 0 }, await this.#text(path));
  }

  /** @param {string} path @param {number} bytes */
  async #preview(path, bytes) {
    const kind = extension(path);
    if (kind === "md" || kind === "markdown") return markdown(await this.#text(path));
    if (kind === "html" || kind === "htm") {
      const { url } = await post(`${this.#base}/previews`, { path });
      return h("iframe", { sandbox: "allow-scripts allow-forms allow-modals", src: url, title: path });
    }
    if (!IMAGES.has(kind)) return this.#source(path);
    if (bytes > MAX_IMAGE_MIB * 2 ** 20) return nothing(t("It is too large to show. Download it instead."));
    const response = await request("GET", withQuery(`${this.#base}/download`, { path }));
    const image = new Blob([await response.blob()], { type: `image/${IMAGES.get(kind)}` });
    return h("img", { src: await dataUrl(image), alt: path });
  }
}

/** An SVG at a `blob:` address would have this page's origin if it were opened in a tab. @param {Blob} blob @returns {Promise<string>} */
function dataUrl(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}
