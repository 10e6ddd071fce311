//! Loops. Every form becomes the one `Loop`.

use super::Context;
use super::operator::Operand;
use crate::check::Checker;
use crate::check::frame::Construct;
use crate::check::items::Path;
use crate::check::program::{Block, Loop, NodeId, NodeKind, Stmt, StmtKind};
use crate::check::types::{RecordId, Type, TypeId};
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::Namespace;
use crate::syntax::ast::{self, BinaryOp, ExprId, ExprKind, UnaryOp};

/// How a `for ... in` gets its items.
struct Iteration {
    setup: Vec<NodeId>,
    test: NodeId,
    item: NodeId,
    step: Option<NodeId>,
}

impl<'g> Checker<'g> {
    fn loop_body(&mut self, body: &'g [ast::Stmt]) -> Block {
        self.enclosed(Construct::Loop, |this| this.block(body)).0.0
    }

    fn repeat(&self, test: NodeId, at: Span, body: Block, step: Option<NodeId>) -> Loop {
        Loop { test, test_offset: at.start, tests_first: true, body, step }
    }

    pub(super) fn while_loop(&mut self, test: ExprId, body: &'g [ast::Stmt]) -> (StmtKind, bool) {
        let condition = self.condition(test);
        let ((body, _), jumps) = self.enclosed(Construct::Loop, |this| this.block(body));
        let is_endless =
            matches!(self.tree()[self.tree().without_parentheses(test)].kind, ExprKind::Bool(true) | ExprKind::Invalid);
        (StmtKind::Loop(Box::new(self.repeat(condition, self.span(test), body, None))), !is_endless || jumps.has_break)
    }

    pub(super) fn do_loop(&mut self, body: &'g [ast::Stmt], test: ExprId) -> (StmtKind, bool) {
        let ((body, completes), jumps) = self.enclosed(Construct::Loop, |this| this.block(body));
        let condition = self.condition(test);
        let repeat = Loop { tests_first: false, ..self.repeat(condition, self.span(test), body, None) };
        (StmtKind::Loop(Box::new(repeat)), completes || jumps.has_break || jumps.has_continue)
    }

    pub(super) fn for_loop(&mut self, it: &'g ast::For, span: Span) -> StmtKind {
        let (name_span, name) = (it.variable.name, self.text(it.variable.name));
        if let Some(first) = self.frame.scopes.innermost(name).filter(|_| it.declares) {
            self.defined_twice(name, name_span, first);
        }
        self.scoped(|this| {
            let declaration = it.declares.then(|| this.variable(it.variable));
            let variable = this.named_value(Path { qualifier: None, name: name_span }, None, Context::None);
            let target = this.assignable(variable, name_span);
            let start = declaration.or_else(|| {
                let value = this.expect(it.variable.value?, this.ty(target));
                Some(StmtKind::Evaluate(this.node(NodeKind::Assign { target, value }, this.ty(target))))
            });
            let test = this.condition(it.test);
            let step = this.for_step(target, name_span, it.step);
            let body = this.loop_body(&it.body);
            let repeat = StmtKind::Loop(Box::new(this.repeat(test, span, body, Some(step))));
            StmtKind::Block(start.into_iter().chain([repeat]).map(|kind| Stmt { kind, offset: span.start }).collect())
        })
    }

