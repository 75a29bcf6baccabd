//! The tools for what is not code, each with whether the settings switch it on.

use std::sync::Arc;

use super::{Base, services};
use crate::agent::tools::{Computer, GenerateImage, ToolEnvironment};
use crate::config::Config;
use crate::features::documents::index;
use crate::features::slides::MakeSlides;
use crate::kernel::Tool;
use crate::system::process::Screen;

pub(super) fn tools(base: &Arc<Base>, environment: &Arc<ToolEnvironment>) -> Vec<(bool, Arc<dyn Tool>)> {
    let (config, settings) = (&base.config, &base.config.settings);
    let illustrator = services::illustrator(config).map_err(|error| error.0);
    let is_own_display =
        settings.tool.computer.display.as_deref().is_none_or(|it| Some(it) == config.env.get("DISPLAY"));
    let own_window = config.env.get("WINDOWID").and_then(|id| id.parse().ok()).filter(|_| is_own_display);
    let screen = if settings.tool.computer.enabled { screen(config) } else { Err(String::new()) };
    let own: [(bool, Arc<dyn Tool>); 3] = [
        (settings.tool.file.enabled, Arc::new(MakeSlides(base.clone()))),
        (settings.image.preset_id.is_some(), Arc::new(GenerateImage { environment: environment.clone(), illustrator })),
        (settings.tool.computer.enabled, Arc::new(Computer::new(screen, own_window))),
    ];
    own.into_iter().chain(index::tools(config, services::embedder)).collect()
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
