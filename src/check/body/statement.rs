//! Statements. Each tells whether, by its shape, it can complete.

use super::Context;
use crate::check::Checker;
use crate::check::frame::{Code, Construct, Enclosing, Meaning};
use crate::check::program::{Arm, Block, NodeId, NodeKind, Stmt, StmtKind};
use crate::check::types::TypeId;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Def, Namespace, library};
use crate::syntax::ast::{self, Binding, DeclId, DeclKind, ExprId, ExprKind};

impl<'g> Checker<'g> {
    pub(super) fn block(&mut self, block: &'g [ast::Stmt]) -> (Block, bool) {
        self.scoped(|this| {
            let mut statements = Vec::with_capacity(block.len());
            let mut completes = true;
            for statement in block {
                completes &= this.statement(statement, &mut statements);
            }
            (statements, completes)
        })
    }

    pub(super) fn statement(&mut self, statement: &'g ast::Stmt, out: &mut Block) -> bool {
        let span = statement.span;
        let (kind, completes) = match &statement.kind {
            ast::StmtKind::Invalid(block) => {
                // It may have been a loop, or a `return`.
                self.enclosed(Construct::Loop, |this| this.block(block));
                return false;
            }
            ast::StmtKind::Expr(expr) => (self.expression_statement(*expr).map(StmtKind::Evaluate), true),
            ast::StmtKind::Var(bindings) => {
                out.extend(
                    bindings.iter().map(|&binding| Stmt { kind: self.variable(binding), offset: binding.name.start }),
                );
                return true;
            }
            ast::StmtKind::Global(decl) => (self.initialise_global(*decl), true),
            ast::StmtKind::Const(binding) => {
                let constant = self.evaluate(*binding);
                self.bind(self.text(binding.name), binding.name, Meaning::Constant(constant));
                return true;
            }
            ast::StmtKind::Return(value) => (Some(self.return_statement(*value, span)), false),
            ast::StmtKind::Break => (Some(self.jump(true, span)), true),
            ast::StmtKind::Continue => (Some(self.jump(false, span)), true),
            ast::StmtKind::If { arms, otherwise } => some(self.if_statement(arms, otherwise.as_deref())),
            ast::StmtKind::While(test, body) => some(self.while_loop(*test, body)),
            ast::StmtKind::DoWhile(body, test) => some(self.do_loop(body, *test)),
            ast::StmtKind::For(it) => (Some(self.for_loop(it, span)), true),
            ast::StmtKind::ForIn { name, items, body } => (Some(self.for_in_loop(*name, *items, body, span)), true),
            ast::StmtKind::Switch(switch) => some(self.switch(switch)),
            ast::StmtKind::Assert { condition, message } => {
                (Some(StmtKind::Evaluate(self.assert(*condition, *message, span))), true)
            }
            ast::StmtKind::Defer(inner) => {
                if self.frame.scopes.depth == 0 {
                    self.error(span, "`defer` cannot stand at top level, where no block ends");
                }
                let ((block, _), _) = self.enclosed(Construct::Defer, |this| this.block(std::slice::from_ref(inner)));
                (Some(StmtKind::Defer(block)), true)
            }
            ast::StmtKind::Either { expr, otherwise } => {
                if !self.is_defined(span, &[Namespace::Variable, Namespace::Function]) {
                    return self.statement(otherwise, out);
                }
                (self.expression_statement(*expr).map(StmtKind::Evaluate), true)
            }
        };
        out.extend(kind.map(|kind| Stmt { kind, offset: span.start }));
        completes
    }

    fn expression_statement(&mut self, expr: ExprId) -> Option<NodeId> {
        let tree = self.tree();
        let is_word = |this: &mut Self, name: ExprId, word| {
            tree.as_name(name) == Some(word)
                && !this.is_defined(tree[name].span, &[Namespace::Variable, Namespace::Function])
        };
        match tree[expr].kind {
            ExprKind::Name if is_word(self, expr, "pass") => None,
            ExprKind::Call(callee, arguments)
                if matches!(tree[arguments].len(), 1 | 2) && is_word(self, callee, "assert") =>
            {
                Some(self.assert(tree[arguments][0], tree[arguments].get(1).copied(), tree[expr].span))
            }
            _ => {
                let node = self.expr(expr, Context::None);
                let is_repl_item = self.options.repl_start.is_some() && self.frame.scopes.depth == 0;
                Some(if is_repl_item { self.echo(node, expr) } else { node })
            }
        }
    }

