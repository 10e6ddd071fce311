//! What is kept while one statement's handles are counted.

use rustc_hash::FxHashSet;

use super::survey::{Effects, Survey};
use crate::elaborate::builder::Elaborator;
use crate::elaborate::program::{LocalId, NodeId, NodeKind};

pub struct Counter<'e, 'a> {
    pub body: &'e mut Elaborator<'a>,
    pub survey: Survey,
    /// The temporaries that a statement declares, which count as variables.
    pub declared: FxHashSet<LocalId>,
    pub statement: Owners,
}

/// What a statement, or a condition, has to let go of.
#[derive(Default)]
pub struct Owners {
    /// In the order in which they get their values.
    pub temporaries: Vec<Owner>,
    /// The variables that it assigns to.
    pub assigned: FxHashSet<LocalId>,
    /// The temporaries that have had a value so far.
    pub given: FxHashSet<LocalId>,
    pub may_release: bool,
    /// Whether they last to the end of the block, in which anything may happen.
    pub are_lasting: bool,
    /// How many conditionals are around the node at hand.
    pub branches: u32,
}

#[derive(Clone, Copy)]
pub struct Owner {
    pub variable: NodeId,
    /// If it is more than the statement's own, it may never get a value, and so starts as zero.
    pub branches: u32,
    /// Whether it only keeps alive what something else owns too.
    pub is_hold: bool,
}

impl Counter<'_, '_> {
    pub fn effects(&self, node: NodeId) -> Effects {
        self.survey.effects[node]
    }

    /// Notes the variables that `node` assigns to.
    pub fn find_assigned(&mut self, node: NodeId) {
        let mut waiting = vec![node];
        while let Some(node) = waiting.pop() {
            if let NodeKind::Assign { target, .. } | NodeKind::Initialise { target, .. } = *self.body.kind(node) {
                self.statement.assigned.extend(self.body.variable_around(target));
            }
            waiting.extend(self.body.kind(node).operands().into_iter().filter(|&it| self.effects(it).assigns));
        }
    }

    /// One that elaboration made for the statement at hand.
    pub fn as_temporary(&self, node: NodeId) -> Option<LocalId> {
        let NodeKind::Local(local) = *self.body.kind(node) else { return None };
        (self.body.locals[local].name.is_empty() && !self.declared.contains(&local)).then_some(local)
    }

    /// Whether what is read from `node` stays alive to the end of the statement, whatever happens.
    pub fn is_stable(&self, node: NodeId) -> bool {
        let Some(local) = self.body.variable_around(node) else { return false };
        let usage = self.survey.usages[local];
        let is_changed = match self.body.locals[local].name.is_empty() && !self.declared.contains(&local) {
            true => usage.assignments > 1,
            false if self.statement.are_lasting => usage.assignments > 0,
            false => self.statement.assigned.contains(&local),
        };
        !usage.is_addressed && !is_changed
    }

    /// Gives a node that puts an owned value in a temporary of the statement's, and that temporary.
    pub fn keep(&mut self, owned: NodeId, is_hold: bool) -> (NodeId, NodeId) {
        let variable = self.body.temporary(self.body.ty(owned));
        self.statement.temporaries.push(Owner { variable, branches: self.statement.branches, is_hold });
        (self.body.assign(variable, owned), variable)
    }
}
