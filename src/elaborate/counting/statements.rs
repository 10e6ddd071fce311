//! Counting for variables, and at the ends of statements.

use super::state::{Counter, Owners};
use super::survey::Survey;
use crate::analysis::Known;
use crate::diagnostic::Span;
use crate::elaborate::builder::Elaborator;
use crate::elaborate::program::{Block, LocalId, NodeId, NodeKind, Stmt, StmtKind};
use crate::syntax::with_stack;
use crate::types::TypeId;

/// The body's first locals are its `parameters`.
pub fn count(body: &mut Elaborator, statements: Block, parameters: usize) -> Block {
    let types = body.nodes.iter().map(|node| node.ty).chain(body.locals.iter().map(|local| local.ty));
    if !body.types.has_handles || !types.into_iter().any(|ty| body.types.holds_handles(ty)) {
        return statements;
    }
    let mut counter =
        Counter { survey: Survey::of(body), body, declared: Default::default(), statement: Owners::default() };
    let mut counted = Vec::with_capacity(statements.len() + 4);
    for parameter in (0..parameters).map(LocalId::new) {
        let (usage, local) = (counter.survey.usages[parameter], &counter.body.locals[parameter]);
        // One that may change has to own what it holds.
        if (usage.is_addressed || usage.assignments > 0) && counter.body.types.holds_handles(local.ty) {
            counter.body.span = local.span;
            let variable = counter.body.local(parameter);
            counted.extend(counter.counting(variable, Known::Retain));
            counter.defer_release(variable, &mut counted);
        }
    }
    statements.into_iter().for_each(|statement| counter.statement(statement, &mut counted));
    counted
}

impl Counter<'_, '_> {
    fn block(&mut self, block: &mut Block) {
        for statement in std::mem::replace(block, Vec::with_capacity(block.len())) {
            with_stack(|| self.statement(statement, block));
        }
    }

    fn statement(&mut self, mut statement: Stmt, out: &mut Block) {
        let span = statement.span;
        self.body.span = span;
        match &mut statement.kind {
            StmtKind::Evaluate(node) => *node = self.whole(*node, span, Self::effect),
            StmtKind::Prepare(node) => {
                let (node, owners) = self.within(*node, true, Self::effect);
                self.zero_first(&owners, out);
                out.push(self.body.stmt(StmtKind::Evaluate(node)));
                return owners.temporaries.iter().for_each(|owner| self.defer_release(owner.variable, out));
            }
            &mut StmtKind::Declare(local, value) => return self.declare(local, value, out),
            &mut StmtKind::Zero(target) if self.body.holds_handles(target) => {
                out.extend(self.counting(target, Known::Release));
            }
            StmtKind::Block(block) | StmtKind::Defer(block) => self.block(block),
            StmtKind::If { arms, otherwise } => {
                for arm in arms {
                    arm.condition = self.whole(arm.condition, arm.span, Self::owned);
                    self.block(&mut arm.body);
                }
                self.block(otherwise);
            }
            StmtKind::Loop(it) => {
                it.test = self.whole(it.test, it.test_span, Self::owned);
                it.step = it.step.map(|step| self.whole(step, it.test_span, Self::effect));
                self.block(&mut it.body);
            }
            StmtKind::Switch { subject, cases, default, .. } => {
                *subject = self.whole(*subject, span, Self::owned);
                cases.iter_mut().map(|(_, block)| block).chain([default]).for_each(|block| self.block(block));
            }
            StmtKind::Return(Some(value)) => *value = self.whole(*value, span, Self::owned),
            StmtKind::Return(None) | StmtKind::Break | StmtKind::Continue | StmtKind::Zero(_) => {}
        }
        out.push(statement);
    }

    /// The value is built in the variable itself, since an `__init__` may keep its address.
    fn declare(&mut self, local: LocalId, value: Option<NodeId>, out: &mut Block) {
        let (value, owners) = value.map(|value| self.within(value, false, Self::owned)).unzip();
        let owners = owners.unwrap_or_default();
        self.zero_first(&owners, out);
        out.push(self.body.stmt(StmtKind::Declare(local, value)));
        owners.temporaries.iter().rev().for_each(|owner| out.extend(self.counting(owner.variable, Known::Release)));
        self.declared.insert(local);
        if self.body.types.holds_handles(self.body.locals[local].ty) {
            let variable = self.body.local(local);
            self.defer_release(variable, out);
        }
    }

    /// An expression with the release of its temporaries.
    fn whole(&mut self, node: NodeId, span: Span, visit: fn(&mut Self, NodeId) -> NodeId) -> NodeId {
        self.body.span = span;
        let (node, owners) = self.within(node, false, visit);
        let mut zeros = Vec::new();
        self.zero_first(&owners, &mut zeros);
        let first = (!zeros.is_empty()).then(|| self.body.node(NodeKind::Statements(zeros), TypeId::NONE));
        let node = self.then_release(node, &owners.temporaries);
        self.body.after(Vec::from_iter(first), node)
    }

    fn within(&mut self, node: NodeId, are_lasting: bool, visit: fn(&mut Self, NodeId) -> NodeId) -> (NodeId, Owners) {
        if !self.effects(node).has_handles {
            return (node, Owners::default());
        }
        // An assignment that is the whole statement comes after all else in it.
        let inner = match *self.body.kind(node) {
            NodeKind::Assign { target, value } if self.body.variable_around(target).is_some() => value,
            _ => node,
        };
        self.statement =
            Owners { are_lasting, may_release: are_lasting || self.effects(inner).may_release, ..Owners::default() };
        self.find_assigned(inner);
        (visit(self, node), std::mem::take(&mut self.statement))
    }

    fn zero_first(&mut self, owners: &Owners, out: &mut Block) {
        let uncertain = owners.temporaries.iter().filter(|owner| owner.branches > 0);
        out.extend(uncertain.map(|owner| self.body.stmt(StmtKind::Zero(owner.variable))));
    }

    fn counting(&mut self, variable: NodeId, change: Known) -> Block {
        let mut steps = Vec::new();
        self.body.each_handle(variable, change, &mut steps);
        steps.into_iter().map(|step| self.body.stmt(StmtKind::Evaluate(step))).collect()
    }

    fn defer_release(&mut self, variable: NodeId, out: &mut Block) {
        let release = self.counting(variable, Known::Release);
        out.push(self.body.stmt(StmtKind::Defer(release)));
    }
}
