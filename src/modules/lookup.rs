//! A question about other modules with its answer, in terms that outlast this build's ids.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::module::{ImportTarget, ModuleId, Tag};
use super::names::{Answer, Found, LookupScope, Names};
use super::summary::Namespace;
use crate::diagnostic::display_path;
use crate::syntax::Digest;

/// All that can be asked of a module. Each is answered from summaries alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Question {
    Name(LookupScope, Namespace, CompactString),
    /// Whether one global is declared above another.
    IsAbove(CompactString, CompactString),
    ImportsDirectly(Tag),
    ExportNames,
}

/// In the order in which they were found, which may decide between them.
type Reply = SmallVec<(Tag, Digest), 1>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lookup {
    module: Tag,
    question: Question,
    reply: Reply,
}

impl Names<'_> {
    /// `answer` is there if a name was asked for.
    pub(super) fn lookup(&self, module: ModuleId, question: Question, answer: Option<&Answer>) -> Lookup {
        let reply = answer.map_or_else(|| self.reply(module, &question), |answer| self.lasting(answer));
        Lookup { module: self.graph[module].identity.tag, question, reply }
    }

    fn reply(&self, module: ModuleId, question: &Question) -> Reply {
        let digest = match question {
            Question::Name(scope, namespace, name) => {
                return self.lasting(&self.find(*scope, module, *namespace, name));
            }
            Question::IsAbove(first, second) => Digest::of(&self.is_above(module, first, second)),
            Question::ImportsDirectly(other) => {
                Digest::of(&self.module_tagged(*other).is_some_and(|other| self.imports_directly(module, other)))
            }
            Question::ExportNames => Digest::of(&self.export_names(module, false)),
        };
        [(Tag::default(), digest)].into()
    }

    /// Whether asking again gives the same answer.
    pub fn confirms(&self, lookup: &Lookup) -> bool {
        self.module_tagged(lookup.module).is_some_and(|id| self.reply(id, &lookup.question) == lookup.reply)
    }

    /// What changed, for a lookup that is not confirmed.
    pub fn describe(&self, lookup: &Lookup) -> String {
        let asked = self.module_tagged(lookup.module);
        let (what, place) = match &lookup.question {
            Question::Name(scope, namespace, name) => {
                let now = asked.map(|module| self.find(*scope, module, *namespace, name));
                let declarer = now.iter().flatten().find_map(Found::def).map(|def| def.module);
                let what = if *namespace == Namespace::Impl { "an `impl`".into() } else { format!("`{name}`") };
                (what, declarer.or_else(|| self.module_tagged(lookup.reply.first()?.0)))
            }
            Question::IsAbove(first, second) => (format!("the order of `{first}` and `{second}`"), asked),
            Question::ImportsDirectly(_) => ("an import".into(), asked),
            Question::ExportNames => ("an export".into(), asked),
        };
        match place.map(|module| &self.graph[module]) {
            Some(module) => {
                format!("{what} changed in `{}` ({})", module.identity.label(), display_path(module.file.path()))
            }
            None => format!("{what} changed"),
        }
    }

    pub fn module_tagged(&self, tag: Tag) -> Option<ModuleId> {
        let by_tag =
            self.by_tag.get_or_init(|| self.graph.visible().map(|(id, module)| (module.identity.tag, id)).collect());
        by_tag.get(&tag).copied()
    }

    fn lasting(&self, answer: &Answer) -> Reply {
        let lasting = |found: &Found| match *found {
            Found::Decl(def, digest) => (self.graph[def.module].identity.tag, digest),
            Found::C(header, ref name) => {
                (Tag::default(), Digest::of(&(self.fingerprint(ImportTarget::Header(header)), name)))
            }
            Found::Qualifier(target) => self.fingerprint(target),
            Found::Broken => Default::default(),
        };
        answer.iter().map(lasting).collect()
    }

    /// Says which module or header a target is, and for a header, what is in it.
    pub fn fingerprint(&self, target: ImportTarget) -> (Tag, Digest) {
        match target {
            ImportTarget::Module(id) => (self.graph[id].identity.tag, Digest::default()),
            ImportTarget::Header(id) => {
                (Tag::default(), self.header(id).map(|it| it.fingerprint().into()).unwrap_or_default())
            }
            ImportTarget::Folder | ImportTarget::Missing => Default::default(),
        }
    }
}
