//! Loops. Every form becomes the one `Loop`.

use super::assign::Change;
use super::builder::Elaborator;
use super::call::Operands;
use super::program::{Block, LocalId, Loop, NodeId, NodeKind, StmtKind};
use crate::analysis::{BoundArgument, Callee, Known, Meaning};
use crate::syntax::ast::{self, BinaryOp, ExprId, ExprKind, UnaryOp};
use crate::types::TypeId;

/// How a `for ... in` gets its items.
pub struct Iteration {
    setup: Vec<NodeId>,
    test: NodeId,
    pub item: NodeId,
    step: Option<NodeId>,
    /// The temporary through which `__next__` hands over an item that holds handles.
    handover: Option<LocalId>,
}

impl Elaborator<'_> {
    pub fn while_loop(&mut self, test: ExprId, body: &[ast::Stmt], tests_first: bool) -> StmtKind {
        let test_span = self.syntax[test].span;
        StmtKind::Loop(Box::new(Loop {
            test: self.expr(test),
            test_span,
            tests_first,
            body: self.block(body),
            step: None,
        }))
    }

    pub fn for_loop(&mut self, it: &ast::For) -> StmtKind {
        let start = match (self.syntax[it.variable.pattern].kind, it.variable.value) {
            (ExprKind::Name, Some(start)) => StmtKind::Evaluate(self.change(it.variable.pattern, Change::Set(start))),
            _ => self.variable(it.variable),
        };
        let (variable, test) = (self.expr(it.variable.pattern), self.expr(it.test));
        let (ty, amount) = (self.ty(variable), self.expr(it.step));
        let meaning = if self.types.pointee(ty).is_some() { Meaning::Plain } else { Meaning::Operands(ty) };
        let step = Some(self.update(variable, BinaryOp::Add, amount, meaning, false));
        let repeat = Loop { test, test_span: self.span, tests_first: true, body: self.block(&it.body), step };
        StmtKind::Block(vec![self.stmt(start), self.stmt(StmtKind::Loop(Box::new(repeat)))])
    }

    pub fn for_in_loop(&mut self, pattern: ExprId, items: ExprId, body: &[ast::Stmt]) -> StmtKind {
        let iteration = self.at(self.syntax[items].span, |this| this.iteration(items));
        let (variable, item) = (self.captured(pattern), iteration.item);
        let mut round = vec![StmtKind::Declare(variable, Some(item))];
        if iteration.handover.is_some() {
            let nothing = self.zero(self.ty(item));
            round = vec![
                StmtKind::Declare(variable, Some(self.adopt(item))),
                StmtKind::Evaluate(self.initialise(item, nothing)),
            ];
        }
        round.push(StmtKind::Block(self.block(body)));
        let round = round.into_iter().map(|kind| self.stmt(kind)).collect();
        StmtKind::Block(self.repeat(iteration, round))
    }

    pub fn repeat(&mut self, Iteration { setup, test, step, handover, .. }: Iteration, body: Block) -> Block {
        let setup = StmtKind::Prepare(self.node(NodeKind::Sequence(setup.into()), TypeId::NONE));
        let repeat = StmtKind::Loop(Box::new(Loop { test, test_span: self.span, tests_first: true, body, step }));
        let handover = handover.map(|local| StmtKind::Declare(local, None));
        [setup].into_iter().chain(handover).chain([repeat]).map(|kind| self.stmt(kind)).collect()
    }

    fn iteration(&mut self, items: ExprId) -> Iteration {
        let (fact, mut setup) = (self.fact(items), Vec::new());
        if let Meaning::Call(call) = fact.meaning
            && let Callee::Range = self.facts.calls[call].callee
        {
            return self.range(items, &self.facts.calls[call].arguments, fact.ty);
        } else if let Some(length) = self.length_of(items) {
            let base = if fact.is_stored {
                self.lasting(items, &mut setup).place
            } else {
                let array = self.expr(items);
                let first = self.decay(array);
                self.remember(first, &mut setup)
            };
            let start = self.integer(0, TypeId::INT);
            let counting = self.count(start, length, false, setup);
            return Iteration { item: self.element(base, counting.item), ..counting };
        }
        let start = self.implicit(items, Known::Iter);
        let iterator = if self.declared.functions[start].known == Some(Known::Walk) {
            let subject = self.expr(items);
            let subject = if self.types.pointee(fact.ty).is_some() { self.dereference(subject) } else { subject };
            let subject = self.remember(subject, &mut setup);
            let receiver = self.receiver(subject);
            self.invoke(start, receiver, &[])
        } else {
            self.call_method(start, items, Operands::default(), false)
        };
        let (iterator, next) = (self.remember(iterator, &mut setup), self.implicit(items, Known::Next));
        let element = self.types.pointee(self.declared.functions[next].signature.parameters[1]);
        let (receiver, item) = (self.receiver(iterator), self.temporary(element.expect("`__next__` takes a pointer")));
        let out = self.address_of(item);
        let handover = self.holds_handles(item).then(|| self.locals.last_idx());
        Iteration { setup, test: self.invoke(next, receiver, &[out]), item, step: None, handover }
    }

    fn range(&mut self, call: ExprId, arguments: &[BoundArgument], ty: TypeId) -> Iteration {
        let mut setup = Vec::new();
        let value = |argument: &BoundArgument| {
            let value = self.expect(argument.value, ty);
            self.remember(value, &mut setup)
        };
        let values: Vec<_> = arguments.iter().map(value).collect();
        let (start, stop) = if let [stop] = values[..] { (self.integer(0, ty), stop) } else { (values[0], values[1]) };
        let Some(length) = self.implied(call, Known::RangeLength) else {
            let descends = values.get(2).is_some_and(|&step| !matches!(self.kind(step), NodeKind::Constant(1)));
            return self.count(start, stop, descends, setup);
        };
        let (step, zero) = (values[2], self.integer(0, ty));
        if let Some(amount) = self.harmless_step(stop, step) {
            return self.count_by(start, stop, amount, setup);
        }
        let is_negated = matches!(self.syntax[arguments[2].value].kind, ExprKind::Unary(UnaryOp::Negate, _));
        let descends = match self.types.integer(ty).is_some_and(|integer| integer.is_signed) {
            true => self.binary(BinaryOp::Less, step, zero),
            false => self.integer(is_negated.into(), TypeId::BOOL),
        };
        let (none, rounds) =
            (self.integer(0, TypeId::UINT64), self.call_function(length, &[start, stop, step, descends]));
        let (mut counting, item) = (self.count(none, rounds, false, setup), self.temporary(ty));
        counting.setup.push(self.assign(item, start));
        let advance = self.update(item, BinaryOp::Add, step, Meaning::Operands(ty), false);
        Iteration { item, step: Some(self.sequence(Vec::from_iter(counting.step), advance)), ..counting }
    }

    /// The step, if constants show that it cannot carry a counter past the end of its type.
    fn harmless_step(&self, stop: NodeId, step: NodeId) -> Option<i128> {
        let (&NodeKind::Constant(last), &NodeKind::Constant(amount)) = (self.kind(stop), self.kind(step)) else {
            return None;
        };
        let integer = self.types.integer(self.ty(stop))?;
        let (last, amount) = (integer.value(last), integer.value(amount));
        // An unsigned step in the upper half may have been written as a negative one.
        let is_plain = amount != 0 && amount.abs() <= integer.max() / 2;
        (is_plain && (integer.min()..=integer.max()).contains(&(last + amount))).then_some(amount)
    }

    /// By ones, from `start` up or down to `stop`.
    pub fn count(&mut self, start: NodeId, stop: NodeId, descends: bool, setup: Vec<NodeId>) -> Iteration {
        self.count_by(start, stop, if descends { -1 } else { 1 }, setup)
    }

    fn count_by(&mut self, start: NodeId, stop: NodeId, step: i128, mut setup: Vec<NodeId>) -> Iteration {
        let ty = self.ty(start);
        let stop = if matches!(self.kind(stop), NodeKind::Local(_)) { stop } else { self.remember(stop, &mut setup) };
        let (item, amount) = (self.temporary(ty), self.integer(step.abs(), ty));
        setup.push(self.assign(item, start));
        let (is_short, advance) =
            if step < 0 { (BinaryOp::Greater, BinaryOp::Subtract) } else { (BinaryOp::Less, BinaryOp::Add) };
        let step = Some(self.update(item, advance, amount, Meaning::Operands(ty), false));
        Iteration { setup, test: self.binary(is_short, item, stop), item, step, handover: None }
    }
}
