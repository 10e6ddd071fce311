//! Which nodes have to do with handles, which could free something, and which variables may change.

use oxc_index::{IndexVec, index_vec};

use crate::analysis::{Known, Origin};
use crate::elaborate::builder::Elaborator;
use crate::elaborate::program::{Function, LocalId, NodeId, NodeKind};
use crate::modules::library;
use crate::types::{Type, TypeId, Types};

/// Of a node with all its operands.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    pub has_handles: bool,
    /// Whether it could let go of a handle that is not its own.
    pub may_release: bool,
    /// Whether it assigns handles to a variable.
    pub assigns: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// Up to two.
    pub assignments: u8,
    pub is_addressed: bool,
}

pub struct Survey {
    pub effects: IndexVec<NodeId, Effects>,
    pub usages: IndexVec<LocalId, Usage>,
}

/// What a call may do to the handles that others hold.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Danger {
    None,
    /// It may let go of a collection's items, but runs none of the program's code, so its own arguments are safe.
    ToItems,
    ToAll,
}

/// The methods that let go of nothing, and that run the program's code only to compare keys.
const READERS: [Known; 15] = {
    use Known::*;
    [Len, Iter, Walk, Next, Append, Changes, Unchanged, Keys, Values, Items, Ref, GetItem, Get, GetOr, Init]
};

impl Survey {
    pub fn of(body: &Elaborator) -> Self {
        let mut survey = Self {
            effects: IndexVec::with_capacity(body.nodes.len()),
            usages: index_vec![Usage::default(); body.locals.len()],
        };
        for node in &body.nodes {
            let mut effects = Effects { has_handles: body.types.holds_handles(node.ty), ..Effects::default() };
            match node.kind {
                NodeKind::Call(..) | NodeKind::Construct(..) => {
                    effects.may_release = body.danger_of(&node.kind) > Danger::None;
                }
                NodeKind::Assign { target, .. } | NodeKind::Initialise { target, .. } if body.holds_handles(target) => {
                    let local = body.variable_around(target);
                    effects.may_release = local.is_none_or(|local| !body.locals[local].name.is_empty());
                    effects.assigns = local.is_some();
                    local
                        .into_iter()
                        .for_each(|it| survey.usages[it].assignments = (survey.usages[it].assignments + 1).min(2));
                }
                NodeKind::AddressOf(place) if body.holds_handles(place) => {
                    body.variable_around(place).into_iter().for_each(|it| survey.usages[it].is_addressed = true);
                }
                NodeKind::Release(_) | NodeKind::Statements(_) => {
                    (effects.has_handles, effects.may_release) = (true, true)
                }
                _ => {}
            }
            for operand in node.kind.operands().into_iter().map(|operand| survey.effects[operand]) {
                effects.has_handles |= operand.has_handles;
                effects.may_release |= operand.may_release;
                effects.assigns |= operand.assigns;
            }
            survey.effects.push(effects);
        }
        survey
    }
}

impl Elaborator<'_> {
    pub fn holds_handles(&self, node: NodeId) -> bool {
        self.types.holds_handles(self.ty(node))
    }

    /// The variable in whose own memory a place lies.
    pub(super) fn variable_around(&self, mut place: NodeId) -> Option<LocalId> {
        loop {
            place = match *self.kind(place) {
                NodeKind::Local(local) => return Some(local),
                NodeKind::Present(whole) => whole,
                NodeKind::Field(whole, _) | NodeKind::Element { base: whole, .. }
                    if self.types.is_aggregate(self.ty(whole)) =>
                {
                    whole
                }
                _ => return None,
            };
        }
    }

    pub(super) fn danger_of(&self, call: &NodeKind) -> Danger {
        match *call {
            NodeKind::Call(callee, _) if let NodeKind::Function(function) = *self.kind(callee) => {
                danger(self.types, &self.declared.functions[function])
            }
            NodeKind::Construct(init, _) => danger(self.types, &self.declared.functions[init]),
            _ => Danger::ToAll,
        }
    }
}

fn danger(types: &Types, function: &Function) -> Danger {
    let module = match function.origin {
        Origin::Declared { def, .. } if library::contains(def.module) => def.module,
        _ => return Danger::ToAll,
    };
    let parameters = &function.signature.parameters;
    // Any part of a value that is written as text may have a `__repr__`.
    let has_parts = |&ty: &TypeId| {
        let ty = types.present(ty).unwrap_or(ty);
        types.is_aggregate(ty) || types.is_handle(ty) && !types.is_str(ty)
    };
    if [library::REPR, library::PRINTING].contains(&module) && parameters.iter().any(has_parts) {
        return Danger::ToAll;
    }
    let is_inert = |&ty: &TypeId| match types.pointee(ty) {
        Some(pointee) => {
            let is_unknown = matches!(types[pointee], Type::None | Type::Function(_));
            !is_unknown && types.record(pointee).is_none_or(|it| types.is_library(it)) && types.is_inert(pointee)
        }
        None => types.is_inert(ty),
    };
    let has_items = |&ty: &TypeId| match types.pointee(ty) {
        Some(pointee) => types.holds_handles(pointee),
        None => {
            types.record(ty).is_some_and(|it| types.records[it].arguments.iter().any(|&it| types.holds_handles(it)))
        }
    };
    match function.known.filter(|known| READERS.contains(known)) {
        Some(Known::Ref | Known::GetItem | Known::Get | Known::GetOr) if !types.is_inert(parameters[1]) => {
            Danger::ToAll
        }
        Some(_) => Danger::None,
        None if !parameters.iter().all(is_inert) => Danger::ToAll,
        None if parameters.iter().any(has_items) => Danger::ToItems,
        None => Danger::None,
    }
}
