//! To whom each function's body is lent.

use rustc_hash::FxHashMap;

use super::heat::{self, HOT, Traits, WARM};
use super::regions::CallSites;
use crate::analysis::Origin;
use crate::elaborate::program::{Body, FunctionId, NodeKind, Program, Stmt, StmtKind};
use crate::modules::library;
use crate::syntax::with_stack;
use crate::unit::run_time;

// Sizes are counts of nodes, with those of the small callees.

const LARGEST_FAST_PATH: usize = 160;
/// Roughly the largest body that LLVM inlines.
const LARGEST_INLINED: usize = 300;
/// Of a body's own nodes.
const LARGEST_LENT: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// It ends the program, so it is never in a hurry.
    Stop,
    Withheld,
    ToInstances,
    /// To the module's own Units too.
    ToAll,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bulk {
    Stop,
    /// With what it adds to a caller.
    Small(usize),
    Medium,
    /// Or without a body here.
    Large,
}

pub struct Lender<'a> {
    program: &'a Program,
    bulks: FxHashMap<FunctionId, Bulk>,
    traits: FxHashMap<FunctionId, Traits>,
    heats: FxHashMap<FunctionId, u32>,
}

impl<'a> Lender<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut lender =
            Self { program, bulks: Default::default(), traits: Default::default(), heats: Default::default() };
        program.bodies.indices().for_each(|id| _ = lender.bulk(id));
        Self { heats: heat::estimate(program, &lender.traits), ..lender }
    }

    /// Invariant: what is lent to instances does not depend on the module.
    pub fn loan(&self, id: FunctionId) -> Audience {
        let heat = self.heats.get(&id).copied().unwrap_or_default();
        match self.bulks.get(&id).unwrap_or(&Bulk::Large) {
            Bulk::Stop => Audience::Stop,
            Bulk::Small(_) if heat >= WARM => Audience::ToAll,
            Bulk::Medium if heat >= HOT => Audience::ToAll,
            Bulk::Small(_) | Bulk::Medium => Audience::ToInstances,
            Bulk::Large => Audience::Withheld,
        }
    }

    fn bulk(&mut self, id: FunctionId) -> Bulk {
        let (program, function) = (self.program, &self.program.functions[id]);
        if let Some(&known) = self.bulks.get(&id) {
            return known;
        }
        let Some(body) = &program.bodies[id] else {
            let is_stop = function.origin == Origin::Foreign && run_time::is_stop(&function.name);
            return if is_stop { Bulk::Stop } else { Bulk::Large };
        };
        // A recursive call is not inlined.
        self.bulks.insert(id, Bulk::Large);
        let module = function.origin.def().map(|def| def.module).filter(|&module| library::contains(module));
        let mentions = CallSites::of(body);
        let (mut size, mut always_calls, mut allocates) = (body.nodes.len(), false, false);
        for &(id, region) in &mentions.functions {
            let callee = &program.functions[id];
            match with_stack(|| self.bulk(id)) {
                Bulk::Small(more) => size += more,
                // The optimiser knows C's mathematical functions.
                _ => always_calls |= region.is_certain && !callee.signature.result.is_float(),
            }
            let is_allocator = match self.traits.get(&id) {
                Some(traits) => traits.is_library && traits.allocates,
                None => module.is_some() && callee.origin == Origin::Foreign && callee.name == "calloc",
            };
            allocates |= is_allocator && region.is_certain && region.rounds == 1;
        }
        // A loop in `builtins` stands for a form such as `x in [1, 2]`, and is likely to be unrolled.
        let is_fast_path = !always_calls && (!mentions.has_loop || module == Some(library::BUILTINS));
        let bulk = match module {
            Some(_) if self.ends_in_a_stop(body) => Bulk::Stop,
            Some(_) if is_fast_path && size <= LARGEST_FAST_PATH => Bulk::Small(size),
            None if size <= LARGEST_INLINED => Bulk::Small(size),
            _ if body.nodes.len() <= LARGEST_LENT => Bulk::Medium,
            _ => Bulk::Large,
        };
        self.traits.insert(id, Traits { mentions, is_library: module.is_some(), allocates });
        self.bulks.insert(id, bulk);
        bulk
    }

    /// Invariant: such a function of the library has no `return`.
    fn ends_in_a_stop(&mut self, body: &Body) -> bool {
        if let Some(Stmt { kind: StmtKind::Evaluate(last), .. }) = body.statements.last()
            && let NodeKind::Call(callee, _) = body.nodes[*last].kind
            && let NodeKind::Function(callee) = body.nodes[callee].kind
        {
            return self.bulk(callee) == Bulk::Stop;
        }
        false
    }
}
