//! The instances of generics, and the standard library's functions, that a build's modules use.
//!
//! Each has a Unit of its own, so a program holds it once however many modules call it.

use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::cache::Key;
use crate::unit::sites::SiteTable;

/// Short, since each record lists dozens.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct InstanceId(#[serde(with = "serde_bytes")] [u8; 8]);

impl InstanceId {
    /// A general instance's symbol says all that its code depends on.
    pub fn of_symbol(symbol: &str) -> Self {
        Self::shorten(Key::of_bytes(symbol.as_bytes()))
    }

    /// Any other is known by what a module made of it.
    pub fn of_contents(instance: &Instance) -> Self {
        let Instance { symbol, object, sites, .. } = instance;
        Self::shorten(Key::of(&(symbol, object, &sites.files, &sites.anchors, sites.digest)))
    }

    fn shorten(key: Key) -> Self {
        Self(std::array::from_fn(|index| key.0[index]))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Instance {
    pub symbol: CompactString,
    pub object: Key,
    pub sites: SiteTable,
    /// The general instances that it calls. A record lists the others itself.
    pub needs: Vec<InstanceId>,
}

impl Instance {
    /// For its object in a link or an archive.
    pub fn object_name(&self) -> String {
        let module = self.symbol.split("::").next().unwrap_or_default();
        format!("{module} {:016x}", u64::from_le_bytes(InstanceId::of_symbol(&self.symbol).0))
    }
}

/// Invariant: it has all that its members need.
#[derive(Default, Serialize, Deserialize)]
pub struct Instances(FxHashMap<InstanceId, Instance>);

impl Instances {
    pub fn contains(&self, id: InstanceId) -> bool {
        self.0.contains_key(&id)
    }

    /// Tells whether it is new.
    pub fn insert(&mut self, id: InstanceId, instance: Instance) -> bool {
        !self.contains(id) && self.0.insert(id, instance).is_none()
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// `roots` and all that they need, but for those that are `seen`, which they join.
    pub fn reach(&self, roots: &[InstanceId], seen: &mut FxHashSet<InstanceId>) -> Vec<&Instance> {
        let mut unseen = |id: &InstanceId| seen.insert(*id).then(|| self.0.get(id))?;
        let mut found: Vec<_> = roots.iter().filter_map(&mut unseen).collect();
        let mut next = 0;
        while let Some(&instance) = found.get(next) {
            found.extend(instance.needs.iter().filter_map(&mut unseen));
            next += 1;
        }
        found
    }

    pub fn keep_only<'r>(&mut self, roots: impl Iterator<Item = &'r [InstanceId]>) {
        let mut seen = FxHashSet::default();
        roots.for_each(|roots| _ = self.reach(roots, &mut seen));
        self.0.retain(|id, _| seen.contains(id));
    }
}
