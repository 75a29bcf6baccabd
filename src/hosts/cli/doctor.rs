//! `kongming doctor`: what is wrong, and how to fix each thing. It changes nothing.

use std::path::{Path, PathBuf};

use clap::Args;
use futures_util::future::join_all;
use serde::Serialize;
use serde_json::{Value, json};

use super::permissions::saved_rules;
use super::survey::{Report, survey};
use crate::agent::providers::Endpoint;
use crate::config::flags::LocationFlags;
use crate::config::{Config, Preset, Source};
use crate::system::console;
use crate::system::net::root_cause;
use crate::system::platform::{self, Dialect};
use crate::system::process::Sandbox;
use crate::system::text::{choices, headline, nearest, sanitize};

/// Values that the Python kongming-agent ships and that are worse than our defaults.
const PYTHON_VALUES: [(&str, f64, &str); 4] = [
    ("retry.max_retries", 3.0, "gives up after seven seconds of errors"),
    ("tool.shell.timeout_seconds", 30.0, "ends most builds and test runs early"),
    ("tool.shell.max_stream_bytes", 8000.0, "cuts most compiler and test output"),
    ("stream.read_timeout", 120.0, "also applies to local models, which can take longer to read a prompt"),
];
const PYTHON_MAX_TOKENS: u64 = 4096;
/// The files in the home that users write, each with the stems that they give it by mistake.
const HOME_FILES: [(&str, &[&str]); 4] = [
    ("setting.yaml", &["setting", "settings", "config"]),
    ("model-providers.yaml", &["model-providers", "model-provider", "providers", "models"]),
    ("mcp.json", &["mcp", "mcp-servers", "mcp-config"]),
    (".env", &["env"]),
];

choices!(Level { Ok = "ok", Warning = "warning", Fault = "fault" });

#[derive(Args)]
pub struct Doctor {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: LocationFlags,
}

#[derive(Serialize)]
struct Finding {
    topic: &'static str,
    level: Level,
    /// What was found and, unless all is well, the fix.
    message: String,
}

fn finding(topic: &'static str, level: Level, message: impl Into<String>) -> Finding {
    Finding { topic, level, message: message.into() }
}

impl Doctor {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let findings = match Config::load(&self.place.overrides()) {
            Ok(config) => [
                settings(&config),
                home(&config),
                machine(&config),
                models(&config).await,
                cluster(&config).await,
                other_agents(&config),
            ]
            .into_iter()
            .flatten()
            .collect(),
            Err(error) => vec![finding("settings", Level::Fault, error.0)],
        };
        let is_healthy = findings.iter().all(|finding| finding.level != Level::Fault);
        if self.json {
            console::json(&json!({"ok": is_healthy, "checks": findings}))?;
        } else {
            for Finding { topic, level, message } in &findings {
                console::line(&format!("{level:<8} {topic:<9} {message}"))?;
            }
        }
        Ok(u8::from(!is_healthy))
    }
}

fn other_agents(config: &Config) -> Vec<Finding> {
    const TOPIC: &str = "foreign";
    let describe = |(file, Report { uses, unused }): (PathBuf, Report)| {
        let mut message = config.home.show(&file);
        if !uses.is_empty() {
            message += &format!(": {}", uses.join(", "));
        }
        if !unused.is_empty() {
            message += &format!(". No effect here: {}", unused.join("; "));
        }
        finding(
            TOPIC,
            if unused.is_empty() { Level::Ok } else { Level::Warning },
            sanitize(&config.redactor().redact(message)),
        )
    };
    match survey(config) {
        Ok(files) => files.into_iter().map(describe).collect(),
        Err(error) => vec![finding(TOPIC, Level::Fault, error.0)],
    }
}

async fn cluster(config: &Config) -> Vec<Finding> {
    let Some((address, cluster)) = config.settings.workers().zip(crate::agent::cluster::cluster(config)) else {
        return Vec::new();
    };
    vec![match (cluster.reach(config).await, cluster.find_worker(config).await) {
        (Err(why), _) => finding("cluster", Level::Fault, why.to_string()),
        (_, Err(why)) => finding("cluster", Level::Warning, why.to_string()),
        _ => finding("cluster", Level::Ok, format!("a worker answers at {}", address.place())),
    }]
}

