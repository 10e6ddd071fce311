//! What other modules can learn of a module without reading it.

use compact_str::{CompactString, format_compact};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::syntax::ast::{Decl, DeclId, DeclKind, ExprId, ExprKind, ImportForm, ImportRequest};
use crate::syntax::{Digest, Nodes, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Namespace {
    /// Globals and constants.
    Variable,
    Function,
    /// Traits too.
    Type,
    /// What stands before the dot of a qualified name.
    Module,
    /// A method in a class's own block, as `Class.method`.
    Method,
    /// A method in an `impl`, as `Class.method`.
    ImplMethod,
    /// An `impl`, under the name of its class. Only a lookup tells which class of that name is meant.
    Impl,
}

impl Namespace {
    /// Those that `from m import name` brings.
    pub const OF_DECLARATIONS: [Self; 3] = [Self::Variable, Self::Function, Self::Type];
    pub(super) const COUNT: usize = Self::Impl as usize + 1;

    pub fn is_of_impls(self) -> bool {
        matches!(self, Self::Impl | Self::ImplMethod)
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Variable => "variable",
            Self::Function => "function",
            Self::Type => "type",
            Self::Module => "module",
            Self::Method | Self::ImplMethod => "method",
            Self::Impl => "`impl`",
        }
    }
}

/// How much of a declaration reaches the Units of other modules in this kind of build.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Detail {
    pub inlines: bool,
    pub debug: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub imports: Vec<ImportRequest>,
    /// By name, then namespace, then position.
    pub entries: Vec<Entry>,
    /// Each export that may be another name for a type, with that type's name.
    pub renames: Vec<(CompactString, CompactString)>,
    /// The first line of each function whose body or defaults others may borrow, by anchor. No entry's digest covers these.
    lines: Vec<(Anchor, u32)>,
}

/// Names a function within its module, from one build to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Anchor(Digest);

impl Anchor {
    /// It is made only of what the function's entry also covers.
    pub(super) fn new(nodes: &Nodes, function: &Decl, owner: Option<&Decl>) -> Self {
        let of_impl = owner.filter(|owner| matches!(owner.kind, DeclKind::Impl { .. })).map(|owner| owner.digest);
        Self(Digest::of(&(of_impl, owner.map(|owner| nodes.text(owner.name)), nodes.text(function.name))))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub name: CompactString,
    pub namespace: Namespace,
    pub decl: DeclId,
    pub is_exported: bool,
    /// Changes whenever a module that uses the declaration could come out differently.
    pub digest: Digest,
}

impl Summary {
    pub fn of(tree: &Tree, detail: Detail) -> Self {
        let (mut entries, mut lines) = (Vec::with_capacity(tree.decls.len()), Vec::new());
        let renames = Renames::of(tree);
        let classes = |owner: &Decl| match owner.kind {
            DeclKind::Impl { target, .. } => head_name(tree, target).map(|name| renames.meanings(name)),
            _ => None,
        };
        for (id, decl) in tree.decls.iter_enumerated() {
            let mut add = |namespace, name: CompactString, digest: Digest| {
                let digest = digest.with_flag(decl.is_exported);
                entries.push(Entry { name, namespace, decl: id, is_exported: decl.is_exported, digest });
            };
            let name = CompactString::from(tree.text(decl.name));
            match &decl.kind {
                DeclKind::Function(function) => {
                    let (mut digest, owner) = (decl.digest, function.owner.map(|owner| &tree.decls[owner]));
                    // A borrower's sites count lines and columns from the declaration, so within it spacing matters.
                    let lent = match function.borrowable.as_ref().is_some_and(|body| body.is_generic || detail.inlines)
                    {
                        true => Some(decl.span),
                        false => function.header.defaults.last().map(|last| decl.span.to(tree[last.value].span)),
                    };
                    if let Some(lent) = lent {
                        let (line, offsets) = tree.source.line_around(decl.span.start);
                        digest = Digest::of(&(decl.span.start.wrapping_sub(offsets.start), digest, tree.text(lent)));
                        lines.push((Anchor::new(tree, decl, owner), line));
                    }
                    match owner {
                        None => add(Namespace::Function, name, digest),
                        Some(owner @ Decl { kind: DeclKind::Impl { .. }, .. }) => {
                            for class in classes(owner).into_iter().flatten() {
                                let digest = Digest::of(&(owner.digest, digest));
                                add(Namespace::ImplMethod, format_compact!("{class}.{name}"), digest);
                            }
                        }
                        Some(class) => {
                            add(Namespace::Method, format_compact!("{}.{name}", tree.text(class.name)), digest)
                        }
                    }
                }
                DeclKind::Alias(_) | DeclKind::Record(_) | DeclKind::Enum(_) | DeclKind::Trait(_) => {
                    add(Namespace::Type, name, decl.digest);
                }
                DeclKind::Const(_) | DeclKind::Global(_) | DeclKind::ExternGlobal(_) => {
                    add(Namespace::Variable, name, decl.digest);
                }
                DeclKind::Impl { .. } => {
                    classes(decl)
                        .into_iter()
                        .flatten()
                        .for_each(|class| add(Namespace::Impl, class.into(), decl.digest));
                }
                DeclKind::Invalid => {
                    add(Namespace::Function, name.clone(), decl.digest);
                    add(Namespace::Type, name, decl.digest);
                }
            }
        }
        entries.sort_by(|a, b| (&a.name, a.namespace).cmp(&(&b.name, b.namespace)));
        let exported = renames.exported.iter().flat_map(|&ours| {
            renames.meanings(ours).into_iter().skip(1).map(move |theirs| (ours.into(), theirs.into()))
        });
        let imports = tree.imports().map(|import| import.request.clone()).collect();
        lines.sort_unstable();
        Self { imports, entries, renames: exported.collect(), lines }
    }

