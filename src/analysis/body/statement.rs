//! Statements. Each tells whether, by its shape, it can complete.

use crate::analysis::analyser::Analyser;
use crate::analysis::declared::Origin;
use crate::analysis::facts::{Callee, Fact, Meaning};
use crate::analysis::flow::Flow;
use crate::analysis::frame::{Bound, Construct, Context, Enclosing, Role};
use crate::analysis::known::BuiltIn;
use crate::c_headers::declaration::Access;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Namespace, library};
use crate::syntax::ast::{self, Binding, ExprId, ExprKind, Stmt, StmtKind};
use crate::types::TypeId;

/// Where a declaration hides a word that starts a statement.
const HIDING: [Namespace; 2] = [Namespace::Variable, Namespace::Function];

impl<'g> Analyser<'g> {
    pub fn block(&mut self, block: &'g [Stmt]) -> bool {
        let end = block.last().map_or(0, |last| last.span.end);
        self.scoped(end, |this| block.iter().filter(|statement| !this.statement(statement)).count() == 0)
    }

    pub fn statement(&mut self, statement: &'g Stmt) -> bool {
        let span = statement.span;
        match &statement.kind {
            StmtKind::Invalid { partial, block } => {
                // It may have been a loop, or a `return`.
                self.enclosed(Construct::Loop, |this| {
                    this.quietly(|this| partial.iter().for_each(|it| _ = this.block(std::slice::from_ref(it))));
                    this.block(block)
                });
                return false;
            }
            StmtKind::Expr(expr) => self.expression_statement(*expr),
            StmtKind::Var(bindings) => bindings.iter().for_each(|&binding| _ = self.variable(binding)),
            StmtKind::Const(binding) => {
                let (constant, name) = (self.evaluate(*binding), self.span(binding.pattern));
                self.bind(self.text(name), name, Bound::Constant(constant), span.end);
            }
            StmtKind::Return(value) => {
                self.return_statement(*value, span);
                self.frame.flow = Flow::default();
                return false;
            }
            StmtKind::Break => self.jump(true, span),
            StmtKind::Continue => self.jump(false, span),
            StmtKind::If { arms, otherwise } => return self.if_statement(arms, otherwise.as_deref(), span),
            StmtKind::While(test, body) => return self.while_loop(*test, body, span),
            StmtKind::DoWhile(body, test) => return self.do_loop(body, *test, span),
            StmtKind::For(it) => self.for_loop(it, span),
            StmtKind::ForIn { pattern, items, body } => self.for_in_loop(*pattern, *items, body, span),
            StmtKind::Switch(switch) => return self.switch(switch),
            StmtKind::Assert { condition, message } => self.assert(*condition, *message, self.nodes().first_word(span)),
            StmtKind::Defer(inner) => {
                if self.frame.scopes.innermost.depth == 0 {
                    self.error(self.nodes().first_word(span), "`defer` cannot stand at top level, where no block ends");
                }
                let flow = self.frame.flow.clone();
                self.enclosed(Construct::Defer, |this| this.block(std::slice::from_ref(inner)));
                self.frame.flow = flow;
            }
            StmtKind::Either { expr, otherwise } => match self.built_in(self.nodes().first_word(span), &HIDING) {
                Some(_) => return self.statement(otherwise),
                None => self.expression_statement(*expr),
            },
        }
        true
    }

    fn expression_statement(&mut self, expr: ExprId) {
        let nodes = self.nodes();
        let is_word = |this: &mut Self, name: ExprId, word: BuiltIn| {
            nodes.as_name(name) == Some(word.name()) && this.built_in(nodes[name].span, &HIDING).is_some()
        };
        match nodes[expr].kind {
            ExprKind::Name if is_word(self, expr, BuiltIn::Pass) => {
                self.frame.facts.set(expr, Fact::value(TypeId::NONE, Meaning::Pass));
            }
            ExprKind::Call(callee, arguments) if is_word(self, callee, BuiltIn::Assert) => {
                let fact = self.assert_call(&nodes[arguments], nodes[expr].span);
                self.frame.facts.set(expr, fact);
            }
            _ => {
                let is_echoed = !self.options.has_main && self.frame.scopes.innermost.depth == 0;
                let fact = self.expr(expr, if is_echoed { Context::Infer } else { Context::None });
                if is_echoed {
                    self.echo(expr, fact.ty);
                }
                if self.types.has_optionals && self.ends_the_program(fact) {
                    self.frame.flow = Flow::default();
                }
            }
        }
    }

    fn ends_the_program(&self, fact: Fact) -> bool {
        let Meaning::Call(call) = fact.meaning else { return false };
        let Callee::Function(function) = self.frame.facts.calls[call].callee else { return false };
        let function = &self.declared.functions[function];
        function.origin == Origin::Foreign && matches!(function.name.as_str(), "exit" | "_exit" | "abort")
    }

    pub fn variable(&mut self, binding: Binding) -> Fact {
        let ty = binding.ty.map(|ty| self.resolve_sized(ty));
        let value = binding.value.map(|value| match ty {
            Some(ty) => self.expect_kept(value, ty),
            None => self.inferred(value),
        });
        let ty = ty.or(value.map(|value| value.ty)).unwrap_or(TypeId::UNKNOWN);
        self.stack_extent(ty, self.span(binding.pattern));
        let fact =
            self.capture(binding.pattern, ty, self.span(binding.value.or(binding.ty).unwrap_or(binding.pattern)).end);
        if let (None, Some(value), Meaning::Local(local)) = (binding.ty, binding.value, fact.meaning)
            && matches!(self.nodes()[value].kind, ExprKind::String(_) | ExprKind::Brackets(_) | ExprKind::Braces(_))
        {
            self.frame.typed_by_literals.push(local);
        }
        binding.value.into_iter().for_each(|value| self.note_assignment(binding.pattern, value));
        fact
    }