fn settings(config: &Config) -> Vec<Finding> {
    let mut warnings = match crate::agent::check_tool_names(config, &saved_rules(config, None)) {
        Ok(unmatched_rules) => [config.warnings.clone(), unmatched_rules, misnamed(config)].concat(),
        Err(error) => return vec![finding("settings", Level::Fault, error.0)],
    };
    for (key, value, harm) in PYTHON_VALUES {
        let source = config.layers.source(key);
        if matches!(source, Source::File(_))
            && config.layers.get(key).ok().as_ref().and_then(Value::as_f64) == Some(value)
        {
            warnings.push(format!(
                "{}: {key} is {value}, which {harm}. Fix: kongming config set {key} \"\"",
                source.describe(key)
            ));
        }
    }
    if !config.settings.compactor.enabled {
        warnings.push("compactor.enabled is false, so a long session ends when the window is full. Fix: kongming config set compactor.enabled true".to_owned());
    }
    let low_limit_presets =
        config.catalog.presets().iter().filter(|preset| {
            !preset.is_loopback() && preset.max_tokens.is_some_and(|limit| limit <= PYTHON_MAX_TOKENS)
        });
    let low_limit_presets: Vec<&str> = low_limit_presets.map(|preset| preset.id.as_str()).collect();
    if !low_limit_presets.is_empty() {
        let fix = "raise request_defaults.max_tokens in model-providers.yaml, or remove those providers from it to get the built-in ones";
        warnings.push(format!(
            "{} may write only {PYTHON_MAX_TOKENS} tokens, too few for reasoning or a whole file. Fix: {fix}.",
            low_limit_presets.join(", ")
        ));
    }
    if warnings.is_empty() {
        return vec![finding("settings", Level::Ok, config.words().get("doctor.valid"))];
    }
    warnings.into_iter().map(|warning| finding("settings", Level::Warning, warning)).collect()
}

/// Warns of files in the home that look meant for kongming, but are not read.
fn misnamed(config: &Config) -> Vec<String> {
    let home = &config.home;
    // Files are compared by inode and not by name, since a disk may ignore letter case, and one file may link to
    // another.
    let identity = |path: &Path| {
        let status = platform::status(path, &path.metadata().ok().filter(|file| file.is_file())?);
        Some((status.device, status.inode))
    };
    let catalog = config.env.get("KONGMING_MODEL_PROVIDER_CATALOG").map(|path| home.expand(path.as_ref()));
    let usual = HOME_FILES.iter().map(|(name, _)| home.root.join(name));
    let read = usual.chain(catalog).chain([config.env.file.clone()]).chain(config.layers.files().map(Path::to_owned));
    let read: Vec<_> = read.filter_map(|file| identity(&file)).collect();
    let warning = |file: &Path| {
        identity(file).filter(|file| !read.contains(file))?;
        let name = file.file_name()?.to_str()?.to_lowercase().replace('_', "-");
        let mut parts = name.trim_start_matches('.').split('.');
        let stem = parts.next()?;
        let (right, _) = HOME_FILES.iter().find(|(_, stems)| stems.contains(&stem))?;
        let fix = if home.root.join(right).exists() { "move what it holds into" } else { "rename it to" };
        let is_data = parts.all(|ending| ["yaml", "yml", "json", "jsonc", "toml", "txt"].contains(&ending));
        is_data.then(|| format!("{} is not read. Fix: {fix} {right}", home.show(file)))
    };
    let entries = home.root.read_dir().into_iter().flatten().flatten();
    let mut warnings: Vec<String> = entries.filter_map(|entry| warning(&entry.path())).collect();
    warnings.sort();
    warnings
}

fn home(config: &Config) -> Vec<Finding> {
    let root = &config.home.root;
    let nearest = root.ancestors().find(|folder| folder.exists()).unwrap_or(root);
    let mut findings =
        vec![match tempfile::tempfile_in(nearest).and_then(|mut file| std::io::Write::write_all(&mut file, b"?")) {
            Ok(()) => finding("home", Level::Ok, config.words().fill("doctor.writable", &[&config.home.show(root)])),
            Err(error) => finding(
                "home",
                Level::Fault,
                format!(
                    "cannot write in {}: {error}. Fix: free space or grant access, or set KONGMING_HOME.",
                    nearest.display()
                ),
            ),
        }];
    if platform::is_readable_by_others(&config.env.file) {
        let shown = config.home.show(&config.env.file);
        findings.push(finding(
            "home",
            Level::Warning,
            format!("other users can read {shown}, which holds keys. Fix: chmod 600 {shown}"),
        ));
    }
    if let Err(error) = crate::agent::sessions::Store::new(&config.settings.session).ids() {
        findings.push(finding("sessions", Level::Fault, error.to_string()));
    }
    findings
}

