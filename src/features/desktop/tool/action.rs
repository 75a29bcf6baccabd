//! Translates an action that the model asks for into xdotool's arguments, in the screen's real pixels.

use serde::Deserialize;

use crate::system::text::choices;

/// The longest sides of a screenshot. Providers scale a larger image down, and the model's coordinates would then be
/// wrong.
const MAX_SCREENSHOT_SIDES: (f64, f64) = (1280.0, 768.0);
const MAX_CHARS: usize = 2000;
const MAX_KEYS: usize = 20;
const MAX_NOTCHES: u32 = 50;
/// The key names that models write, each with its name in X11.
const KEY_NAMES: [(&str, &str); 21] = [
    ("enter", "Return"),
    ("return", "Return"),
    ("esc", "Escape"),
    ("escape", "Escape"),
    ("tab", "Tab"),
    ("space", "space"),
    ("backspace", "BackSpace"),
    ("delete", "Delete"),
    ("del", "Delete"),
    ("insert", "Insert"),
    ("home", "Home"),
    ("end", "End"),
    ("pageup", "Prior"),
    ("pagedown", "Next"),
    ("up", "Up"),
    ("down", "Down"),
    ("left", "Left"),
    ("right", "Right"),
    ("control", "ctrl"),
    ("cmd", "super"),
    ("win", "super"),
];

choices!(Kind {
    Screenshot = "screenshot",
    Click = "click" | "left_click",
    DoubleClick = "double_click",
    RightClick = "right_click",
    Move = "move" | "mouse_move",
    Drag = "drag",
    Type = "type",
    Key = "key",
    Scroll = "scroll",
});
choices!(Direction { Up = "up", Down = "down", Left = "left", Right = "right" });

#[derive(Deserialize)]
pub struct Action {
    pub action: Kind,
    x: Option<f64>,
    y: Option<f64>,
    to_x: Option<f64>,
    to_y: Option<f64>,
    #[serde(default)]
    pub text: String,
    direction: Option<Direction>,
    amount: Option<u32>,
}