    /// Declares the name in a pattern, from the offset `from` on.
    pub fn capture(&mut self, pattern: ExprId, ty: TypeId, from: u32) -> Fact {
        let name = self.span(pattern);
        let local = self.declare(self.text(name), name, ty, from);
        let fact = self.place_fact(ty, Meaning::Local(local), Access::Plain);
        self.frame.facts.set(pattern, fact);
        fact
    }

    /// The initialiser of a variable that has no type of its own.
    pub fn inferred(&mut self, expr: ExprId) -> Fact {
        match self.value(expr, Context::Infer) {
            Fact { ty: TypeId::NULL, .. } => {
                self.fail(self.span(expr), "`null` does not say which pointer type is meant; give the variable a type")
            }
            Fact { ty: TypeId::ABSENT, .. } => {
                let error = Diagnostic::error("`None` does not say what else the variable may hold");
                self.reject(self.span(expr), error.help("give it a type, as in `var x: int | None = None`"))
            }
            fact => {
                self.check_kept(expr, fact.ty);
                fact
            }
        }
    }

    fn return_statement(&mut self, value: Option<ExprId>, span: Span) {
        let keyword = self.nodes().first_word(span);
        if self.frame.enclosing.iter().any(|it| it.construct == Construct::Defer) {
            self.error(keyword, "`return` cannot leave a `defer`");
        }
        let (def, result) = match self.frame.role {
            Role::Function { def, result } => (Some(def), result),
            _ => {
                self.error(keyword, "`return` stands outside any function");
                (None, TypeId::UNKNOWN)
            }
        };
        match (value, def) {
            (Some(value), _) if result == TypeId::NONE && self.nodes().is_none(value) => {}
            (Some(value), Some(def)) if result == TypeId::NONE => {
                self.check_only(&[value]);
                let message = format!("`{}` has no result, so its `return` takes no value", self.name_of(def));
                self.report(self.span(value), Diagnostic::error(message).help("a result type is written after `->`"));
            }
            (Some(value), _) => {
                let returned = self.expect(value, result);
                self.check_returned(value, returned.ty);
            }
            (None, _)
                if result == TypeId::NONE || self.types.is_open(result) || self.types.present(result).is_some() => {}
            (None, _) => self.error(keyword, format!("this `return` needs a value of type {}", self.show(result))),
        }
    }

    fn jump(&mut self, is_break: bool, span: Span) {
        let (word, within) = if is_break { ("break", "loop or `switch`") } else { ("continue", "loop") };
        match self.frame.enclosing.iter_mut().rfind(|it| is_break || it.construct != Construct::Switch) {
            None => self.error(span, format!("`{word}` stands outside any {within}")),
            Some(Enclosing { construct: Construct::Defer, .. }) => {
                self.error(span, format!("`{word}` cannot leave a `defer`"))
            }
            Some(enclosing) if is_break => {
                enclosing.has_break = true;
                enclosing.at_breaks.join(std::mem::take(&mut self.frame.flow));
            }
            Some(enclosing) => {
                enclosing.has_continue = true;
                enclosing.at_continues.join(std::mem::take(&mut self.frame.flow));
            }
        }
    }

    pub fn enclosed<T>(&mut self, construct: Construct, work: impl FnOnce(&mut Self) -> T) -> (T, Enclosing) {
        let unvisited = || Enclosing {
            construct,
            has_break: false,
            has_continue: false,
            at_breaks: Flow::default(),
            at_continues: Flow::default(),
        };
        self.frame.enclosing.push(unvisited());
        let result = work(self);
        (result, self.frame.enclosing.pop().unwrap_or_else(unvisited))
    }

    fn if_statement(&mut self, arms: &'g [(ExprId, ast::Block)], otherwise: Option<&'g [Stmt]>, span: Span) -> bool {
        // Skipping the arms that are not taken is how the standard library treats each kind of type in its own way.
        let is_library = library::contains(self.frame.env.module);
        let (mut completes, mut after) = (false, Flow::default());
        for (test, block) in arms {
            let (known, start) = (self.condition(*test).constant(), self.span(*test).end);
            let if_false = self.fork(*test, true);
            let arm_completes = !(is_library && known == Some(0)) && self.block(block);
            after.join(std::mem::replace(&mut self.frame.flow, if_false));
            completes |= arm_completes;
            let end = block.last().map_or(start, |last| last.span.end);
            match known {
                Some(0) => self.frame.unreached.push(Span { start, end }),
                Some(_) if is_library => {
                    self.frame.flow = after;
                    return completes;
                }
                Some(_) if completes => self.frame.unreached.push(Span { start: end, end: span.end }),
                Some(_) => self.frame.unreached.push(Span { start: end, end: self.frame.scopes.innermost.end }),
                None => {}
            }
        }
        completes |= otherwise.is_none_or(|block| self.block(block));
        self.frame.flow.join(after);
        completes
    }
}
