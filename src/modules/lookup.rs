//! Remembers what a name was found to mean, so that a later build can ask again.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Answer, Found, ModuleId, Names, Namespace, Scope, Tag, Target};
use crate::syntax::Digest;

/// A question that the checker asked and the answer that it got, in terms that outlast this build's ids.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lookup {
    pub scope: Scope,
    pub module: Tag,
    pub namespace: Namespace,
    pub name: CompactString,
    pub answer: SmallVec<[(Tag, Digest); 1]>,
}

impl Names<'_> {
    pub fn record(&self, scope: Scope, module: ModuleId, namespace: Namespace, name: &str, answer: &Answer) -> Lookup {
        Lookup {
            scope,
            module: self.graph[module].identity.tag,
            namespace,
            name: name.into(),
            answer: self.lasting(answer),
        }
    }

    /// Whether asking again gives the same answer.
    pub fn confirms(&self, lookup: &Lookup) -> bool {
        self.module_tagged(lookup.module).is_some_and(|id| {
            self.lasting(&self.find(lookup.scope, id, lookup.namespace, &lookup.name)) == lookup.answer
        })
    }

    pub fn module_tagged(&self, tag: Tag) -> Option<ModuleId> {
        let by_tag =
            self.by_tag.get_or_init(|| self.graph.visible().map(|(id, module)| (module.identity.tag, id)).collect());
        by_tag.get(&tag).copied()
    }

    fn lasting(&self, answer: &Answer) -> SmallVec<[(Tag, Digest); 1]> {
        let lasting = |found: &Found| match *found {
            Found::Decl(def, digest) => (self.graph[def.module].identity.tag, digest),
            Found::C(header, ref name) => {
                (Tag::default(), Digest::of(&(self.fingerprint(Target::Header(header)), name)))
            }
            Found::Qualifier(target) => self.fingerprint(target),
            Found::Broken => Default::default(),
        };
        let mut lasting: SmallVec<_> = answer.iter().map(lasting).collect();
        lasting.sort_unstable();
        lasting
    }

    /// Says which module or header a target is, and for a header, what is in it.
    pub fn fingerprint(&self, target: Target) -> (Tag, Digest) {
        match target {
            Target::Module(id) => (self.graph[id].identity.tag, Digest::default()),
            Target::Header(id) => {
                (Tag::default(), self.header(id).map(|it| it.fingerprint().into()).unwrap_or_default())
            }
            Target::Folder | Target::Missing => Default::default(),
        }
    }
}
