//! Whole bodies.

use crate::analysis::analyser::Analyser;
use crate::analysis::declared::FunctionId;
use crate::analysis::facts::{Body, Facts, Home, Meaning, TopLevel};
use crate::analysis::frame::{Env, Frame, Role};
use crate::c_headers::declaration::Access;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Def, library};
use crate::syntax::ast::{self, DeclId, DeclKind, Item, ItemKind};
use crate::types::{Extent, TypeId};

/// For one variable, argument or result.
const LARGEST_ON_STACK: u64 = 1 << 30;

impl<'g> Analyser<'g> {
    pub fn function_body(&mut self, function: FunctionId, def: Def, env: Env<'g>) {
        let decl = self.decl(def);
        let Some(syntax) = decl.function() else { return };
        let (code, env) = match &syntax.body {
            Some(ast::Body::Parsed(code)) => (code, env),
            Some(ast::Body::Deferred(_)) => {
                (&self.deferred.code[&def.decl()], Env { nodes: &self.deferred.nodes, ..env })
            }
            None => return,
        };
        let signature = self.declared.functions[function].signature.clone();
        let ((), frame) = self.in_frame(env, |this| {
            this.frame.role = Role::Function { def, result: signature.result };
            this.frame.facts = Facts::for_exprs(&code.exprs);
            this.frame.scopes.innermost.end = decl.span.end;
            let named = syntax.header.parameters.iter().map(|parameter| (this.text(parameter.name), parameter.name));
            let parameters: Vec<_> = syntax.owner.map(|_| ("self", decl.name)).into_iter().chain(named).collect();
            for ((name, span), &ty) in parameters.into_iter().zip(&signature.parameters) {
                // A repeated parameter is reported with the declaration.
                if this.frame.scopes.get(name).is_none() {
                    this.declare(name, span, ty, code.block.first().map_or(span.end, |first| first.span.start));
                }
            }
            let is_header_lost = signature.result == TypeId::UNKNOWN && syntax.header.is_variadic;
            if this.block(&code.block) && signature.result != TypeId::NONE && !is_header_lost {
                this.can_reach_its_end(def, &code.block);
            }
            this.check_returned_parameters();
            this.warn_of_unused_variables(signature.parameters.len());
        });
        self.keep_body(function, def, &code.block, frame, [decl.span, decl.name]);
    }

    /// For elaboration. The spans are those of the whole and of its name.
    pub fn keep_body(
        &mut self,
        function: FunctionId,
        def: Def,
        block: &'g [ast::Stmt],
        frame: Frame<'g>,
        spans: [Span; 2],
    ) {
        if !self.is_in_templates {
            let (nodes, home) = (frame.env.nodes, self.home(def.module, frame.env.nodes, spans[0], spans[1]));
            let is_borrowed = def.module != self.inquiry.module() && !library::contains(def.module);
            let home = Home { anchor: is_borrowed.then(|| self.inquiry.anchor(def)), ..home };
            self.bodies.insert(function, Body { nodes, block, home, locals: frame.locals, facts: frame.facts });
        }
    }

    fn can_reach_its_end(&mut self, def: Def, block: &[ast::Stmt]) {
        let (name, source) = (self.decl(def).name, &self.nodes().source);
        let error = Diagnostic::error(format!("`{}` can reach its end without returning a value", self.name_of(def)));
        let error = match block.last().filter(|last| source.line(last.span.start) != source.line(name.start)) {
            Some(last) => error.related(source.excerpt(self.nodes().first_word(last.span)), "this can complete"),
            None => error,
        };
        self.report(name, error);
    }

    pub fn top_level(&mut self, items: &'g [Item]) -> (Body<'g>, Vec<TopLevel<'g>>) {
        let mut parts = Vec::new();
        let ((), frame) = self.in_frame(self.frame.env.clone(), |this| {
            this.frame.role = Role::TopLevel;
            for item in items {
                if let ItemKind::Statement(statement) = &item.kind {
                    this.statement(statement);
                    parts.push(TopLevel::Statement(statement));
                } else if let ItemKind::Globals(decls) = &item.kind {
                    let decls = (decls.start.index()..decls.end.index()).map(DeclId::new);
                    parts.extend(decls.filter_map(|decl| this.initialise_global(decl)));
                }
            }
            this.warn_of_unused_variables(0);
        });
        let mut code = items.iter().filter(|item| item.is_code());
        let first = code.next().map(|item| item.span).unwrap_or_default();
        let span = first.to(code.next_back().map_or(first, |item| item.span));
        let home = self.home(frame.env.module, frame.env.nodes, span, Span { end: span.start, ..span });
        (Body { nodes: frame.env.nodes, block: &[], home, locals: frame.locals, facts: frame.facts }, parts)
    }

    /// A value that gives the global its type was analysed for that.
    fn initialise_global(&mut self, decl: DeclId) -> Option<TopLevel<'g>> {
        let def = self.inquiry.own_def(decl);
        let DeclKind::Global(binding) = self.decl(def).kind else { return None };
        let global = self.global(def, self.decl(def).name)?;
        let fact = self.place_fact(self.declared.globals[global].ty, Meaning::Global(global), Access::Plain);
        self.frame.facts.set(binding.pattern, fact);
        if let (Some(_), Some(value)) = (binding.ty, binding.value) {
            self.expect_kept(value, fact.ty);
        }
        Some(TopLevel::Global(global, binding))
    }

    #[inline]
    pub fn stack_extent(&mut self, ty: TypeId, span: Span) -> Option<Extent> {
        let extent = self.extent(ty, span)?;
        if extent.size > LARGEST_ON_STACK {
            let message = format!("{} takes {} bytes, which is too large for the stack", self.show(ty), extent.size);
            self.report(span, Diagnostic::error(message).help("make it a global, or allocate it"));
        }
        Some(extent)
    }
}
