//! Statements.

use rustc_hash::FxHashMap;

use super::builder::Elaborator;
use super::program::{Arm, Block, GlobalId, LocalId, NodeKind, Stmt, StmtKind};
use crate::analysis::{Facts, Known, Meaning, TopLevel};
use crate::syntax::ast::{self, Binding, ExprId};
use crate::types::{Type, TypeId};

impl<'a> Elaborator<'a> {
    pub fn block(&mut self, block: &[ast::Stmt]) -> Block {
        let mut statements = Vec::with_capacity(block.len());
        block.iter().for_each(|statement| self.at(statement.span, |this| this.statement(statement, &mut statements)));
        statements
    }

    pub fn top_level(&mut self, code: &[TopLevel], initial_values: &'a FxHashMap<GlobalId, Facts>) -> Block {
        let mut statements = Vec::new();
        for part in code {
            match *part {
                TopLevel::Statement(statement) => {
                    self.at(statement.span, |this| this.statement(statement, &mut statements))
                }
                TopLevel::Global(global, binding) => {
                    self.span = self.syntax[binding.pattern].span;
                    let kind = self.initialise_global(binding, initial_values.get(&global));
                    statements.extend(kind.map(|kind| self.stmt(kind)));
                }
            }
        }
        statements
    }

    /// `facts` are its value's, if that gave the global its type.
    fn initialise_global(&mut self, binding: Binding, facts: Option<&'a Facts>) -> Option<StmtKind> {
        let target = self.expr(binding.pattern);
        let Some(value) = binding.value else {
            // It starts at zero, and only a call above could have changed that.
            return (self.calls > 0).then_some(StmtKind::Zero(target));
        };
        let outer = self.facts;
        self.facts = facts.unwrap_or(outer);
        let value = self.expect(value, self.ty(target));
        self.facts = outer;
        Some(StmtKind::Evaluate(self.assign(target, value)))
    }

    fn statement(&mut self, statement: &ast::Stmt, out: &mut Block) {
        let kind = match &statement.kind {
            ast::StmtKind::Invalid { .. } => unreachable!("a clean analysis has no invalid statement"),
            ast::StmtKind::Either { expr, otherwise } if self.facts.get(*expr).is_none() => {
                return self.statement(otherwise, out);
            }
            ast::StmtKind::Expr(expr) if self.fact(*expr).meaning == Meaning::Pass => return,
            ast::StmtKind::Expr(expr) | ast::StmtKind::Either { expr, .. } => {
                let node = self.expr(*expr);
                let echo = self.implied(*expr, Known::Echo);
                StmtKind::Evaluate(echo.map_or(node, |echo| self.call_function(echo, &[node])))
            }
            ast::StmtKind::Var(bindings) => {
                let declare = |&binding: &Binding| {
                    let span = self.syntax[binding.pattern].span.to(statement.span);
                    Stmt { kind: self.variable(binding), span }
                };
                return out.extend(bindings.iter().map(declare));
            }
            ast::StmtKind::Const(_) => return,
            ast::StmtKind::Return(value) => StmtKind::Return((self.result != TypeId::NONE).then(|| match value {
                Some(value) => self.expect(*value, self.result),
                None => self.zero(self.result),
            })),
            ast::StmtKind::Break => StmtKind::Break,
            ast::StmtKind::Continue => StmtKind::Continue,
            ast::StmtKind::If { arms, otherwise } => self.if_statement(arms, otherwise.as_deref()),
            ast::StmtKind::While(test, body) => self.while_loop(*test, body, true),
            ast::StmtKind::DoWhile(body, test) => self.while_loop(*test, body, false),
            ast::StmtKind::For(it) => self.for_loop(it),
            ast::StmtKind::ForIn { pattern, items, body } => self.for_in_loop(*pattern, *items, body),
            ast::StmtKind::Switch(switch) => self.switch(switch),
            ast::StmtKind::Assert { condition, message } => StmtKind::Evaluate(self.assert(*condition, *message)),
            ast::StmtKind::Defer(inner) => StmtKind::Defer(self.block(std::slice::from_ref(inner))),
        };
        out.push(self.stmt(kind));
    }

    pub fn captured(&self, pattern: ExprId) -> LocalId {
        let Meaning::Local(local) = self.fact(pattern).meaning else { unreachable!("a pattern declares a variable") };
        local
    }

    pub fn variable(&mut self, binding: Binding) -> StmtKind {
        let local = self.captured(binding.pattern);
        StmtKind::Declare(local, binding.value.map(|value| self.expect(value, self.locals[local].ty)))
    }

    /// An arm that cannot be taken is left out, and in the standard library it has not even been analysed.
    fn if_statement(&mut self, arms: &[(ExprId, ast::Block)], otherwise: Option<&[ast::Stmt]>) -> StmtKind {
        let mut kept = Vec::with_capacity(arms.len());
        for (test, block) in arms {
            match self.fact(*test).constant() {
                Some(0) => {}
                Some(_) => return StmtKind::If { arms: kept, otherwise: self.block(block) },
                None => kept.push(Arm {
                    condition: self.expr(*test),
                    span: self.syntax[*test].span,
                    body: self.block(block),
                }),
            }
        }
        StmtKind::If { arms: kept, otherwise: self.block(otherwise.unwrap_or_default()) }
    }

    fn switch(&mut self, switch: &ast::Switch) -> StmtKind {
        let subject = self.expr(switch.subject);
        let (ty, mut cases) = (self.ty(subject), Vec::with_capacity(switch.cases.len()));
        for (labels, block) in &switch.cases {
            let value = |&label: &ExprId| {
                let label = self.expect(label, ty);
                let NodeKind::Constant(bits) = *self.kind(label) else { unreachable!("a `case` label is a constant") };
                bits
            };
            cases.push((Vec::from_iter(labels.iter().map(value)), self.block(block)));
        }
        let is_full = match self.types[ty] {
            Type::Enum(id) if switch.default.is_none() => {
                self.types.enums[id].missing_from(cases.iter().flat_map(|(values, _)| values).copied()).is_empty()
            }
            _ => false,
        };
        StmtKind::Switch { subject, cases, default: self.block(switch.default.as_deref().unwrap_or_default()), is_full }
    }
}
