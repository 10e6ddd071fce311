//! Which values an integer can have, as far as constants, masks and counting loops tell. It saves needless checks.

use std::cell::OnceCell;

use oxc_index::{IndexVec, index_vec};

use crate::elaborate::program::{Body, LocalId, Loop, NodeId, NodeKind, Stmt, StmtKind};
use crate::syntax::ast::BinaryOp;
use crate::syntax::with_stack;
use crate::types::Types;

/// How deep into an expression, and the variables that it mentions, a question goes.
const DEPTH: u32 = 8;

/// Both ends are included.
#[derive(Clone, Copy)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    pub fn is_within(self, low: i128, high: i128) -> bool {
        low <= self.low && self.high <= high
    }

    pub fn contains(self, value: i128) -> bool {
        self.low <= value && value <= self.high
    }

    fn spanning(values: [i128; 4]) -> Self {
        Self { low: values.into_iter().fold(i128::MAX, i128::min), high: values.into_iter().fold(i128::MIN, i128::max) }
    }
}

/// How a variable gets its values.
#[derive(Clone, Copy, Default)]
struct Writes {
    /// Taking its address counts as any number.
    count: u8,
    /// One that comes before every read.
    first: Option<NodeId>,
}

pub struct Ranges<'a> {
    types: &'a Types,
    body: &'a Body,
    /// The loops whose bodies are being lowered, outermost first.
    pub loops: Vec<&'a Loop>,
    /// Most functions never ask.
    writes: OnceCell<IndexVec<LocalId, Writes>>,
}

impl<'a> Ranges<'a> {
    pub fn new(types: &'a Types, body: &'a Body) -> Self {
        Self { types, body, loops: Vec::new(), writes: OnceCell::new() }
    }

    pub fn of(&self, node: NodeId) -> Range {
        self.range(node, &self.loops, DEPTH)
    }

