//! Statements and expressions.

mod assign;
mod builtin;
mod call;
mod collection;
mod construct;
mod convert;
mod expression;
mod fold;
mod intrinsic;
mod literal;
mod loops;
mod member;
mod operator;
mod statement;
mod switch;

use std::rc::Rc;

use super::Checker;
use super::frame::{Code, Env};
use super::program::{Body, Function, FunctionId, Origin};
use super::types::{Extent, Signature, TypeId};
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::Def;
use crate::syntax::ast;

/// For one variable, argument or result.
const LARGEST_ON_STACK: u64 = 1 << 30;

/// What the surroundings of an expression say about its literals.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    None,
    Type(TypeId),
    /// Only a literal that is too large for an `int` takes this type.
    Cast(TypeId),
    /// No type is wanted, but `[1, 2]` may make a `List`.
    Infer,
}

impl<'g> Checker<'g> {
    pub(super) fn function_body(&mut self, function: FunctionId, def: Def, env: Env<'g>) {
        let Some(syntax) = self.function_syntax(def) else { return };
        let (block, env) = match &syntax.body {
            Some(ast::Body::Parsed(block)) => (block, env),
            Some(ast::Body::Deferred(_)) => (&self.bodies.blocks[&def.decl], Env { tree: &self.bodies.tree, ..env }),
            None => return,
        };
        let (signature, span) = (self.program.functions[function].signature.clone(), self.decl(def).name);
        let body = self.within(env, |this| {
            this.frame.code = Code::Function { def, result: signature.result };
            this.frame.body.nodes.reserve(this.decl(def).span.range().len().min(1 << 16) / 4);
            let named = syntax.header.parameters.iter().map(|parameter| (this.text(parameter.name), parameter.name));
            let parameters: Vec<_> = syntax.owner.map(|_| ("self", span)).into_iter().chain(named).collect();
            for ((name, span), &ty) in parameters.into_iter().zip(&signature.parameters) {
                // A repeated parameter is reported with the declaration.
                if this.frame.scopes.get(name).is_none() {
                    this.declare(name, span, ty);
                }
            }
            let (statements, completes) = this.block(block);
            if completes
                && signature.result != TypeId::NONE
                && (signature.result != TypeId::UNKNOWN || !syntax.header.is_variadic)
            {
                let error =
                    Diagnostic::error(format!("`{}` can reach its end without returning a value", this.name_of(def)));
                let last = block
                    .last()
                    .map(|last| last.span)
                    .filter(|last| this.tree().source.line(last.start) != this.tree().source.line(span.start));
                this.report(
                    span,
                    last.into_iter().fold(error, |error, last| {
                        error.related(this.tree().source.excerpt(last), "this can complete")
                    }),
                );
            }
            this.warn_of_unused_variables(signature.parameters.len());
            Body { statements, ..std::mem::take(&mut this.frame.body) }
        });
        self.program.functions[function].body = Some(body);
    }

    pub(super) fn top_level(&mut self) {
        let body = self.within(self.frame.env.clone(), |this| {
            this.frame.code = Code::TopLevel;
            let mut statements = Vec::new();
            for statement in this.tree().top_level.iter() {
                if this.is_new(statement.span) {
                    this.statement(statement, &mut statements);
                }
            }
            this.warn_of_unused_variables(0);
            Body { statements, ..std::mem::take(&mut this.frame.body) }
        });
        if !body.statements.is_empty() {
            let signature = Rc::new(Signature { parameters: Vec::new(), result: TypeId::NONE, is_variadic: false });
            let function =
                Function { name: "module.init".into(), origin: Origin::Initialiser, signature, body: Some(body) };
            self.program.initialiser = Some(self.program.functions.push(function));
        }
    }

    #[inline]
    pub(super) fn stack_extent(&mut self, ty: TypeId, span: Span) -> Option<Extent> {
        let extent = self.extent(ty, span)?;
        if extent.size > LARGEST_ON_STACK {
            let error = Diagnostic::error(format!(
                "{} takes {} bytes, which is too large for the stack",
                self.show(ty),
                extent.size
            ));
            self.report(span, error.help("make it a global, or allocate it"));
        }
        Some(extent)
    }
}