/// The size at which the model sees a screen.
pub fn screenshot_size((width, height): (u32, u32)) -> (u32, u32) {
    let long = f64::from(width.max(height));
    let short = f64::from(width.min(height));
    let scale = (MAX_SCREENSHOT_SIDES.0 / long).min(MAX_SCREENSHOT_SIDES.1 / short).min(1.0);
    let scaled = |side: u32| (f64::from(side) * scale).round().max(1.0) as u32;
    (scaled(width), scaled(height))
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

impl Action {
    pub fn summary(&self) -> String {
        let at = |word: &str, x: Option<f64>, y: Option<f64>| x.zip(y).map(|(x, y)| format!("{word} {x},{y}"));
        let direction = self.direction.map(|direction| direction.to_string());
        let text = (!self.text.is_empty()).then(|| format!("{:?}", self.text));
        let parts =
            [Some(self.action.to_string()), direction, at("at", self.x, self.y), at("to", self.to_x, self.to_y), text];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// The xdotool arguments for the mouse. Before typing, the mouse clicks where the keys should go.
    pub fn mouse(&self, screen: (u32, u32)) -> Result<Vec<String>, String> {
        let seen = screenshot_size(screen);
        let move_to = |x: Option<f64>, y: Option<f64>, names: &str| {
            let (x, y) = x.zip(y).ok_or_else(|| format!("{} needs {names}", self.action))?;
            if !(0.0..f64::from(seen.0)).contains(&x) || !(0.0..f64::from(seen.1)).contains(&y) {
                return Err(format!("{x},{y} is outside the screenshot, which is {}x{}", seen.0, seen.1));
            }
            let real = |at: f64, seen: u32, real: u32| ((at.floor() + 0.5) * f64::from(real) / f64::from(seen)) as u32;
            Ok(format!("mousemove {} {}", real(x, seen.0, screen.0), real(y, seen.1, screen.1)))
        };
        let move_to_start = || move_to(self.x, self.y, "x and y");
        let has_no_position = self.x.is_none() && self.y.is_none();
        Ok(words(&match self.action {
            Kind::Screenshot => String::new(),
            Kind::Type | Kind::Key if has_no_position => String::new(),
            Kind::Type | Kind::Key => format!("{} click 1 sleep 0.1", move_to_start()?),
            Kind::Click => format!("{} click 1", move_to_start()?),
            Kind::DoubleClick => format!("{} click --repeat 2 --delay 60 1", move_to_start()?),
            Kind::RightClick => format!("{} click 3", move_to_start()?),
            Kind::Move => move_to_start()?,
            Kind::Drag => {
                let to = move_to(self.to_x, self.to_y, "to_x and to_y")?;
                format!("{} mousedown 1 sleep 0.1 {to} sleep 0.1 mouseup 1", move_to_start()?)
            }
            Kind::Scroll => {
                // The wheel's buttons are 4 to 7.
                let button = 4 + self.direction.ok_or("scroll needs a direction")? as u8;
                let notches = self.amount.unwrap_or(3).clamp(1, MAX_NOTCHES);
                let start = if has_no_position { String::new() } else { move_to_start()? };
                format!("{start} click --repeat {notches} --delay 20 {button}")
            }
        }))
    }

    /// The arguments for each run of xdotool. xdotool reads any extra word as a command, so text goes to its stdin and
    /// each key gets its own run.
    pub fn keyboard(&self) -> Result<Vec<Vec<String>>, String> {
        match self.action {
            Kind::Type | Kind::Key if self.text.is_empty() => Err(format!("{} needs text", self.action)),
            Kind::Type if self.text.chars().count() > MAX_CHARS => {
                Err(format!("type up to {MAX_CHARS} characters at once"))
            }
            // A character that is on no key is first mapped to one, and programs need time to notice the new mapping.
            Kind::Type => {
                Ok(vec![words(&format!("type --delay {} --file -", if self.text.is_ascii() { 12 } else { 120 }))])
            }
            Kind::Key => match words(&self.text.replace(" + ", "+")) {
                chords if chords.len() > MAX_KEYS => Err(format!("press up to {MAX_KEYS} keys at once")),
                chords => Ok(chords.iter().map(|it| vec!["key".to_owned(), "--".to_owned(), chord(it)]).collect()),
            },
            _ => Ok(Vec::new()),
        }
    }
}

fn chord(written: &str) -> String {
    let written = written.strip_suffix('+').map_or(written.to_owned(), |start| format!("{start}plus"));
    let key = |name: &str| {
        let plain = name.to_lowercase().replace('_', "");
        let known = KEY_NAMES.iter().find(|(alias, _)| *alias == plain.trim_start_matches("arrow"));
        match (known, name.as_bytes()) {
            (Some((_, x11_name)), _) => (*x11_name).to_owned(),
            // X reads Ctrl+S as ctrl+shift+s.
            (_, [letter]) if letter.is_ascii_alphabetic() && written.contains('+') => plain,
            (_, [sign]) if sign.is_ascii_punctuation() => format!("0x{sign:x}"),
            (_, [b'f', b'0'..=b'9', ..]) => name.to_uppercase(),
            _ => name.to_owned(),
        }
    };
    written.split('+').map(key).collect::<Vec<_>>().join("+")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_read_as_models_write_them() {
        let written = ["ENTER", "Ctrl+S", "ctrl++", "ctrl+-", "ArrowUp", "Page_Down", "f5", "A", "cmd+Tab"];
        let expected = ["Return", "Ctrl+s", "ctrl+plus", "ctrl+0x2d", "Up", "Next", "F5", "A", "super+Tab"];
        assert_eq!(written.map(chord), expected);
    }

    #[test]
    fn a_screen_is_only_ever_scaled_down() {
        let screens = [(3840, 2160), (2560, 1600), (1080, 1920), (800, 600)];
        assert_eq!(screens.map(screenshot_size), [(1280, 720), (1229, 768), (720, 1280), (800, 600)]);
    }
}