/// Finds what this machine lacks.
fn machine(config: &Config) -> Vec<Finding> {
    let words = config.words();
    let warning = |topic, message: &str| finding(topic, Level::Warning, message);
    let sandbox = match (Sandbox::is_available(), Sandbox::can_hide_in_writable_folders()) {
        (true, true) => finding("sandbox", Level::Ok, words.fill("doctor.sandbox", &[&config.settings.sandbox.mode])),
        (true, false) => finding("sandbox", Level::Ok, words.get("doctor.sandbox_partly")),
        (false, _) if platform::IS_WINDOWS => warning("sandbox", words.get("doctor.no_sandbox_windows")),
        (false, _) => warning("sandbox", words.get("doctor.no_sandbox")),
    };
    let shell = match platform::dialect() {
        Dialect::Bash if platform::lacks_bash() => warning("shell", words.get("doctor.no_bash")),
        Dialect::Bash => finding("shell", Level::Ok, words.fill("doctor.shell", &[&"bash"])),
        other => warning("shell", &words.fill("doctor.no_git_bash", &[&other.name()])),
    };
    let git = which::which("git").err().map(|_| warning("git", words.get("doctor.no_git")));
    let certificates = reqwest::Client::builder().no_proxy().build().err();
    let certificates =
        certificates.map(|it| warning("https", &words.fill("doctor.no_certificates", &[&root_cause(&it)])));
    let time_zones = jiff::tz::db().is_definitively_empty().then(|| warning("time", words.get("doctor.no_time_zones")));
    [Some(sandbox), Some(shell), git, certificates, time_zones].into_iter().flatten().collect()
}

/// Probes the selected preset, and one preset of every other provider whose key is set.
async fn models(config: &Config) -> Vec<Finding> {
    let selected = config.model();
    let selected_provider = selected.as_ref().map(|model| model.preset.provider_id.clone()).unwrap_or_default();
    let others = config.catalog.presets().iter().filter(|preset| {
        preset.is_default && preset.provider_id != selected_provider && preset.key(&config.env).is_some()
    });
    let others = others.map(|preset| (config.model_named(&preset.id, None), Level::Warning));
    let probes = [(selected, Level::Fault)].into_iter().chain(others).map(|(model, failure_level)| async move {
        let model = match model {
            Ok(model) => model,
            Err(error) => return finding("model", failure_level, error.0),
        };
        let key = model
            .preset
            .key(&config.env)
            .map(|(name, _)| config.words().fill("doctor.with_key", &[&name]))
            .unwrap_or_default();
        let reached = config.words().fill("doctor.reachable", &[&model.preset.id, &model.preset.address(), &key]);
        let test = format!("kongming run --smoke --model-preset {}", model.preset.id);
        let preset = model.preset.clone();
        match Endpoint::new(model, config.redactor()).probe().await {
            Ok(Ok(listed)) => match unlisted(config, &preset, &listed) {
                Some(missing) => finding("model", Level::Warning, format!("{reached}, but {missing}")),
                None => finding("model", Level::Ok, reached),
            },
            Ok(Err(status)) => finding(
                "model",
                Level::Warning,
                format!("{reached}, but its list of models gives HTTP {status}. To be sure of it: {test}"),
            ),
            Err(error) => finding("model", failure_level, error.message),
        }
    });
    join_all(probes).await
}

/// Names the presets at this address whose model the server does not list, with the fix.
fn unlisted(config: &Config, probed: &Preset, listed: &[String]) -> Option<String> {
    // A local server of one model answers to any name, and an empty list tells nothing.
    if listed.len() <= usize::from(probed.is_on_local_network()) {
        return None;
    }
    // Gemini lists `models/NAME`, Ollama `NAME:latest`, and Anthropic may list `NAME-20261001`.
    let lists = |model: &str| {
        let is_version = |rest: &str| rest.strip_prefix("-20").is_some_and(|date| date.len() == 6);
        let mut rests = listed.iter().filter_map(|name| name.trim_start_matches("models/").strip_prefix(model));
        model == "auto" || rests.any(|rest| rest.is_empty() || rest == ":latest" || is_version(rest))
    };
    let is_sibling = |other: &&Preset| {
        other.id != probed.id && other.provider_id == probed.provider_id && other.base_url == probed.base_url
    };
    let presets = [probed].into_iter().chain(config.catalog.presets().iter().filter(is_sibling));
    let missing: Vec<&Preset> = presets.filter(|preset| !lists(&preset.model)).collect();
    let first = missing.first()?;
    let near = nearest(&first.model, listed.iter().map(String::as_str)).unwrap_or("MODEL");
    let named: Vec<String> = missing.iter().map(|preset| format!("{} (preset {})", preset.model, preset.id)).collect();
    Some(format!(
        "it does not list {}. It lists {}. Fix: choose one with --model-preset {}:{near}, or name it in model-providers.yaml.",
        named.join(", "),
        headline(&listed.join(", "), 300),
        first.id.split(':').next().unwrap_or_default(),
    ))
}
