//! `kongming slides`.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::agent::services;
use crate::config::flags::LocationFlags;
use crate::config::flags::ModelChoice;
use crate::config::{Config, ConfigError};
use crate::features::slides::{DeckBuilder, Look, MAX_MIB, Outline, OutlinePrompt, Theme, extract_outline, is_deck};
use crate::features::support::model_caller::ModelCaller;
use crate::features::support::office_file::is_replaceable;
use crate::kernel::Part;
use crate::system::console;
use crate::system::fs::{read_file, read_limited, replace, resolve};
use crate::system::progress::Progress;

/// How many times the model may correct an outline that cannot be made into a deck.
const MAX_REPAIRS: usize = 2;

#[derive(Args)]
pub struct Slides {
    /// A topic for the model to write about; or a Markdown outline, which needs no model; or - for one on stdin
    #[arg(required_unless_present = "from", value_name = "TOPIC|FILE")]
    subject: Vec<String>,
    /// Documents or text files for the model to draw on
    #[arg(long, num_args = 1.., value_name = "FILE")]
    from: Vec<PathBuf>,
    /// The deck; by default the outline's name with .pptx, or slides.pptx
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// paper, night or jade
    #[arg(long, conflicts_with = "template")]
    theme: Option<Theme>,
    /// A .pptx or .potx whose masters, colours and fonts the deck takes
    #[arg(long, value_name = "FILE")]
    template: Option<PathBuf>,
    /// Have the image model draw each picture that has a description and no file
    #[arg(long)]
    draw: bool,
    /// Replace an outline, or a deck that was saved by another program
    #[arg(long)]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelChoice,
    #[command(flatten)]
    place: LocationFlags,
}

struct UserPath {
    /// The path as the user gave it, for messages.
    shown: PathBuf,
    resolved: PathBuf,
}

impl UserPath {
    fn new(path: PathBuf, config: &Config) -> Self {
        let resolved = resolve(&path, &config.cwd, &config.home.user);
        Self { shown: path, resolved }
    }

    fn folder(&self) -> &Path {
        self.resolved.parent().unwrap_or(&self.resolved)
    }

    fn write(&self, bytes: &[u8]) -> anyhow::Result<()> {
        replace(&self.resolved, bytes).with_context(|| format!("cannot write {}", self.shown.display()))
    }
}

impl Slides {
    pub async fn execute(self) -> anyhow::Result<u8> {
        let config = self.model.load(&self.place)?;
        let given = self.given_outline(&config);
        let usage = |text: String| anyhow!(ConfigError(text));
        if given.is_some() && !self.from.is_empty() {
            bail!(usage(
                "an outline is used as it is. To have it rewritten, give a topic, and the outline after --from.".into()
            ));
        }
        let deck = UserPath::new(self.deck_name(given.as_ref(), &config), &config);
        ensure!(
            is_deck(&deck.shown),
            usage(format!("the name of the deck, {}, has to end in .pptx.", deck.shown.display()))
        );
        let is_free = is_replaceable(&deck.resolved) || (self.force && deck.resolved.is_file());
        let taken =
            |name: &Path, why| usage(format!("{} {why}. Name another deck with -o, or pass --force.", name.display()));
        ensure!(is_free, taken(&deck.shown, "holds work that may not be in an outline"));
        if self.draw {
            services::image_generator(&config, services::ledger_entry(&config, "slides"))?;
        }

        let is_topic = given.is_none();
        let source = given.unwrap_or_else(|| UserPath::new(deck.shown.with_extension("md"), &config));
        let mut builder = DeckBuilder::new(&config, source.folder());
        let template = self.template.as_ref().map(|path| Look::Template(resolve(path, &config.cwd, &config.home.user)));
        builder.look = template.or(self.theme.map(Look::Theme));
        let text = if is_topic {
            ensure!(
                self.force || !source.resolved.exists(),
                taken(&source.shown, "exists, and the new outline would replace it")
            );
            builder.check_look().map_err(|why| usage(format!("{why}.")))?;
            match self.draft(&config, &builder, &source).await? {
                Ok(text) => text,
                Err(code) => return Ok(code),
            }
        } else {
            let is_piped = source.shown == Path::new("-");
            let bytes =
                if is_piped { read_limited(std::io::stdin(), MAX_MIB) } else { read_file(&source.resolved, MAX_MIB) };
            let bytes = bytes
                .map_err(|error| usage(format!("cannot read the outline {}: {error}.", source.shown.display())))?;
            config.settings.text.decoder.decode(&bytes)
        };

        let failed = |why| anyhow!("no deck was made from {}: {why}.", source.shown.display());
        let outline = Outline::parse(&text).map_err(failed)?;
        if self.draw {
            draw(&config, builder.pictures_to_draw(&outline)).await?;
        }
        let built = builder.build(&outline, &CancellationToken::new()).map_err(failed)?;
        deck.write(&built.bytes)?;
        for warning in &built.warnings {
            console::warn(&format!("{warning}."));
        }
        if self.json {
            let [path, outline] = [&deck, &source].map(|file| file.resolved.to_string_lossy());
            let outline = (source.shown != Path::new("-")).then_some(outline);
            console::json(
                &json!({"path": path, "outline": outline, "slides": built.slides, "warnings": built.warnings}),
            )?;
        } else {
            if is_topic {
                let name = source.shown.to_string_lossy();
                let quoted = shlex::try_quote(&name).unwrap_or_default();
                console::note(&format!("To change the deck, edit {name} and run: kongming slides {quoted}"));
            }
            console::line(&deck.shown.to_string_lossy())?;
        }
        Ok(0)
    }

