//! `/memory`, which adds, removes and searches the notes that the agent remembers.

use anyhow::anyhow;

use super::Effect;
use crate::agent::Agent;
use crate::agent::memory::{Memory, MemoryFile, Reach, Target, listing};
use crate::conversation::first_word;

/// `add TEXT`, `user TEXT`, `remove TEXT`, or words to search for.
pub fn memory(agent: &mut Agent, line: &str) -> anyhow::Result<Effect> {
    let memory = Memory::new(agent.config());
    let words = agent.config().words();
    let add = |target, text| {
        let memory_file = MemoryFile::new(target, Reach::Project);
        let file = agent.config().home.show(&memory.path(memory_file));
        memory.add(memory_file, text, None).map(|addition| addition.describe(&file, words))
    };
    let nothing = if line.is_empty() { words.get("memory.empty") } else { words.get("memory.none") };
    let reply = match first_word(line) {
        ("add", text) => add(Target::Memory, text),
        ("user", text) if !text.is_empty() => add(Target::User, text),
        ("remove", text) => {
            memory.replace((None, None), text, None).map(|note| words.fill("memory.removed", &[&note.text]))
        }
        _ => memory.notes(line).map(|notes| if notes.is_empty() { nothing.to_owned() } else { listing(&notes) }),
    };
    reply.map(Effect::text).map_err(|why| anyhow!(why))
}
