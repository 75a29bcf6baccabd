//! Makes the key events of a Windows console like those of a Unix terminal, which reports only what is typed.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

#[derive(Default)]
pub struct Presses {
    /// The characters outside ASCII whose keys are down.
    held: Vec<char>,
}

impl Presses {
    pub fn of(&mut self, events: Vec<Event>) -> Vec<Event> {
        let typed = |event| if let Event::Key(key) = event { self.press(key).map(Event::Key) } else { Some(event) };
        events.into_iter().filter_map(typed).collect()
    }

    fn press(&mut self, key: KeyEvent) -> Option<KeyEvent> {
        let is_release = key.kind == KeyEventKind::Release;
        let KeyCode::Char(character) = key.code else { return (!is_release).then_some(key) };
        let typed = KeyEvent::new(key.code, KeyModifiers::NONE);
        if !character.is_ascii() {
            let was_held = self.held.extract_if(.., |held| *held == character).count() > 0;
            // The old console pastes a character that no key has as an Alt code, which arrives as a release alone.
            if is_release {
                return (!was_held).then_some(typed);
            }
            self.held.truncate(MAX_HELD);
            self.held.insert(0, character);
        }
        // AltGr, with which many keyboards type `@` and `{`, arrives as Ctrl and Alt.
        let has_alt_gr = key.modifiers.contains(KeyModifiers::CONTROL | KeyModifiers::ALT);
        (!is_release).then_some(if has_alt_gr && !character.is_ascii_alphanumeric() { typed } else { key })
    }
}

/// A Unix terminal reports no release, so the list needs a limit.
const MAX_HELD: usize = 16;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_character_is_typed_once() {
        let down = |c, modifiers| Event::Key(KeyEvent::new(KeyCode::Char(c), modifiers));
        let up = |code| Event::Key(KeyEvent::new_with_kind(code, KeyModifiers::NONE, KeyEventKind::Release));
        let (none, alt_gr) = (KeyModifiers::NONE, KeyModifiers::CONTROL | KeyModifiers::ALT);
        let mut presses = Presses::default();
        let first = vec![up(KeyCode::Enter), down('a', none), up(KeyCode::Char('a')), down('你', none)];
        assert_eq!(presses.of(first), [down('a', none), down('你', none)]);
        let second = vec![up(KeyCode::Char('你')), up(KeyCode::Char('好')), down('@', alt_gr)];
        assert_eq!(presses.of(second), [down('好', none), down('@', none)]);
    }
}
