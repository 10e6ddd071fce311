//! Matches the arguments of a call with the parameters of whatever it calls. It knows nothing of types.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::analysis::facts::{Arguments, BoundArgument};
use crate::syntax::Nodes;
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::Signature;

pub type PositionOf<'a> = &'a dyn Fn(&str) -> Option<usize>;

#[derive(Clone, Copy)]
pub struct Parameters<'a> {
    pub required: usize,
    pub count: usize,
    pub is_variadic: bool,
    /// Where the parameter of a name is, if they can be named. If not, `name=value` goes by its position, and fails as a value.
    pub position_of: Option<PositionOf<'a>>,
}

pub struct Matching {
    pub arguments: Arguments,
    pub mismatches: Vec<Mismatch>,
}

/// All but the first are about the argument that is written so.
pub enum Mismatch {
    TooFew,
    Extra(ExprId),
    UnknownName(ExprId),
    Repeated(ExprId, usize),
    AfterNamed(ExprId),
}

impl Matching {
    /// Which of `count` parameters have no argument.
    pub fn left_out(&self, count: usize) -> impl Iterator<Item = usize> + use<> {
        let mut is_given: SmallVec<_, 8> = std::iter::repeat_n(false, count).collect();
        self.arguments.iter().filter_map(|it| it.parameter).for_each(|at| is_given[at as usize] = true);
        (0..count).filter(move |&at| !is_given[at])
    }
}

impl Parameters<'_> {
    pub fn between(required: usize, count: usize) -> Self {
        Self { required, count, is_variadic: false, position_of: None }
    }

    pub fn of(signature: &Signature) -> Self {
        let count = signature.parameters.len();
        Self { is_variadic: signature.is_variadic, ..Self::between(count, count) }
    }

    pub fn bind(self, nodes: &Nodes, written: &[ExprId]) -> Matching {
        let mut binding = Matching { arguments: Arguments::with_capacity(written.len()), mismatches: Vec::new() };
        let (mut positional, mut named) = (0, FxHashSet::default());
        let mut has_names = false;
        for &argument in written {
            let (value, parameter) = match (nodes[argument].kind, self.position_of) {
                (ExprKind::Named { name, value }, Some(position_of)) => {
                    has_names = true;
                    let parameter = match position_of(nodes.text(nodes[name].span)) {
                        None => Err(Mismatch::UnknownName(argument)),
                        Some(at) if at < positional || !named.insert(at) => Err(Mismatch::Repeated(argument, at)),
                        Some(at) => Ok(Some(at)),
                    };
                    (value, parameter)
                }
                _ if has_names => (argument, Err(Mismatch::AfterNamed(argument))),
                _ if positional < self.count => {
                    positional += 1;
                    (argument, Ok(Some(positional - 1)))
                }
                _ => (argument, if self.is_variadic { Ok(None) } else { Err(Mismatch::Extra(argument)) }),
            };
            let parameter = parameter.map_err(|mismatch| binding.mismatches.push(mismatch)).ok().flatten();
            binding.arguments.push(BoundArgument { value, parameter: parameter.map(|at| at as u32) });
        }
        if (positional..self.required).any(|at| !named.contains(&at)) {
            binding.mismatches.push(Mismatch::TooFew);
        }
        binding
    }
}
