//! `kongming skills`: list, show, write, add, remove and check them.

mod versions;

use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use crate::agent::skills::install::{Origin, SkillPackage};
use crate::agent::skills::selection::{named, refusal, served};
use crate::agent::skills::{self, Skill, is_name, scan};
use crate::config::Config;
use crate::config::flags::LocationFlags;
use crate::system::console;
use crate::system::text::{headline, table};

#[derive(Args)]
pub struct Skills {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Every skill that applies here
    List,
    /// A skill's instructions
    Show {
        /// The skill
        name: String,
        /// One from its history; by default the one that serves here
        #[arg(value_name = "VERSION", value_parser = versions::number)]
        number: Option<u32>,
    },
    /// Start a skill of your own
    New {
        /// Up to 64 letters, digits, "-" and "_"
        name: String,
        /// In this project, not in the home
        #[arg(long)]
        project: bool,
    },
    /// Copy the skills of a folder, or of a git address with an optional #branch, #tag or #commit
    Add {
        /// A folder or a git address
        source: String,
        /// Only this one of them; may be repeated
        #[arg(long, value_name = "NAME")]
        skill: Vec<String>,
        /// Into this project, not into the home
        #[arg(long)]
        project: bool,
        /// Replace one of the same name, and accept what the scan finds
        #[arg(long)]
        force: bool,
    },
    /// Move a skill out of the way
    Remove {
        /// The skill
        name: String,
    },
    /// Look for broken files, secrets and injected instructions, in one skill or folder or in all
    Check {
        /// A skill or a folder
        skill: Option<String>,
    },
    #[command(flatten)]
    Versions(versions::Action),
}

fn root(config: &Config, in_project: bool) -> PathBuf {
    if in_project { config.workspace.join(".kongming/skills") } else { config.home.root.join("skills") }
}

fn record(skill: &Skill) -> Value {
    let Skill { name, description, source, allowed_tools, .. } = skill;
    let path = skill.folder().map(Path::to_string_lossy);
    let origin = Origin::of(skill);
    json!({"name": name, "description": description, "source": source, "path": path, "allowed_tools": allowed_tools, "origin": origin})
}

