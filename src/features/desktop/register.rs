//! All that this feature adds to kongming.

use linkme::distributed_slice;

use super::tool::Computer;
use crate::agent::extension::{EXTENSIONS, Extension, ExtensionEntry, ToolEntry, ToolSetup};
use crate::config::Config;
use crate::system::process::Screen;

#[distributed_slice(EXTENSIONS)]
static EXTENSION: ExtensionEntry = ExtensionEntry { name: "desktop", create: || Box::new(Desktop) };

struct Desktop;

impl Extension for Desktop {
    fn tools(&self, setup: &ToolSetup<'_>) -> Vec<ToolEntry> {
        let config = setup.config;
        let settings = &config.settings.tool.computer;
        let is_own_display =
            settings.display.as_deref().is_none_or(|display| Some(display) == config.env.get("DISPLAY"));
        let own_window = config.env.get("WINDOWID").and_then(|id| id.parse().ok()).filter(|_| is_own_display);
        let screen = if settings.enabled { screen(config) } else { Err(String::new()) };
        vec![ToolEntry::new(settings.enabled, Computer::new(screen, own_window))]
    }
}

fn screen(config: &Config) -> Result<Screen, String> {
    if config.model().is_ok_and(|model| !model.preset.quirks.images) {
        return Err("this model cannot see images. The user can choose another with /model".to_owned());
    }
    let advice = "The user can start an X server, such as Xvfb or Xephyr, and name it in tool.computer.display";
    let display = match (&config.settings.tool.computer.display, config.env.get("DISPLAY")) {
        (Some(display), _) => display,
        (None, _) if config.env.get("WAYLAND_DISPLAY").is_some() => return Err(format!("this is Wayland. {advice}")),
        (None, Some(display)) => display,
        (None, None) => return Err(format!("it needs X11, and DISPLAY is not set. {advice}")),
    };
    Ok(Screen { display: display.to_owned(), hidden: config.key_variables() })
}