    /// The outline file that the subject names. A missing file with an outline's extension counts too, so that a
    /// mistyped name is not sent to a paid model as a topic.
    fn given_outline(&self, config: &Config) -> Option<UserPath> {
        let [word] = &self.subject[..] else { return None };
        let file = UserPath::new(word.into(), config);
        let is_markdown = file
            .shown
            .extension()
            .is_some_and(|it| ["md", "markdown", "txt"].iter().any(|known| it.eq_ignore_ascii_case(known)));
        (word == "-" || file.resolved.is_file() || (is_markdown && !word.contains(' '))).then_some(file)
    }

    fn deck_name(&self, outline: Option<&UserPath>, config: &Config) -> PathBuf {
        let beside_outline =
            outline.filter(|file| file.shown != Path::new("-")).map(|file| file.shown.with_extension("pptx"));
        let mut names = crate::system::fs::numbered("slides");
        let is_free =
            |name: &String| ["md", "pptx"].iter().all(|end| !config.cwd.join(format!("{name}.{end}")).exists());
        self.output
            .clone()
            .or(beside_outline)
            .or_else(|| names.find(is_free).map(|name| format!("{name}.pptx").into()))
            .unwrap_or_default()
    }

    /// Has the model write the outline, and saves each attempt. The inner error is the code to exit with.
    async fn draft(
        &self,
        config: &Config,
        builder: &DeckBuilder,
        file: &UserPath,
    ) -> anyhow::Result<Result<String, u8>> {
        let mut model_caller = ModelCaller::new(config, "writing the outline")?;
        let attacher = model_caller.agent.attacher();
        let cancel = CancellationToken::new();
        let mut sources = Vec::new();
        for path in &self.from {
            sources.extend(attacher.attach(path, &cancel)?.into_iter().map(|part| (path.display().to_string(), part)));
        }
        let prompt = OutlinePrompt { topic: self.subject.join(" "), sources, may_draw: self.draw };
        let (mut message, warnings) = prompt.message(config.model()?.preset.window() / 2);
        for warning in &warnings {
            model_caller.warn(warning);
        }
        let mut text = String::new();
        for _ in 0..=MAX_REPAIRS {
            text = match model_caller.ask(message).await? {
                Ok(outcome) => extract_outline(&outcome.text),
                Err(code) => return Ok(Err(code)),
            };
            file.write(text.as_bytes())?;
            let Err(why) = Outline::parse(&text).and_then(|outline| builder.check_pictures(&outline, self.draw)) else {
                break;
            };
            message = vec![Part::text(format!("That makes no deck: {why}. Reply with the whole outline, corrected."))];
        }
        Ok(Ok(text))
    }
}

/// Saves each picture as soon as it is drawn, so that no picture is paid for twice.
async fn draw(config: &Config, pictures: Vec<(String, PathBuf)>) -> anyhow::Result<()> {
    let image_generator = services::image_generator(config, services::ledger_entry(config, "slides"))?;
    let progress = Progress::new(pictures.len());
    for (description, path) in pictures {
        if !path.exists() {
            let failed = |why| anyhow!("cannot draw {}: {why}", path.display());
            let bytes = image_generator.draw(&description, &path).await.map_err(failed)?;
            replace(&path, &bytes).map_err(|error| failed(error.to_string()))?;
        }
        progress.step(None);
    }
    Ok(())
}
