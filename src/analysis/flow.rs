//! Which optionals are known to hold a value, at one point in a body.

use smallvec::SmallVec;

use super::declared::GlobalId;
use super::facts::LocalId;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Local(LocalId),
    Global(GlobalId),
}

/// A variable, or a chain of fields that starts at one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldPath {
    pub root: Root,
    pub fields: SmallVec<u32, 2>,
}

#[derive(Clone)]
pub struct Narrowing {
    pub chain: FieldPath,
    /// Where in the text it became known. If it did in several places, the first.
    pub since: u32,
}

/// Sorted by chain. The default is that of a point which nothing reaches.
#[derive(Clone, Default)]
pub struct Flow(Option<Vec<Narrowing>>);

impl Flow {
    pub fn start() -> Self {
        Self(Some(Vec::new()))
    }

    #[inline]
    pub fn narrowings(&self) -> &[Narrowing] {
        self.0.as_deref().unwrap_or_default()
    }

    pub fn find(&self, chain: &FieldPath) -> Option<&Narrowing> {
        let known = self.narrowings();
        known.binary_search_by(|it| it.chain.cmp(chain)).ok().map(|at| &known[at])
    }

    /// Whether control may come here with the optional being `None`.
    pub fn doubts(&self, chain: &FieldPath) -> bool {
        self.0.is_some() && self.find(chain).is_none()
    }

    pub fn add(&mut self, chain: FieldPath, since: u32) {
        let known = self.0.get_or_insert_default();
        match known.binary_search_by(|it| it.chain.cmp(&chain)) {
            Ok(at) => known[at].since = since,
            Err(at) => known.insert(at, Narrowing { chain, since }),
        }
    }

    /// With all that `more` knows too.
    pub fn and(mut self, more: Self) -> Self {
        let Some(more) = more.0 else { return Self::default() };
        more.into_iter().for_each(|it| self.add(it.chain, it.since));
        self
    }

    /// Whether control comes here, with nothing known.
    pub fn is_blank(&self) -> bool {
        self.0.as_ref().is_some_and(Vec::is_empty)
    }

    /// Drops all that is known of `chain` and of its fields.
    pub fn forget(&mut self, chain: &FieldPath) {
        self.keep(|it| it.root != chain.root || !it.fields.starts_with(&chain.fields));
    }

    pub fn keep(&mut self, is_kept: impl Fn(&FieldPath) -> bool) {
        self.0.iter_mut().for_each(|known| known.retain(|it| is_kept(&it.chain)));
    }

    /// Where control may also come from `other`.
    #[inline]
    pub fn join(&mut self, other: Self) {
        match &mut self.0 {
            None => *self = other,
            Some(known) if other.0.is_some() => known.retain_mut(|it| {
                other.find(&it.chain).inspect(|theirs| it.since = it.since.min(theirs.since)).is_some()
            }),
            Some(_) => {}
        }
    }
}