impl Skills {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.place.load()?;
        let all = skills::Skills::find(&config);
        let named = |name: &str| named(&all, name);
        match self.action.as_ref().unwrap_or(&Action::List) {
            Action::List => {
                let rows = all
                    .all()
                    .map(|skill| vec![skill.name.clone(), skill.source.to_string(), headline(&skill.description, 80)]);
                self.report(&all.all().map(|skill| record(skill)).collect(), &table(&rows.collect::<Vec<_>>()))?;
                for fault in all.faults() {
                    console::warn(fault);
                }
            }
            Action::Versions(action) => {
                let (record, text) = action.execute(&config, &all)?;
                self.report(&record, &text)?;
            }
            Action::Show { name, number } => {
                let skill = &served(&config, named(name)?, *number)?;
                let body = skill.body("", "").map_err(refusal)?;
                let mut record = record(skill);
                let place = skill.folder().map_or("built in".to_owned(), |folder| config.home.show(folder));
                record["body"] = body.as_str().into();
                self.report(
                    &record,
                    &format!(
                        "{} ({place})\n{}\n{}\n{body}",
                        skill.name,
                        skill.description,
                        skill.claim().unwrap_or_default()
                    ),
                )?;
            }
            Action::New { name, project } => {
                let file = new(name, &root(&config, *project))?;
                self.report(
                    &json!({"name": name, "path": file.to_string_lossy()}),
                    &format!("Now edit {}", config.home.show(&file)),
                )?;
            }
            Action::Add { source, skill, project, force } => {
                return self.add(&config, source, skill, &root(&config, *project), *force);
            }
            Action::Remove { name } => {
                let kept = skills::install::remove(named(name)?, &config.home.root)?;
                self.report(
                    &json!({"name": name, "kept": kept.to_string_lossy()}),
                    &format!("Removed. Its files are in {}", config.home.show(&kept)),
                )?;
            }
            Action::Check { skill: Some(folder) } if all.named(folder).is_none() && Path::new(folder).is_dir() => {
                let parcel = SkillPackage::fetch(folder, config.settings.text.decoder)?;
                let none = parcel.skills.is_empty().then(|| format!("{folder} holds no usable SKILL.md"));
                return self.check(&config, parcel.skills.iter(), parcel.faults.iter().cloned().chain(none).collect());
            }
            Action::Check { skill: Some(name) } => {
                return self.check(&config, [&**named(name)?].into_iter(), Vec::new());
            }
            Action::Check { skill: None } => {
                let whole: Vec<&Skill> = all.all().map(|skill| &**skill).collect();
                return self.check(&config, whole.into_iter(), all.faults().cloned().collect());
            }
        }
        Ok(0)
    }

    fn report(&self, record: &Value, text: &str) -> std::io::Result<()> {
        if self.json { console::json(record) } else { console::line(text) }
    }

    fn check<'a>(
        &self,
        config: &Config,
        skills: impl Iterator<Item = &'a Skill>,
        mut findings: Vec<String>,
    ) -> anyhow::Result<u8> {
        findings.extend(skills.flat_map(|skill| scan_findings(skill, config)));
        self.report(
            &json!({"findings": findings}),
            &if findings.is_empty() { "Nothing found.".to_owned() } else { findings.join("\n") },
        )?;
        Ok(u8::from(!findings.is_empty()))
    }

    fn add(&self, config: &Config, source: &str, only: &[String], root: &Path, force: bool) -> anyhow::Result<u8> {
        let parcel = SkillPackage::fetch(source, config.settings.text.decoder)?;
        for fault in &parcel.faults {
            console::warn(fault);
        }
        let names: Vec<&str> = parcel.skills.iter().map(|skill| skill.name.as_str()).collect();
        if names.is_empty() {
            return Err(refusal(format!("{source} holds no usable SKILL.md within four levels.")));
        }
        if let Some(unknown) = only.iter().find(|name| !names.contains(&name.as_str())) {
            return Err(refusal(format!("{source} has no skill \"{unknown}\". It has: {}.", names.join(", "))));
        }
        let chosen: Vec<&Skill> =
            parcel.skills.iter().filter(|skill| only.is_empty() || only.contains(&skill.name)).collect();
        let warnings = chosen.iter().flat_map(|skill| {
            let taken = root
                .join(&skill.name)
                .symlink_metadata()
                .is_ok()
                .then(|| format!("{} is installed already", skill.name));
            scan_findings(skill, config).into_iter().chain(taken).chain(skill.claim())
        });
        let warnings: Vec<String> = warnings.collect();
        for warning in &warnings {
            console::warn(warning);
        }
        if !warnings.is_empty() && !force {
            anyhow::bail!("nothing was added. Look at the above, and pass --force to accept it.");
        }
        let mut added = Vec::new();
        for skill in &chosen {
            let path = parcel.install(skill, root).with_context(|| format!("cannot add {}", skill.name))?;
            added.push(
                json!({"name": skill.name, "path": path.to_string_lossy(), "commit": parcel.download.origin.commit}),
            );
        }
        let names = chosen.iter().map(|skill| skill.name.as_str()).collect::<Vec<_>>().join(", ");
        let pin =
            parcel.download.origin.commit.as_ref().map(|commit| format!(", at commit {commit}")).unwrap_or_default();
        self.report(&added.into(), &format!("Added {names} to {}{pin}.", config.home.show(root)))?;
        Ok(0)
    }
}

fn scan_findings(skill: &Skill, config: &Config) -> Vec<String> {
    let findings = skill.folder().map(|folder| scan::folder(folder, config.settings.text.decoder));
    findings.into_iter().flatten().map(|finding| format!("{}/{finding}", skill.name)).collect()
}

fn new(name: &str, root: &Path) -> anyhow::Result<PathBuf> {
    if !is_name(name) {
        return Err(refusal(format!("\"{name}\" is not a name of up to 64 letters, digits, \"-\" and \"_\".")));
    }
    let file = root.join(name).join("SKILL.md");
    if root.join(name).exists() {
        return Err(refusal(format!(
            "{} exists already. Edit that, or choose another name.",
            root.join(name).display()
        )));
    }
    let text = format!(
        "---\nname: {}\ndescription: What this does, and when to use it.\n---\n\nThe steps to follow. $ARGUMENTS\n",
        json!(name)
    );
    crate::system::fs::replace_private(&file, text.as_bytes())
        .with_context(|| format!("cannot write {}", file.display()))?;
    Ok(file)
}
