//! Finds the sections of the compiler's object file that hold a set of functions, and the constants that they use.

use std::collections::{BTreeSet, HashSet};

use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionIndex};

/// A larger constant fills pages of its own wherever it lies.
const MAX_CONSTANT_BYTES: u64 = 32 << 10;

/// Sections as a linker script names them. A name in quotes is matched exactly, which is much faster than a pattern.
#[derive(Default)]
pub struct Sections {
    pub code: BTreeSet<String>,
    pub constants: BTreeSet<String>,
}

pub fn find(mut functions: HashSet<&str>, object_file: &[u8]) -> Sections {
    let file = object::File::parse(object_file).unwrap();
    let quoted_name = |index| format!("\"{}\"", file.section_by_index(index).unwrap().name().unwrap());
    let defined = file.symbols().filter(|symbol| symbol.is_definition() && functions.remove(symbol.name().unwrap()));
    let mut pending: Vec<SectionIndex> = defined.filter_map(|symbol| symbol.section_index()).collect();

    let mut sections = Sections::default();
    sections.code.extend(pending.iter().copied().map(quoted_name));
    // The other functions come from C libraries, where each has a section that is named for it.
    sections.code.extend(functions.iter().map(|name| format!(".text*.{name}")));

    // A constant may refer to further ones, as a table of strings does.
    while let Some(index) = pending.pop() {
        for (_, relocation) in file.section_by_index(index).unwrap().relocations() {
            let RelocationTarget::Symbol(symbol) = relocation.target() else { continue };
            let Some(index) = file.symbol_by_index(symbol).unwrap().section_index() else { continue };
            let section = file.section_by_index(index).unwrap();
            let is_small_constant =
                section.name().unwrap().starts_with(".rodata.") && section.size() <= MAX_CONSTANT_BYTES;
            if is_small_constant && sections.constants.insert(quoted_name(index)) {
                pending.push(index);
            }
        }
    }
    sections
}
