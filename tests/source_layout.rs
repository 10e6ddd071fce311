//! Holds pyxc's own source to the shape that `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use syn::visit::Visit;
use syn::{Item, UseTree};

/// As in `crate::unit::ir`.
type RustPath = Vec<String>;

fn rust_files(folder: &str) -> impl Iterator<Item = (PathBuf, String)> {
    let paths = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(|path| {
        let text = std::fs::read_to_string(&path).unwrap();
        (path, text)
    })
}

#[derive(Default)]
struct File {
    /// What `use` brings in, by the name that it gets.
    imports: BTreeMap<String, RustPath>,
    globs: Vec<RustPath>,
    definitions: BTreeSet<String>,
    /// Those that other files can name.
    shared_types: Vec<String>,
    /// Every path that is written, in a `use` or elsewhere.
    mentions: Vec<RustPath>,
}

impl File {
    fn import(&mut self, mut path: RustPath, tree: &UseTree) {
        let (last, name) = match tree {
            UseTree::Path(step) => return self.import([path, vec![step.ident.to_string()]].concat(), &step.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.import(path.clone(), tree)),
            UseTree::Glob(_) => {
                self.mentions.push(path.clone());
                return self.globs.push(path);
            }
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        path.extend((last != "self").then(|| last.to_string()));
        self.imports.insert(name.unwrap_or_else(|| path.last().unwrap().clone()), path.clone());
        self.mentions.push(path);
    }
}

impl Visit<'_> for File {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Use(item) => return self.import(Vec::new(), &item.tree),
            Item::Const(syn::ItemConst { ident, .. })
            | Item::Fn(syn::ItemFn { sig: syn::Signature { ident, .. }, .. })
            | Item::Static(syn::ItemStatic { ident, .. }) => self.definitions.extend([ident.to_string()]),
            Item::Enum(syn::ItemEnum { ident, vis, .. })
            | Item::Struct(syn::ItemStruct { ident, vis, .. })
            | Item::Trait(syn::ItemTrait { ident, vis, .. })
            | Item::Type(syn::ItemType { ident, vis, .. }) => {
                self.definitions.insert(ident.to_string());
                self.shared_types.extend((!matches!(vis, syn::Visibility::Inherited)).then(|| ident.to_string()));
            }
            // A typed id.
            Item::Macro(item) => {
                let text = item.mac.tokens.to_string();
                let name = text.rsplit_once("struct ").and_then(|(_, rest)| rest.split(' ').next());
                self.definitions.extend(name.map(String::from));
                self.shared_types.extend(name.filter(|_| text.contains("pub struct")).map(String::from));
            }
            _ => {}
        }
        syn::visit::visit_item(self, item);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.mentions.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }
}

struct Crate(BTreeMap<RustPath, File>);

impl Crate {
    fn read() -> Self {
        let files = rust_files("src").map(|(path, text)| {
            let steps = path.with_extension("");
            let steps = steps.iter().skip(1).map(|step| step.to_str().unwrap().to_owned());
            let mut file = File::default();
            file.visit_file(&syn::parse_file(&text).unwrap());
            (steps.filter(|step| step != "mod" && step != "lib").collect(), file)
        });
        Self(files.collect())
    }

    /// The file that defines what `path` means in `from`, through any re-exports. `None` for another crate's.
    fn home(&self, from: &[String], path: &[String]) -> Option<RustPath> {
        let Some((first, rest)) = path.split_first() else { return Some(from.to_vec()) };
        let (file, child) = (&self.0[from], [from, &path[..1]].concat());
        match first.as_str() {
            "crate" => self.home(&[], rest),
            "self" => self.home(from, rest),
            "super" => self.home(&from[..from.len() - 1], rest),
            // A function may share its name with the module that it comes from.
            _ if self.0.contains_key(&child) && !(rest.is_empty() && file.imports.contains_key(first)) => {
                self.home(&child, rest)
            }
            _ if file.definitions.contains(first) => Some(from.to_vec()),
            _ => match file.imports.get(first) {
                Some(import) if import[0] == *first && !self.0.contains_key(&child) => None,
                Some(import) => self.home(from, &[import, rest].concat()),
                None => file.globs.iter().filter(|glob| glob[0] != *first).find_map(|glob| {
                    let home = self.home(from, glob).filter(|home| home != from)?;
                    self.home(&home, path)
                }),
            },
        }
    }

    /// Each file with the others whose items it names.
    fn imports(&self) -> BTreeSet<(RustPath, RustPath)> {
        let of_file = |(name, file): (&RustPath, &File)| {
            let homes = file.mentions.iter().filter_map(|path| self.home(name, path));
            // To name a folder is not to use its `mod.rs`, unless that defines something.
            let others = homes.filter(|home| home != name && !self.0[home].definitions.is_empty());
            others.map(|home| (name.clone(), home)).collect::<Vec<_>>()
        };
        self.0.iter().flat_map(of_file).collect()
    }
}

#[test]
fn no_two_files_import_each_other() {
    let imports = Crate::read().imports();
    assert!(imports.contains(&(vec!["cache".into(), "store".into()], vec!["cache".into(), "key".into()])));
    let mutual = imports.iter().filter(|(from, to)| from < to && imports.contains(&(to.clone(), from.clone())));
    let mutual: Vec<_> = mutual.map(|(from, to)| format!("{} and {}", from.join("::"), to.join("::"))).collect();
    assert!(mutual.is_empty(), "move what these share into a file of its own:\n{}", mutual.join("\n"));
}

#[test]
fn a_folder_uses_only_those_before_it() {
    let root = std::fs::read_to_string("src/lib.rs").unwrap();
    // Folders that stand in one paragraph of `lib.rs` are peers.
    let rank = |folder: &str| root.split("\n\n").position(|paragraph| paragraph.contains(&format!("mod {folder};")));
    let imports = Crate::read().imports();
    let folders: BTreeSet<_> = imports.iter().filter_map(|(from, to)| from.first().zip(to.first())).collect();
    let backward =
        folders.iter().filter(|&&(from, to)| from != to && (rank(from) < rank(to) || folders.contains(&(to, from))));
    let backward: Vec<_> = backward.map(|(from, to)| format!("{from} uses {to}")).collect();
    assert_eq!(backward, Vec::<String>::new());
}

#[test]
fn no_file_reaches_500_lines() {
    let long = rust_files("src").chain(rust_files("tests")).filter(|(_, text)| text.lines().count() >= 500);
    assert_eq!(long.map(|(path, _)| path).collect::<Vec<_>>(), Vec::<PathBuf>::new());
}

#[test]
fn a_type_name_means_one_thing() {
    /// Each of these is one concept of the language, which several stages hold in forms of their own.
    const AT_SEVERAL_STAGES: &str = "BinaryOp Block Body Call Callee Constant Field Function Global Record Signature \
                                     Stmt StmtKind Switch Type UnaryOp";
    let mut homes: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (path, file) in Crate::read().0 {
        file.shared_types.into_iter().for_each(|name| homes.entry(name).or_default().push(path.join("::")));
    }
    homes.retain(|_, homes| homes.len() > 1);
    assert_eq!(Vec::from_iter(homes.keys()), Vec::from_iter(AT_SEVERAL_STAGES.split(' ')), "{homes:#?}");
}
