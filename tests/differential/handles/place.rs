//! Variables with fields and items, and how much of one pyxc evaluates before a value that is stored in it.

use super::types::{Step, Type};
use crate::twin::{Twin, twin};

#[derive(Clone)]
pub enum Root {
    /// In Python, an attribute of its block.
    Variable {
        block: String,
        name: String,
    },
    Temporary(Twin),
}

#[derive(Clone)]
pub struct Place {
    pub root: Root,
    pub steps: Vec<Step>,
    pub ty: Type,
}

impl Place {
    pub fn variable(block: &str, name: &str, ty: &Type) -> Self {
        Self { root: Root::Variable { block: block.into(), name: name.into() }, steps: Vec::new(), ty: ty.clone() }
    }

    pub fn then(&self, step: Step, ty: Type) -> Self {
        Self { root: self.root.clone(), steps: [&self.steps[..], &[step]].concat(), ty }
    }

    /// Itself and all that it leads to.
    pub fn add_within(&self, places: &mut Vec<Self>) {
        places.push(self.clone());
        self.ty.parts().into_iter().for_each(|(step, ty)| self.then(step, ty).add_within(places));
    }

    /// Whether it is a variable or a chain of fields, which a test can narrow.
    pub fn is_chain(&self) -> bool {
        matches!(self.root, Root::Variable { .. }) && self.fields_at_end().count() == self.steps.len()
    }

    pub fn is_in_memory(&self) -> bool {
        matches!(self.root, Root::Variable { .. }) || self.first_item().or(self.last_object()).is_some()
    }

    pub fn is_writable(&self) -> bool {
        self.is_in_memory() && self.steps.last() != Some(&Step::OfObject("next"))
    }

    pub fn read(&self) -> Twin {
        self.prefix(self.steps.len())
    }

    fn prefix(&self, length: usize) -> Twin {
        let path = self.steps[..length].iter().map(|step| match step {
            Step::OfObject(name) | Step::OfValue(name) => format!(".{name}"),
            Step::Item(key) | Step::Element(key) => format!("[{key}]"),
        });
        let path: String = path.collect();
        match &self.root {
            Root::Variable { block, name } => twin!("{name}{path}", "{block}.{name}{path}"),
            Root::Temporary(value) => twin!("{value}{path}", "{value:#}{path}"),
        }
    }

    fn first_item(&self) -> Option<usize> {
        self.steps.iter().position(|step| matches!(step, Step::Item(_)))
    }

    fn last_object(&self) -> Option<usize> {
        self.steps.iter().rposition(|step| matches!(step, Step::OfObject(_)))
    }

    fn fields_at_end(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().rev().take_while(|step| matches!(step, Step::OfObject(_) | Step::OfValue(_)))
    }

    /// A `Place` of `prelude.py`.
    pub fn located(&self) -> Twin {
        let early = self.first_item().or(self.last_object());
        let holder = match (early, &self.root) {
            (None, Root::Variable { block, name }) => format!("{block}, \"{name}\""),
            _ => format!("{:#}", self.prefix(early.unwrap_or(0))),
        };
        let late = self.steps[early.unwrap_or(0)..].iter().map(|step| match step {
            Step::OfObject(name) | Step::OfValue(name) => format!(", \"{name}\""),
            Step::Item(key) | Step::Element(key) => format!(", [{key}]"),
        });
        let (whole, late) = (self.read(), late.collect::<String>());
        twin!("{whole}", "Place({holder}{late})")
    }

    pub fn assign(&self, value: &Twin) -> Twin {
        let place = self.located();
        if self.first_item().is_none() && self.fields_at_end().any(|step| matches!(step, Step::OfObject(_))) {
            return twin!("{place} = {value}", "set_late({value:#}, {place:#})");
        }
        twin!("{place} = {value}", "{place:#}.set({value:#})")
    }

    pub fn add(&self, amount: &Twin) -> Twin {
        let place = self.located();
        twin!("{place} += {amount}", "{place:#}.adder()({amount:#})")
    }

    pub fn call(&self, method: &str, arguments: impl IntoIterator<Item = Twin>) -> Twin {
        let (arguments, object, place) = (Twin::list(arguments), self.read(), self.located());
        if self.first_item().is_some() || self.ty.is_value() {
            return twin!("{place}.{method}({arguments})", "{place:#}.method(\"{method}\")({arguments:#})");
        }
        twin!("{object}.{method}({arguments})", "{object:#}.{method}({arguments:#})")
    }
}
