// The skill console: the list, a new skill, and the text of one.

import { get, route, send } from "./api.js";
import { button, confirmed, field, form, pill, toast } from "./controls.js";
import { h } from "./dom.js";
import { kept } from "./drafts.js";
import { editor } from "./editor.js";
import { caption, lead, list, loaded, page, section, under, warnings } from "./page.js";
import { versions } from "./versions.js";
import { sentence, t } from "./words.js";

function overview() {
  const content = loaded(async () => {
    /** @type {{ skills: ListedSkill[], faults: string[] }} */
    const { skills, faults } = await get("/skills");
    const rows = skills.map(({ name, description, source }) =>
      h("a.row", { href: route`#/skills/${name}` }, caption(name, sentence(description)), pill(source)),
    );
    return [warnings(faults), list(rows, t("No skills yet."))];
  });
  const create = h("a.button.primary", { href: "#/new-skill" }, t("New skill"));
  return page(t("Skills"), lead(t("Instructions that the agent loads when a task calls for them."), create), content);
}

/** @param {string} name */
function detail(name) {
  const path = route`/skills/${name}`;
  const content = loaded(async () => {
    /** @type {SkillDetails} */
    const { description, source, text, is_editable } = await get(path);
    /** @type {import("./editor.js").Edited} */
    const file = {
      place: `skill.${name}`,
      label: "SKILL.md",
      read: async () => (await get(path)).text,
      write: (text, was) => send("PUT", path, { text, was }).then(is_editable ? history.reload : content.reload),
    };
    const caution = h("p.note.warn");
    const history = loaded(async (reload) => {
      /** @type {SkillDetails} */
      const skill = await get(path);
      const { serving = 0, in_file = 0 } = skill.history ?? {};
      const replaces = t("This text is v{}. If you save a change, it replaces v{}, which is in use.", in_file, serving);
      caution.textContent = serving === in_file ? "" : replaces;
      return versions(skill, reload);
    });
    const remove = async () => {
      if (!(await confirmed(t("Remove"), t("Remove the skill “{}”?", name)))) return;
      toast(t("Removed. Its files are in {}", (await send("DELETE", path)).kept));
      location.hash = "#/skills";
    };
    return [
      h("div.heading", {}, caption(name, sentence(description)), pill(source)),
      section(
        "SKILL.md",
        !is_editable && h("p.muted", {}, t("Saving makes a copy of your own.")),
        caution,
        editor(text, file),
      ),
      is_editable && section(t("Versions"), history),
      is_editable && h("div.actions", {}, button(t("Remove"), remove, "danger")),
    ];
  });
  return page(under("#/skills", t("Skills"), name), content);
}

/** @type {Page} */
export const skills = (name) => (name ? detail(name) : overview());

/** @type {Page} */
export function newSkill() {
  const name = kept(
    "new-skill.name",
    h("input", { required: true, autocapitalize: "none", placeholder: "release-notes" }),
  );
  const description = kept("new-skill.description", h("input", { required: true }));
  const body = kept("new-skill.body", h("textarea.editor", { rows: 12, required: true }));
  /** @param {HTMLFormElement} node */
  const create = async (node) => {
    const path = route`/skills/${name.value.trim()}`;
    const [named, described] = [name, description].map(({ value }) => JSON.stringify(value.trim()));
    const text = `---\nname: ${named}\ndescription: ${described}\n---\n\n${body.value.trim()}\n`;
    await send("PUT", path, { text, was: null });
    node.reset();
    location.hash = `#${path}`;
  };
  const fields = [
    field(t("Name"), name, t("Lower-case letters, digits and hyphens.")),
    field(t("Description"), description, t("The agent reads this to decide when to use the skill.")),
    field(t("Instructions"), body),
  ];
  return page(under("#/skills", t("Skills"), t("New skill")), form(t("Create"), create, fields));
}