    fn kind(&self, node: NodeId) -> &'a NodeKind {
        &self.body.nodes[node].kind
    }

    fn range(&self, node: NodeId, loops: &[&Loop], depth: u32) -> Range {
        let Some(integer) = self.types.representation(self.body.nodes[node].ty) else {
            return Range { low: i128::MIN, high: i128::MAX };
        };
        let of = |operand| self.range(operand, loops, depth - 1);
        let exact = match *self.kind(node) {
            NodeKind::Constant(bits) => Some(Range { low: integer.value(bits), high: integer.value(bits) }),
            _ if depth == 0 => None,
            // Any value but 0 becomes `True`.
            NodeKind::Convert(operand) if self.types.integer(self.body.nodes[node].ty).is_some() => Some(of(operand)),
            NodeKind::Binary(op, left, right) => Self::combine(op, || of(left), of(right)),
            NodeKind::Conditional { then, otherwise, .. } => {
                let (one, other) = (of(then), of(otherwise));
                Some(Range::spanning([one.low, one.high, other.low, other.high]))
            }
            NodeKind::Local(local) => self.of_variable(local, loops, depth - 1),
            _ => None,
        };
        // What does not fit wraps around.
        let whole = Range { low: integer.min(), high: integer.max() };
        exact.filter(|range| range.is_within(whole.low, whole.high)).unwrap_or(whole)
    }

    fn combine(op: BinaryOp, left: impl Fn() -> Range, right: Range) -> Option<Range> {
        let corners = |operate: fn(i128, i128) -> Option<i128>| {
            let Range { low, high } = left();
            let [a, b, c, d] = [(low, right.low), (low, right.high), (high, right.low), (high, right.high)];
            Some(Range::spanning([operate(a.0, a.1)?, operate(b.0, b.1)?, operate(c.0, c.1)?, operate(d.0, d.1)?]))
        };
        match op {
            BinaryOp::Add => corners(i128::checked_add),
            BinaryOp::Subtract => corners(i128::checked_sub),
            BinaryOp::Multiply => corners(i128::checked_mul),
            BinaryOp::Divide if right.low > 0 => corners(i128::checked_div),
            BinaryOp::ShiftRight if right.is_within(0, 63) => corners(|value, count| Some(value >> count)),
            BinaryOp::ShiftLeft if right.is_within(0, 63) => corners(|value, count| value.checked_mul(1 << count)),
            BinaryOp::Remainder if right.low > 0 => {
                let left = left();
                Some(Range { low: left.low.clamp(1 - right.high, 0), high: left.high.clamp(0, right.high - 1) })
            }
            BinaryOp::BitAnd if right.low >= 0 && right.low == right.high => Some(Range { low: 0, ..right }),
            BinaryOp::BitAnd => {
                let masks = [left(), right].into_iter().filter(|mask| mask.low >= 0);
                Some(Range { low: 0, high: masks.map(|mask| mask.high).min()? })
            }
            BinaryOp::BitOr | BinaryOp::BitXor if right.low >= 0 => {
                let left = Some(left()).filter(|left| left.low >= 0)?;
                let past = (left.high.max(right.high) + 1).cast_unsigned().next_power_of_two().cast_signed();
                Some(Range { low: if op == BinaryOp::BitOr { left.low.max(right.low) } else { 0 }, high: past - 1 })
            }
            _ => None,
        }
    }

    fn of_variable(&self, local: LocalId, loops: &[&Loop], depth: u32) -> Option<Range> {
        let Writes { count, first } = self.writes.get_or_init(|| self.survey())[local];
        if count == 1 {
            return Some(self.range(first?, loops, depth));
        }
        (count == 2).then_some(())?;
        let is_it = |node| matches!(*self.kind(node), NodeKind::Local(other) if other == local);
        let counting = |(at, it): (usize, &&Loop)| match (self.kind(it.step?), self.kind(it.test)) {
            (&NodeKind::Update { target, value, .. }, &NodeKind::Binary(test, counter, limit))
                if it.tests_first && is_it(target) && is_it(self.unwidened(counter)) =>
            {
                Some((&loops[..at], value, test, limit))
            }
            _ => None,
        };
        let (outer, next, test, limit) = loops.iter().enumerate().find_map(counting)?;
        let NodeKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), current, step) = *self.kind(next) else {
            return None;
        };
        matches!(self.kind(current), NodeKind::Current).then_some(())?;
        let [start, limit, step] = [first?, limit, step].map(|node| self.range(node, outer, depth));
        let step = if op == BinaryOp::Add { step } else { Range { low: -step.high, high: -step.low } };
        let inside = match test {
            BinaryOp::Less if step.low >= 0 => Range { low: start.low, high: limit.high - 1 },
            BinaryOp::LessEqual if step.low >= 0 => Range { low: start.low, high: limit.high },
            BinaryOp::Greater if step.high <= 0 => Range { low: limit.low + 1, high: start.high },
            BinaryOp::GreaterEqual if step.high <= 0 => Range { low: limit.low, high: start.high },
            _ => return None,
        };
        // The last step must not wrap around, or the loop would go on from the type's other end.
        let integer = self.types.integer(self.body.locals[local].ty)?;
        let stepped = Range { low: inside.low + step.low, high: inside.high + step.high };
        (inside.low <= inside.high && stepped.is_within(integer.min(), integer.max())).then_some(inside)
    }

    /// Looks through a conversion that keeps every value.
    fn unwidened(&self, node: NodeId) -> NodeId {
        let NodeKind::Convert(operand) = *self.kind(node) else { return node };
        match [operand, node].map(|it| self.types.integer(self.body.nodes[it].ty)) {
            [Some(from), Some(to)] if to.min() <= from.min() && from.max() <= to.max() => operand,
            _ => node,
        }
    }

    fn survey(&self) -> IndexVec<LocalId, Writes> {
        let mut writes = index_vec![Writes::default(); self.body.locals.len()];
        for node in &self.body.nodes {
            match node.kind {
                // Elaboration gives each of its own temporaries a value before it reads it.
                NodeKind::Assign { target, value } if let NodeKind::Local(local) = *self.kind(target) => {
                    writes[local].note(1, self.body.locals[local].name.is_empty().then_some(value));
                }
                NodeKind::Update { target, .. } if let NodeKind::Local(local) = *self.kind(target) => {
                    writes[local].note(1, None);
                }
                NodeKind::AddressOf(place) if let NodeKind::Local(local) = *self.kind(place) => {
                    writes[local].note(u8::MAX, None);
                }
                NodeKind::Statements(ref block) => self.survey_block(block, &mut writes),
                _ => {}
            }
        }
        self.survey_block(&self.body.statements, &mut writes);
        writes
    }

    fn survey_block(&self, block: &[Stmt], writes: &mut IndexVec<LocalId, Writes>) {
        for statement in block {
            let mut inner = |block| with_stack(|| self.survey_block(block, writes));
            match &statement.kind {
                StmtKind::Declare(local, value) => writes[*local].note(1, *value),
                StmtKind::Zero(target) if let NodeKind::Local(local) = *self.kind(*target) => {
                    writes[local].note(u8::MAX, None);
                }
                StmtKind::Block(block) | StmtKind::Defer(block) => inner(block),
                StmtKind::Loop(it) => inner(&it.body),
                StmtKind::If { arms, otherwise } => {
                    arms.iter().map(|arm| &arm.body[..]).chain([&otherwise[..]]).for_each(inner)
                }
                StmtKind::Switch { cases, default, .. } => {
                    cases.iter().map(|(_, block)| &block[..]).chain([&default[..]]).for_each(inner)
                }
                StmtKind::Zero(_) | StmtKind::Evaluate(_) | StmtKind::Prepare(_) | StmtKind::Return(_) => {}
                StmtKind::Break | StmtKind::Continue => {}
            }
        }
    }
}

impl Writes {
    fn note(&mut self, count: u8, first: Option<NodeId>) {
        *self = Self { count: self.count.saturating_add(count), first: self.first.or(first) };
    }
}
