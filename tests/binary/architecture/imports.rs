//! Which source file imports which. A name counts for the file that defines it, however often it is re-exported on the
//! way. Unit tests are left out.

use std::collections::{BTreeMap, BTreeSet};

use syn::visit::Visit;
use syn::{Item, UseTree, Visibility};

/// Cargo runs tests in the package's folder.
pub const SOURCE: &str = "src";

type Path = Vec<String>;

#[derive(Default)]
struct Module {
    file: String,
    /// What each `use` brings in, by the name that it has here.
    uses: BTreeMap<String, Path>,
    /// Every path in the code, apart from those of `use`.
    paths: Vec<Path>,
    /// The names that a private `use` brings in.
    private_uses: Vec<String>,
}

pub struct Graph(BTreeMap<String, BTreeSet<String>>);

impl Graph {
    pub fn read() -> Self {
        let modules = modules();
        let imports_of = |(here, module): (&Path, &Module)| {
            // A `mod.rs` may have a `use` only for the sake of the files in its folder, so there a name counts if its own
            // code has it. Elsewhere every `use` counts, also that of a trait whose name is never written.
            let used =
                module.private_uses.iter().filter(|_| !module.file.ends_with("mod.rs")).map(|name| vec![name.clone()]);
            let paths: Vec<Path> = used.chain(module.paths.iter().cloned()).collect();
            let files = paths.iter().filter_map(|path| defining_file(&modules, here, path));
            (module.file.clone(), files.filter(|file| *file != module.file).collect())
        };
        Self(modules.iter().map(imports_of).collect())
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn edges(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|(from, imported)| imported.iter().map(move |to| (from.as_str(), to.as_str())))
    }

    /// For each group of files that import each other, the imports within it.
    pub fn circles(&self) -> Vec<String> {
        let reached: BTreeMap<&str, BTreeSet<&str>> =
            self.files().map(|file| (file, self.reachable_from(file))).collect();
        let group_of = |file: &str| -> BTreeSet<&str> {
            reached[file].iter().copied().filter(|other| reached[other].contains(file)).collect()
        };
        let groups: BTreeSet<BTreeSet<&str>> = self.files().map(group_of).filter(|group| !group.is_empty()).collect();
        let describe = |group: &BTreeSet<&str>| {
            let inside = self.edges().filter(|(from, to)| group.contains(from) && group.contains(to));
            inside.map(|(from, to)| format!("{from} imports {to}\n")).collect()
        };
        groups.iter().map(describe).collect()
    }

    fn reachable_from<'a>(&'a self, start: &'a str) -> BTreeSet<&'a str> {
        let mut reached = BTreeSet::new();
        let mut open = vec![start];
        while let Some(file) = open.pop() {
            open.extend(self.0[file].iter().map(String::as_str).filter(|next| reached.insert(*next)));
        }
        reached
    }
}

fn modules() -> BTreeMap<Path, Module> {
    let mut modules = BTreeMap::new();
    for entry in ignore::Walk::new(SOURCE).flatten() {
        let file = entry.path().strip_prefix(SOURCE).unwrap().display().to_string();
        let Some(stem) = file.strip_suffix(".rs").filter(|stem| *stem != "main" && !stem.ends_with("/tests")) else {
            continue;
        };
        let path: Path = stem.split('/').filter(|name| !["mod", "lib"].contains(name)).map(str::to_owned).collect();
        let mut module = Module { file, ..Module::default() };
        module.visit_file(&syn::parse_file(&std::fs::read_to_string(entry.path()).unwrap()).unwrap());
        modules.insert(path, module);
    }
    modules
}

/// `None` for a name of another crate or a local one, and for a module as such.
fn defining_file(modules: &BTreeMap<Path, Module>, here: &Path, path: &[String]) -> Option<String> {
    let mut at = here.clone();
    for (position, name) in path.iter().enumerate() {
        let module = modules.get(&at)?;
        let child = [&at[..], std::slice::from_ref(name)].concat();
        match name.as_str() {
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            "self" => {}
            _ if modules.contains_key(&child) && position + 1 < path.len() => at = child,
            _ => {
                return match module.uses.get(name) {
                    Some(target) if target.len() > 1 && target[0] != *name => {
                        defining_file(modules, &at, &[&target[..], &path[position + 1..]].concat())
                    }
                    Some(target) if target.len() > 1 && modules.contains_key(&child) => {
                        Some(modules[&child].file.clone())
                    }
                    Some(_) => None,
                    None => (position > 0 && !modules.contains_key(&child)).then(|| module.file.clone()),
                };
            }
        }
    }
    None
}

impl Module {
    fn add_use(&mut self, prefix: &[String], tree: &UseTree, is_private: bool) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        let (name, target) = match tree {
            UseTree::Path(path) => return self.add_use(&with(&path.ident), &path.tree, is_private),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.add_use(prefix, tree, is_private)),
            UseTree::Name(name) if name.ident == "self" => (prefix.last().unwrap().clone(), prefix.to_vec()),
            UseTree::Name(name) => (name.ident.to_string(), with(&name.ident)),
            UseTree::Rename(rename) => (rename.rename.to_string(), with(&rename.ident)),
            UseTree::Glob(_) => return,
        };
        if is_private {
            self.private_uses.push(name.clone());
        }
        self.uses.insert(name, target);
    }

    /// The arguments of a macro are only tokens, so whatever looks like a path in them counts as one.
    fn add_paths_in(&mut self, tokens: &str) {
        static PATH: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new(r#""(?:\\.|[^"\\])*"|\. ?\w+|(\w+(?: ?:: ?\w+)+|[A-Z]\w*)"#).unwrap()
        });
        for path in PATH.captures_iter(tokens).filter_map(|found| found.get(1)) {
            self.paths.push(path.as_str().split("::").map(|name| name.trim().to_owned()).collect());
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Use(item) => self.add_use(&[], &item.tree, matches!(item.vis, Visibility::Inherited)),
            Item::Mod(item) if item.ident == "tests" => {}
            item => syn::visit::visit_item(self, item),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_paths_in(&call.tokens.to_string());
    }

    fn visit_visibility(&mut self, _: &Visibility) {}
}
