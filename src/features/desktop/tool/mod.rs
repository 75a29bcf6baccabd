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
use action::{Action, Direction, Kind, seen_size};

/// For programs to draw what an action has changed.
const SETTLING: Duration = Duration::from_millis(400);
const JPEG_QUALITY: u8 = 85;

pub struct Computer {
    /// Or why there is none to use.
    screen: Result<Screen, String>,
    /// The terminal that kongming runs in, if it is on that screen.
    own_window: Option<u32>,
    last: Mutex<Option<Glance>>,
}

#[derive(Clone, Copy, PartialEq)]
struct Glance {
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
        let (action, screen) = (parse_arguments::<Action>(arguments)?, self.screen.clone()?);
        let working = async {
            if action.action != Kind::Screenshot {
                self.act(&action, &screen).await?;
                tokio::time::sleep(SETTLING).await;
            }
            self.look(screen, action.action == Kind::Screenshot).await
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
        let asked = screen.clone();
        let size = blocking(move || asked.size()).await?;
        if self.last.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|last| last.size != size) {
            return Err("the screen's size has changed; take a screenshot first".to_owned());
        }
        let (mouse, keyboard) = (action.mouse(size)?, action.keyboard()?);
        if !mouse.is_empty() {
            screen.act(&mouse, "").await?;
        }
        for words in keyboard {
            // Keys there would speak, and answer questions, in the person's name.
            let (asked, own) = (screen.clone(), self.own_window);
            if blocking(move || Ok(own.is_some_and(|window| asked.has_focus(window)))).await? {
                return Err("the keys would go to kongming's own terminal; give the x and y of another window".into());
            }
            screen.act(&words, &action.text.replace("\r\n", "\n")).await?;
        }
        Ok(())
    }

    async fn look(&self, screen: Screen, is_asked_for: bool) -> Result<ToolOutput, String> {
        let (glance, jpeg) = blocking(move || photograph(&screen)).await?;
        let before = self.last.lock().unwrap_or_else(PoisonError::into_inner).replace(glance);
        if !is_asked_for && before == Some(glance) {
            return Ok("Done. The screen looks as before.".to_owned().into());
        }
        let (width, height) = seen_size(glance.size);
        let data = base64::engine::general_purpose::STANDARD.encode(jpeg);
        Ok(ToolOutput {
            text: format!("{}The screenshot is {width}x{height}.", if is_asked_for { "" } else { "Done. " }),
            images: vec![Part::Image { media_type: "image/jpeg".to_owned(), data }],
            ..ToolOutput::default()
        })
    }
}

fn photograph(screen: &Screen) -> Result<(Glance, Vec<u8>), String> {
    let (mut picture, mut hasher, mut jpeg) = (screen.picture()?, DefaultHasher::new(), Vec::new());
    picture.as_raw().hash(&mut hasher);
    let glance = Glance { size: picture.dimensions(), digest: hasher.finish() };
    let (width, height) = seen_size(glance.size);
    if (width, height) != glance.size {
        picture = image::imageops::thumbnail(&picture, width, height);
    }
    JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode_image(&picture).map_err(|error| error.to_string())?;
    Ok((glance, jpeg))
}