    fn for_step(&mut self, target: NodeId, name_span: Span, step: ExprId) -> NodeId {
        let (tree, name, span, ty) = (self.tree(), self.text(name_span), self.span(step), self.ty(target));
        let first_node = self.frame.body.nodes.next_idx();
        let amount = match self.program.types[ty] {
            Type::Pointer(_) => self.value(step, Context::None),
            Type::Integer(_) | Type::Float32 | Type::Float64 | Type::Unknown => self.expect(step, ty),
            _ => {
                return self.fail(
                    name_span,
                    format!("a `for` counts with an integer, a float or a pointer, not {}", self.show(ty)),
                );
            }
        };
        let assigns = |kind: &NodeKind| match (kind, self.kind(target)) {
            (NodeKind::Assign { target, .. } | NodeKind::Update { target, .. }, variable) => {
                match (self.kind(*target), variable) {
                    (NodeKind::Local(one), NodeKind::Local(other)) => one == other,
                    (NodeKind::Global(one), NodeKind::Global(other)) => one == other,
                    _ => false,
                }
            }
            _ => false,
        };
        let advice = format!("the step is the amount added to `{name}`: write `1` to count by one");
        if self.frame.body.nodes[first_node..].iter().any(|node| assigns(&node.kind)) {
            return self.reject(span, Diagnostic::error(format!("this step assigns to `{name}`")).help(advice));
        }
        if let ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, left, right) =
            tree[tree.without_parentheses(step)].kind
            && [left, right].iter().any(|&operand| tree.as_name(operand) == Some(name))
        {
            self.report(span, Diagnostic::warning(format!("this step adds `{name}` to itself")).help(advice));
        }
        self.update(target, BinaryOp::Add, amount.into(), false, span)
    }

    pub(super) fn for_in_loop(&mut self, name: Span, items: ExprId, body: &'g [ast::Stmt], span: Span) -> StmtKind {
        let iteration = self.iteration(items).unwrap_or_else(|| {
            let invalid = self.invalid();
            Iteration { setup: Vec::new(), test: invalid, item: invalid, step: None }
        });
        let statement = |kind| Stmt { kind, offset: span.start };
        let body = self.scoped(|this| {
            let variable = this.declare(this.text(name), name, this.ty(iteration.item));
            [StmtKind::Declare(variable, Some(iteration.item)), StmtKind::Block(this.loop_body(body))].map(statement)
        });
        let repeat = StmtKind::Loop(Box::new(self.repeat(iteration.test, span, body.into(), iteration.step)));
        StmtKind::Block(iteration.setup.into_iter().map(StmtKind::Evaluate).chain([repeat]).map(statement).collect())
    }

    fn iteration(&mut self, items: ExprId) -> Option<Iteration> {
        let (tree, span) = (self.tree(), self.span(items));
        if let ExprKind::Call(callee, arguments) = tree[tree.without_parentheses(items)].kind
            && tree.as_name(callee) == Some("range")
            && !self.is_defined(tree[callee].span, &[Namespace::Function, Namespace::Type])
        {
            return self.range(&tree[arguments], span);
        }
        let items = self.container(items);
        self.iteration_over(items, span)
    }

    /// What a loop over `items` would give.
    pub(super) fn item_type_of(&mut self, items: NodeId, span: Span) -> Option<TypeId> {
        self.iteration_over(items, span).map(|iteration| self.ty(iteration.item))
    }

    fn iteration_over(&mut self, items: NodeId, span: Span) -> Option<Iteration> {
        if let Type::Array(element, length) = self.program.types[self.ty(items)] {
            let mut setup = Vec::new();
            let first = self.first_element(items, element);
            let base = self.remember(first, &mut setup);
            let (start, stop) = (self.integer(0, TypeId::INT), self.integer(length.into(), TypeId::INT));
            let counting = self.count(start, stop, false, setup, span);
            return Some(Iteration {
                item: self.node(NodeKind::Element { index: counting.item, base }, element),
                ..counting
            });
        }
        let (receiver, record) = self.receiver(items, span, "looped over")?;
        self.iterate(receiver, record, span)
    }

    fn iterate(&mut self, receiver: NodeId, record: RecordId, span: Span) -> Option<Iteration> {
        let (start, _) = self.protocol(record, "__iter__", 0, span, "looped over")?;
        let mut setup = Vec::new();
        let iterator = self.call_function(Some(start), &[receiver], span);
        let iterator = self.remember(iterator, &mut setup);
        let (receiver, record) = self.receiver(iterator, span, "used as an iterator")?;
        let (next, signature) = self.protocol(record, "__next__", 1, span, "used as an iterator")?;
        let Some(element) =
            self.program.types.pointee(signature.parameters[1]).filter(|_| signature.result == TypeId::BOOL)
        else {
            self.error(span, "an iterator's method must be `__next__(out: ptr[T]) -> bool`");
            return None;
        };
        self.stack_extent(element, span)?;
        let item = self.temporary(element);
        let out = self.address_of(item);
        Some(Iteration { setup, test: self.call_function(Some(next), &[receiver, out], span), item, step: None })
    }

    fn range(&mut self, arguments: &[ExprId], span: Span) -> Option<Iteration> {
        if !(1..=3).contains(&arguments.len()) {
            self.check_only(arguments);
            self.error(span, "`range` takes `(stop)`, `(start, stop)` or `(start, stop, step)`");
            return None;
        }
        let operands: Vec<_> = arguments.iter().map(|&argument| self.probe(argument)).collect();
        let ty = self.common_of(&operands, span)?;
        if self.program.types.integer(ty).is_none() {
            self.error(span, format!("`range` counts with integers, not {}", self.show(ty)));
            return None;
        }
        let mut setup = Vec::new();
        let mut values: Vec<_> = operands.into_iter().map(|operand| self.settle(operand, ty)).collect();
        values.iter_mut().for_each(|value| *value = self.remember(*value, &mut setup));
        let (start, stop) = if let [stop] = values[..] { (self.integer(0, ty), stop) } else { (values[0], values[1]) };
        let Some(&step) = values.get(2) else { return Some(self.count(start, stop, false, setup, span)) };

        // An unsigned type holds no negative step, but `range(n, 0, -1)` plainly counts down.
        let is_written_negative = matches!(self.tree()[arguments[2]].kind, ExprKind::Unary(UnaryOp::Negate, _));
        let zero = self.integer(0, ty);
        let descends = match self.program.types.integer(ty)?.is_signed {
            true => self.operate(BinaryOp::Less, step.into(), zero.into(), span),
            false => self.boolean(is_written_negative),
        };
        if let (&NodeKind::Constant(descends), &NodeKind::Constant(amount)) = (self.kind(descends), self.kind(step))
            && amount == self.program.types.integer(ty)?.wrap(if descends == 0 { 1 } else { -1 })
        {
            return Some(self.count(start, stop, descends != 0, setup, span));
        }
        // A longer step could carry the counter past the end of its type, so the rounds are counted instead.
        let length = self.builtin("range_length", vec![ty], span);
        let rounds = self.call_function(length, &[start, stop, step, descends], span);
        let none = self.integer(0, TypeId::UINT64);
        let mut counting = self.count(none, rounds, false, setup, span);
        let item = self.temporary(ty);
        counting.setup.push(self.node(NodeKind::Assign { target: item, value: start }, ty));
        let advance = self.update(item, BinaryOp::Add, step.into(), false, span);
        Some(Iteration { item, step: Some(self.sequence(Vec::from_iter(counting.step), advance)), ..counting })
    }

    /// By ones, from `start` up or down to `stop`.
    fn count(&mut self, start: NodeId, stop: NodeId, descends: bool, mut setup: Vec<NodeId>, span: Span) -> Iteration {
        let ty = self.ty(start);
        let stop = if matches!(self.kind(stop), NodeKind::Local(_)) { stop } else { self.remember(stop, &mut setup) };
        let item = self.temporary(ty);
        setup.push(self.node(NodeKind::Assign { target: item, value: start }, ty));
        let (is_short, advance) =
            if descends { (BinaryOp::Greater, BinaryOp::Subtract) } else { (BinaryOp::Less, BinaryOp::Add) };
        let one = Operand::from(self.integer(1, ty));
        let test = self.operate(is_short, item.into(), stop.into(), span);
        Iteration { setup, test, item, step: Some(self.update(item, advance, one, false, span)) }
    }
}