    pub fn line_of(&self, anchor: Anchor) -> Option<u32> {
        Some(self.lines[self.lines.binary_search_by_key(&anchor, |&(known, _)| known).ok()?].1)
    }

    /// More than one is a mistake, unless all but one are `extern def`s, or they are an `impl`'s.
    pub fn find(&self, namespace: Namespace, name: &str) -> &[Entry] {
        let start = self.entries.partition_point(|entry| (entry.name.as_str(), entry.namespace) < (name, namespace));
        let rest = &self.entries[start..];
        &rest[..rest.iter().take_while(|entry| entry.namespace == namespace && entry.name == name).count()]
    }
}

/// A file's aliases and its `from ... import ... as`.
#[derive(Default)]
struct Renames<'t> {
    theirs: FxHashMap<&'t str, Vec<&'t str>>,
    exported: Vec<&'t str>,
}

impl<'t> Renames<'t> {
    fn of(tree: &'t Tree) -> Self {
        let aliases = tree.decls.iter().filter_map(|decl| {
            let DeclKind::Alias(target) = decl.kind else { return None };
            Some((tree.text(decl.name), head_name(tree, target)?, decl.is_exported))
        });
        let imported = tree.imports().flat_map(|import| {
            let names = if let ImportForm::Names(names) = &import.request.form { &names[..] } else { &[] };
            names.iter().map(|name| (name.ours.as_str(), name.theirs.as_str(), import.request.is_exported))
        });
        let mut renames = Self::default();
        for (ours, theirs, is_exported) in aliases.chain(imported).filter(|(ours, theirs, _)| ours != theirs) {
            renames.theirs.entry(ours).or_default().push(theirs);
            renames.exported.extend(is_exported.then_some(ours));
        }
        renames
    }

    fn meanings(&self, name: &'t str) -> IndexSet<&'t str> {
        closure([name], |name| self.theirs.get(name).into_iter().flatten().copied())
    }
}

/// `start`, and then all that `next` leads to from there.
pub(super) fn closure<T: Copy + Eq + std::hash::Hash, I: IntoIterator<Item = T>>(
    start: impl IntoIterator<Item = T>,
    next: impl Fn(T) -> I,
) -> IndexSet<T> {
    let (mut all, mut at) = (IndexSet::from_iter(start), 0);
    while let Some(&item) = all.get_index(at) {
        all.extend(next(item));
        at += 1;
    }
    all
}

/// The `C` of `C`, `m.C` or `C[T]`.
fn head_name(tree: &Tree, mut ty: ExprId) -> Option<&str> {
    loop {
        match tree[ty].kind {
            ExprKind::Index(head, _) => ty = head,
            ExprKind::Member(_, name) => return Some(tree.text(name)),
            _ => return tree.as_name(ty),
        }
    }
}
