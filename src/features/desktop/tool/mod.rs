//! `computer`: sees the desktop, and uses its mouse and keyboard.

mod action;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use image::codecs::jpeg::JpegEncoder;
use serde_json::Value;

use crate::kernel::{
    Access, Capabilities, Intent, Param, Part, Tool, ToolContext, ToolKind, ToolOutput, ToolSpec, ToolTraits,
    parse_arguments,
};
use crate::system::fs::blocking;
use crate::system::process::Screen;
use action::{Action, Direction, Kind, screenshot_size};

/// How long programs get to redraw after an action.
const REDRAW_DELAY: Duration = Duration::from_millis(400);
const JPEG_QUALITY: u8 = 85;

pub struct Computer {
    /// The screen, or the reason why there is none to use.
    screen: Result<Screen, String>,
    /// The terminal that kongming runs in, if it is on that screen.
    own_window: Option<u32>,
    last: Mutex<Option<Fingerprint>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Fingerprint {
    size: (u32, u32),
    digest: u64,
}

#[async_trait]
impl Tool for Computer {
    fn spec(&self) -> ToolSpec {
        ToolSpec::new(
            Self::NAME,
            "See and use the desktop, starting with a screenshot. Each action returns the screen as it then is.",
            [
                Param::choice("action", Kind::WORDS).required(),
                Param::number("x").about("In the screenshot's pixels. With type or key, it clicks there first"),
                Param::number("y"),
                Param::number("to_x").about("Where a drag ends"),
                Param::number("to_y"),
                Param::string("text").about("To type, or keys such as ctrl+s or Tab Return"),
                Param::choice("direction", Direction::WORDS),
                Param::integer("amount").about("Notches to scroll"),
            ],
        )
    }

    fn traits(&self) -> ToolTraits {
        ToolTraits::new(ToolKind::Other, Capabilities::DESKTOP).unlisted()
    }

    fn intent(&self, arguments: &Value) -> Result<Intent, String> {
        let action: Action = parse_arguments(arguments)?;
        self.screen.as_ref().map_err(|why| format!("There is no desktop to use: {why}."))?;
        let typed = if action.action == Kind::Type { action.text.clone() } else { String::new() };
        let access = if action.action == Kind::Screenshot { Access::Screen } else { Access::Desktop(typed) };
        Ok(Intent { access, summary: action.summary() })
    }

    async fn run(&self, arguments: &Value, context: &ToolContext) -> Result<ToolOutput, String> {
        let action = parse_arguments::<Action>(arguments)?;
        let screen = self.screen.clone()?;
        let working = async {
            if action.action != Kind::Screenshot {
                self.act(&action, &screen).await?;
                tokio::time::sleep(REDRAW_DELAY).await;
            }
            self.screenshot(screen, action.action == Kind::Screenshot).await
        };
        let done = context.cancel.run_until_cancelled(working).await.ok_or("The user interrupted it.")?;
        done.map_err(|why| format!("Cannot {}: {why}.", action.action))
    }
}

impl Computer {
    pub const NAME: &str = "computer";

    pub fn new(screen: Result<Screen, String>, own_window: Option<u32>) -> Self {
        Self { screen, own_window, last: Mutex::default() }
    }

    async fn act(&self, action: &Action, screen: &Screen) -> Result<(), String> {
        let queried = screen.clone();
        let size = blocking(move || queried.size()).await?;
        if self.last.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|last| last.size != size) {
            return Err("the screen's size has changed; take a screenshot first".to_owned());
        }
        let mouse = action.mouse(size)?;
        let keyboard = action.keyboard()?;
        if !mouse.is_empty() {
            screen.act(&mouse, "").await?;
        }
        for words in keyboard {
            // Keys sent to kongming's own terminal could write messages and answer questions in the user's name.
            let queried = screen.clone();
            let own = self.own_window;
            if blocking(move || Ok(own.is_some_and(|window| queried.has_focus(window)))).await? {
                return Err("the keys would go to kongming's own terminal; give the x and y of another window".into());
            }
            screen.act(&words, &action.text.replace("\r\n", "\n")).await?;
        }
        Ok(())
    }

    async fn screenshot(&self, screen: Screen, is_asked_for: bool) -> Result<ToolOutput, String> {
        let (fingerprint, jpeg) = blocking(move || capture(&screen)).await?;
        let before = self.last.lock().unwrap_or_else(PoisonError::into_inner).replace(fingerprint);
        if !is_asked_for && before == Some(fingerprint) {
            return Ok("Done. The screen looks as before.".to_owned().into());
        }
        let (width, height) = screenshot_size(fingerprint.size);
        let data = base64::engine::general_purpose::STANDARD.encode(jpeg);
        Ok(ToolOutput {
            text: format!("{}The screenshot is {width}x{height}.", if is_asked_for { "" } else { "Done. " }),
            images: vec![Part::Image { media_type: "image/jpeg".to_owned(), data }],
            ..ToolOutput::default()
        })
    }
}

fn capture(screen: &Screen) -> Result<(Fingerprint, Vec<u8>), String> {
    let mut picture = screen.picture()?;
    let mut hasher = DefaultHasher::new();
    let mut jpeg = Vec::new();
    picture.as_raw().hash(&mut hasher);
    let fingerprint = Fingerprint { size: picture.dimensions(), digest: hasher.finish() };
    let (width, height) = screenshot_size(fingerprint.size);
    if (width, height) != fingerprint.size {
        picture = image::imageops::thumbnail(&picture, width, height);
    }
    JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode_image(&picture).map_err(|error| error.to_string())?;
    Ok((fingerprint, jpeg))
}
