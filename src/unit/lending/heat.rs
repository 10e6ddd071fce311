//! A guess at how much a module would gain by inlining each function that it calls.

use rustc_hash::FxHashMap;

use super::regions::{CallSites, ROUNDS_OF_A_LOOP};
use crate::elaborate::program::{FunctionId, Program};

/// Of a call that is made once, by a function that may itself be in anyone's loop.
pub const WARM: u32 = 16;
/// Of a call in a loop of such a function.
pub const HOT: u32 = WARM * ROUNDS_OF_A_LOOP;

/// What the guess needs to know of a function.
pub struct Traits {
    pub mentions: CallSites,
    pub is_library: bool,
    /// Whether each call of it makes a collection, beside which the cost of a few more calls is nothing.
    pub allocates: bool,
}

/// For each function, the heat of its hottest call, up to [`HOT`].
pub fn estimate(program: &Program, traits: &FxHashMap<FunctionId, Traits>) -> FxHashMap<FunctionId, u32> {
    let mut heats = FxHashMap::default();
    let mut waiting = Vec::from_iter(program.own_functions.iter().chain(&program.initialiser).map(|&id| (id, WARM)));
    while let Some((caller, heat)) = waiting.pop() {
        let Some(Traits { mentions, is_library, allocates }) = traits.get(&caller) else { continue };
        // The program's own generics are no colder than its other functions.
        let heat = if *allocates {
            1
        } else if *is_library {
            heat
        } else {
            heat.max(WARM)
        };
        for &(callee, region) in &mentions.functions {
            // The library's branches lead to growing and failing.
            let limit = if *is_library && !region.is_certain { WARM } else { HOT };
            let (heat, known) = (heat.saturating_mul(region.rounds).min(limit), heats.entry(callee).or_default());
            if heat > *known {
                *known = heat;
                waiting.push((callee, heat));
            }
        }
    }
    heats
}