    pub(super) fn variable(&mut self, binding: Binding) -> StmtKind {
        let ty = binding.ty.map(|ty| self.resolve_sized(ty));
        let value = binding.value.map(|value| match ty {
            Some(ty) => self.expect(value, ty),
            None => self.inferred(value),
        });
        let ty = ty.or(value.map(|value| self.ty(value))).unwrap_or(TypeId::UNKNOWN);
        self.stack_extent(ty, binding.name);
        StmtKind::Declare(self.declare(self.text(binding.name), binding.name, ty), value)
    }

    /// The initialiser of a variable that has no type of its own.
    pub(in crate::check) fn inferred(&mut self, expr: ExprId) -> NodeId {
        let node = self.value(expr, Context::Infer);
        if self.ty(node) == TypeId::NULL {
            return self
                .fail(self.span(expr), "`null` does not say which pointer type is meant; give the variable a type");
        }
        node
    }

    fn initialise_global(&mut self, decl: DeclId) -> Option<StmtKind> {
        let DeclKind::Global(binding) = self.tree().decls[decl].kind else { return None };
        let global = self.global(Def { module: self.program.module, decl }, binding.name)?;
        let ty = self.program.globals[global].ty;
        let target = self.node(NodeKind::Global(global), ty);
        let Some(value) = binding.value else {
            // It starts at zero, and only a call above could have changed that.
            return self.frame.has_called.then_some(StmtKind::Zero(target));
        };
        let value = if binding.ty.is_some() { self.expect(value, ty) } else { self.inferred(value) };
        Some(StmtKind::Evaluate(self.node(NodeKind::Assign { target, value }, ty)))
    }

    fn return_statement(&mut self, value: Option<ExprId>, span: Span) -> StmtKind {
        if self.frame.enclosing.iter().any(|it| it.construct == Construct::Defer) {
            self.error(span, "`return` cannot leave a `defer`");
        }
        let (name, result) = match self.frame.code {
            Code::Function { def, result } => (self.name_of(def), result),
            _ => {
                self.error(span, "`return` stands outside any function");
                ("", TypeId::UNKNOWN)
            }
        };
        match value {
            Some(value) if result == TypeId::NONE => {
                self.check_only(&[value]);
                let error = Diagnostic::error(format!("`{name}` has no result, so its `return` takes no value"));
                self.report(self.span(value), error.help("a result type is written after `->`"));
            }
            Some(value) => return StmtKind::Return(Some(self.expect(value, result))),
            None if result == TypeId::NONE || result == TypeId::UNKNOWN => {}
            None => self.error(span, format!("this `return` needs a value of type {}", self.show(result))),
        }
        StmtKind::Return(None)
    }

    fn jump(&mut self, is_break: bool, span: Span) -> StmtKind {
        let (word, within) = if is_break { ("break", "loop or `switch`") } else { ("continue", "loop") };
        match self.frame.enclosing.iter_mut().rfind(|it| is_break || it.construct != Construct::Switch) {
            None => self.error(span, format!("`{word}` stands outside any {within}")),
            Some(Enclosing { construct: Construct::Defer, .. }) => {
                self.error(span, format!("`{word}` cannot leave a `defer`"))
            }
            Some(enclosing) if is_break => enclosing.has_break = true,
            Some(enclosing) => enclosing.has_continue = true,
        }
        if is_break { StmtKind::Break } else { StmtKind::Continue }
    }

    pub(super) fn enclosed<T>(&mut self, construct: Construct, work: impl FnOnce(&mut Self) -> T) -> (T, Enclosing) {
        let unvisited = || Enclosing { construct, has_break: false, has_continue: false };
        self.frame.enclosing.push(unvisited());
        let result = work(self);
        (result, self.frame.enclosing.pop().unwrap_or_else(unvisited))
    }

    fn if_statement(
        &mut self,
        arms: &'g [(ExprId, ast::Block)],
        mut otherwise: Option<&'g [ast::Stmt]>,
    ) -> (StmtKind, bool) {
        let (mut checked, mut completes) = (Vec::with_capacity(arms.len()), false);
        for (test, block) in arms {
            let condition = self.condition(*test);
            // This is how the standard library's generics treat each kind of type in its own way.
            if let (true, NodeKind::Constant(is_taken)) =
                (library::contains(self.frame.env.module), self.kind(condition))
            {
                if *is_taken == 0 {
                    continue;
                }
                otherwise = Some(block);
                break;
            }
            let (body, arm_completes) = self.block(block);
            checked.push(Arm { condition, offset: self.span(*test).start, body });
            completes |= arm_completes;
        }
        let (otherwise, rest_completes) = otherwise.map_or((Vec::new(), true), |block| self.block(block));
        (StmtKind::If { arms: checked, otherwise }, completes || rest_completes)
    }
}

fn some((kind, completes): (StmtKind, bool)) -> (Option<StmtKind>, bool) {
    (Some(kind), completes)
}
