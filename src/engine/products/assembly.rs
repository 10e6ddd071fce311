//! What a product is made of.

use std::borrow::Cow;

use indexmap::{IndexMap, IndexSet};

use crate::cache::Key;
use crate::engine::native::ForeignObject;
use crate::engine::plan::Product;
use crate::engine::records::ModuleJob;
use crate::modules::ModuleId;
use crate::unit::sites::SiteTable;

/// One object of a product.
pub struct ProductPart<'a> {
    pub name: Cow<'a, str>,
    pub key: Key,
    /// `None` if it is at hand.
    pub unplaced: Option<Unplaced<'a>>,
}

/// An object that still lacks its lines.
#[derive(Clone, Copy)]
pub struct Unplaced<'a> {
    /// It can make the object again.
    pub job: &'a ModuleJob,
    pub object: Key,
    pub sites: &'a SiteTable,
}

/// A product's modules, in the order in which their top-level code runs.
pub struct Assembly<'p> {
    pub product: &'p Product,
    pub jobs: Vec<ModuleJob>,
    pub(super) callbacks: Callbacks<'p>,
    /// Sources that only the package's other products use.
    pub(super) left_out: Vec<&'p ForeignObject>,
}

impl Assembly<'_> {
    pub(super) fn takes(&self, object: &ForeignObject) -> bool {
        self.left_out.iter().all(|other| other.name != object.name)
    }
}

#[derive(Default)]
pub struct Callbacks<'a> {
    /// The module of the product that gives each name, and a source that calls it.
    pub bound: IndexMap<&'a str, (ModuleId, &'a ForeignObject)>,
    /// Sources that call a module which is not among the product's.
    pub stranded: Vec<(&'a ForeignObject, ModuleId)>,
}

impl Callbacks<'_> {
    /// The modules that C may call, and then `module`: all that must have started before its code runs.
    pub fn with(&self, module: ModuleId) -> impl Iterator<Item = ModuleId> {
        IndexSet::<_>::from_iter(self.bound.values().map(|(exporter, _)| *exporter).chain([module])).into_iter()
    }
}
