//! Turns a clean analysis into typed nodes. Collections, `for ... in`, `print` and every other form of sugar end here.
//!
//! It decides nothing and cannot fail: it reads the syntax with the facts beside it, and has no way to look a name up.

mod assign;
mod builder;
mod builtin;
mod call;
mod collection;
mod counting;
mod expression;
mod handles;
mod loops;
pub mod program;
mod statement;
mod stored;
mod text;

use std::rc::Rc;

use oxc_index::{IndexVec, index_vec};

use self::builder::{Elaborator, Wanted};
use self::program::{Mentions, Program};
use crate::analysis::{Analysis, Function, Offer, Origin};
use crate::types::{Signature, TypeId};

pub fn elaborate(analysis: Analysis) -> Program {
    assert!(analysis.is_clean, "only a clean analysis is elaborated");
    let Analysis { mut types, mut declared, mut bodies, top_level: (top_level, code), initial_values, .. } = analysis;
    let mentions = Mentions {
        functions: index_vec![false; declared.functions.len()],
        globals: index_vec![false; declared.globals.len()],
    };
    let mut wanted = Wanted { mentions, waiting: Vec::new() };
    declared.own_functions.iter().for_each(|&function| wanted.function(function));
    declared.own_globals.iter().for_each(|&global| wanted.mentions.globals[global] = true);
    for (_, offer) in &declared.offers {
        match *offer {
            Offer::Function(function) => wanted.function(function),
            Offer::Global(global) => wanted.mentions.globals[global] = true,
        }
    }

    let (home, facts) = (top_level.home.clone(), &top_level.facts);
    let mut elaborator = Elaborator::new(&mut types, &declared, &mut wanted, top_level.nodes, facts, home.clone());
    elaborator.locals = top_level.locals;
    let statements = elaborator.top_level(&code, &initial_values);
    let statements = counting::count(&mut elaborator, statements, 0);
    let top_level = Some(elaborator.finish(statements)).filter(|body| !body.statements.is_empty());

    let mut elaborated: IndexVec<_, _> = declared.functions.iter().map(|_| None).collect();
    while let Some(function) = wanted.waiting.pop() {
        let Some(body) = bodies.remove(&function) else { continue };
        let mut elaborator = Elaborator::new(&mut types, &declared, &mut wanted, body.nodes, &body.facts, body.home);
        (elaborator.locals, elaborator.result) = (body.locals, declared.functions[function].signature.result);
        let statements = elaborator.block(body.block);
        let parameters = declared.functions[function].signature.parameters.len();
        let statements = counting::count(&mut elaborator, statements, parameters);
        elaborated[function] = Some(elaborator.finish(statements));
    }

    let initialiser = top_level.map(|body| {
        let signature = Rc::new(Signature { parameters: Vec::new(), result: TypeId::NONE, is_variadic: false });
        let ty = types.function_pointer(signature.clone());
        elaborated.push(Some(body));
        wanted.mentions.functions.push(true);
        declared.functions.push(Function {
            name: "module.init".into(),
            origin: Origin::Initialiser,
            known: None,
            signature,
            ty,
        })
    });
    Program { types, declared, bodies: elaborated, initialiser, home, mentions: wanted.mentions }
}
