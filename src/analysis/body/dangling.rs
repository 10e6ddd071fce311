//! The pointers that one expression shows to outlive what they point at.

use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Arguments, Callee, Fact, LocalId, Meaning};
use crate::analysis::frame::Role;
use crate::diagnostic::Diagnostic;
use crate::modules::library;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind};
use crate::syntax::with_stack;
use crate::types::{Type, TypeId};

/// The methods of a collection that keep their arguments.
const STORING: [&str; 7] = ["append", "insert", "add", "setdefault", "extend", "update", "__setitem__"];

/// What a pointer points into.
#[derive(Clone, Copy, PartialEq)]
enum Lender {
    /// A `str` that the expression builds, which nothing else can hold.
    NewText,
    /// One that it gets from a call.
    TemporaryText,
    LocalText(LocalId),
    LocalMemory(LocalId),
}

impl Analyser<'_> {
    /// A value of type `ty` that a variable, a field or an element is to keep.
    #[inline]
    pub fn expect_kept(&mut self, value: ExprId, ty: TypeId) -> Fact {
        let fact = self.expect(value, ty);
        self.check_kept(value, fact.ty);
        fact
    }

    pub fn check_kept(&mut self, value: ExprId, ty: TypeId) {
        for (expr, lender) in self.lenders(value, ty) {
            if matches!(lender, Lender::NewText | Lender::TemporaryText) {
                let error =
                    Diagnostic::error("this `str` is a temporary, so its pointer would dangle after the statement");
                let help =
                    "keep the `str` itself, in a variable or a field of that type, and take the pointer from there";
                self.report(self.span(expr), error.help(help));
            }
        }
    }

    /// For a value that goes into a collection as a `ty`.
    pub fn check_collected(&mut self, value: ExprId, ty: TypeId) {
        for (expr, _) in self.lenders(value, ty).into_iter().filter(|&(_, lender)| lender == Lender::NewText) {
            let error =
                Diagnostic::error("the collection would keep only a pointer to this new `str`, which would dangle");
            self.report(
                self.span(expr),
                error.help("make it a collection of `str`, as in `List[str]`, which holds its text"),
            );
        }
    }

    /// For a call of the method `name` of a collection.
    pub fn check_stored_arguments(&mut self, name: &str, arguments: &Arguments, parameters: &[TypeId]) {
        for argument in arguments.iter().filter(|_| STORING.contains(&name)) {
            argument.parameter.into_iter().for_each(|at| self.check_collected(argument.value, parameters[at as usize]));
        }
    }

    pub fn check_returned(&mut self, value: ExprId, ty: TypeId) {
        for (expr, lender) in self.lenders(value, ty) {
            let error = match lender {
                Lender::LocalMemory(local) => {
                    let name = &self.frame.locals[local].name;
                    Diagnostic::error(format!(
                        "this returns an address in the local `{name}`, which ends with the call"
                    ))
                    .help("return the value, or have the caller pass the memory")
                }
                Lender::LocalText(local) if self.is_parameter(local) => {
                    self.frame.returned_parameters.push((expr, local));
                    continue;
                }
                Lender::LocalText(local) => self.local_text_is_returned(local),
                Lender::NewText | Lender::TemporaryText => {
                    Diagnostic::error("this returns the pointer of a temporary `str`, which would dangle")
                        .help("return the `str` itself")
                }
            };
            self.report(self.span(expr), error);
        }
    }

    /// The caller holds a parameter's text, unless the function gives it another anywhere in its body.
    pub fn check_returned_parameters(&mut self) {
        if self.frame.returned_parameters.is_empty() {
            return;
        }
        let mut is_assigned = vec![false; self.frame.locals.len()];
        for (expr, _) in self.frame.facts.iter() {
            if let ExprKind::Assign { target, .. } = self.nodes()[expr].kind
                && self.settled(target).is_some_and(|fact| self.types.holds_handles(fact.ty))
                && let Some(Meaning::Local(local)) = self.settled(self.whole_of(target)).map(|fact| fact.meaning)
            {
                is_assigned[local.index()] = true;
            }
        }
        for (expr, local) in std::mem::take(&mut self.frame.returned_parameters) {
            if is_assigned[local.index()] {
                let error =
                    self.local_text_is_returned(local).note("it is assigned to, so the caller may not hold its text");
                self.report(self.span(expr), error);
            }
        }
    }

    fn local_text_is_returned(&self, local: LocalId) -> Diagnostic {
        let name = &self.frame.locals[local].name;
        let error =
            format!("this returns the pointer of a `str` in the local `{name}`, which lets go of it as the call ends");
        let help =
            "return the `str` itself. A variable that holds only literals can be a pointer: `var s: ptr[int8] = \"a\"`";
        Diagnostic::error(error).help(help)
    }

    fn is_parameter(&self, local: LocalId) -> bool {
        let Role::Function { def, .. } = self.frame.role else { return false };
        let listed = self.decl(def).function().map_or(0, |function| function.header.parameters.len());
        local.index() < listed + usize::from(self.decl(def).is_method())
    }

    /// What analysis has found of `expr`, if it has been there.
    pub fn settled(&self, expr: ExprId) -> Option<Fact> {
        self.frame.facts.get(self.nodes().without_parentheses(expr))
    }

    /// The expressions whose pointers `value` may give: it looks through casts, conditionals and arithmetic.
    pub fn pointer_sources(&self, value: ExprId) -> Vec<(ExprId, Fact)> {
        let (nodes, mut waiting, mut sources) = (self.nodes(), vec![value], Vec::new());
        while let Some(expr) = waiting.pop().map(|expr| nodes.without_parentheses(expr)) {
            let Some(fact) = self.settled(expr) else { continue };
            let is_pointer = self.types.pointee(fact.ty).is_some();
            match (nodes[expr].kind, fact.meaning) {
                (_, Meaning::Text(_) | Meaning::Constant(_)) => {}
                (ExprKind::Conditional { then, otherwise, .. }, _) => waiting.extend([otherwise, then]),
                (ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, left, right), Meaning::Plain) if is_pointer => {
                    waiting.extend([right, left])
                }
                (_, Meaning::Call(call)) if is_pointer && let Callee::Cast = self.frame.facts.calls[call].callee => {
                    waiting.push(self.frame.facts.calls[call].arguments[0].value)
                }
                _ => sources.push((expr, fact)),
            }
        }
        sources
    }

    /// What lends the pointers that `value` holds once it is a `ty`. The library looks after its own.
    #[inline]
    fn lenders(&self, value: ExprId, ty: TypeId) -> Vec<(ExprId, Lender)> {
        let mut found = Vec::new();
        if !library::contains(self.frame.env.module) {
            self.find_lenders(value, ty, &mut found);
        }
        found
    }

    fn find_lenders(&self, value: ExprId, ty: TypeId, found: &mut Vec<(ExprId, Lender)>) {
        let (nodes, ty) = (self.nodes(), self.types.present(ty).unwrap_or(ty));
        if let Type::Pointer(_) = self.types[ty] {
            let sources = self.pointer_sources(value).into_iter();
            return found.extend(sources.filter_map(|(expr, fact)| Some((expr, self.lender(expr, fact)?))));
        } else if !matches!(self.types[ty], Type::Array(..) | Type::Record(_)) {
            return;
        }
        let expr = nodes.without_parentheses(value);
        let mut within = |part, ty| with_stack(|| self.find_lenders(part, ty, found));
        match (nodes[expr].kind, self.settled(expr).map(|fact| fact.meaning), &self.types[ty]) {
            (ExprKind::Conditional { then, otherwise, .. }, ..) => {
                [then, otherwise].into_iter().for_each(|it| within(it, ty))
            }
            (ExprKind::Brackets(items), _, &Type::Array(element, _)) => {
                nodes[items].iter().for_each(|&it| within(it, element))
            }
            (ExprKind::Brackets(entries) | ExprKind::Braces(entries), _, &Type::Record(record)) => {
                let mut inner = Vec::new();
                for &entry in &nodes[entries] {
                    let (item, value) = if let ExprKind::Pair(key, value) = nodes[entry].kind {
                        (key, Some(value))
                    } else {
                        (entry, None)
                    };
                    for (part, &ty) in [item].into_iter().chain(value).zip(&self.types.records[record].arguments) {
                        with_stack(|| self.find_lenders(part, ty, &mut inner));
                    }
                }
                // The literal has reported those.
                found.extend(inner.into_iter().filter(|&(_, lender)| lender != Lender::NewText));
            }
            (_, Some(Meaning::Call(call)), _) if let Callee::Fields = self.frame.facts.calls[call].callee => {
                for argument in &self.frame.facts.calls[call].arguments {
                    let field = argument.parameter.and_then(|at| self.types.field(ty, at));
                    field.into_iter().for_each(|field| within(argument.value, field.ty));
                }
            }
            _ => {}
        }
    }

    /// `expr` gives a pointer, or becomes one.
    fn lender(&self, expr: ExprId, fact: Fact) -> Option<Lender> {
        let place = match (self.nodes()[expr].kind, &self.types[fact.ty]) {
            _ if self.types.is_str(fact.ty) => return self.holder_of_text(expr),
            (ExprKind::Addr(place), _) => place,
            (_, Type::Array(..)) => expr,
            _ => return None,
        };
        let Meaning::Local(local) = self.settled(self.whole_of(place))?.meaning else { return None };
        Some(Lender::LocalMemory(local))
    }

    /// `None` if the text is a literal's, a global's, or held by an object that may well last.
    fn holder_of_text(&self, expr: ExprId) -> Option<Lender> {
        let (nodes, whole) = (self.nodes(), self.whole_of(expr));
        let fact = self.settled(whole)?;
        match (nodes[whole].kind, fact.meaning) {
            (_, Meaning::Local(local)) => Some(Lender::LocalText(local)),
            (ExprKind::Index(object, _), _)
                if self.settled(object).is_some_and(|it| self.collection_of(it.ty).is_some()) =>
            {
                self.builds_text(object).then_some(Lender::NewText)
            }
            (ExprKind::Assign { target, .. }, _) => self.holder_of_text(target),
            (_, Meaning::Text(_)) | (ExprKind::Brackets(_) | ExprKind::Conditional { .. }, _) => None,
            _ if fact.place.is_some() => None,
            _ => Some(if self.builds_text(whole) { Lender::NewText } else { Lender::TemporaryText }),
        }
    }

    /// Whether it is the work of the library, other than fetching what a collection holds.
    fn builds_text(&self, expr: ExprId) -> bool {
        let function = match self.settled(expr).map(|fact| fact.meaning) {
            Some(Meaning::Overloaded { function, .. } | Meaning::GetItem(function)) => function,
            Some(Meaning::Call(call)) => match self.frame.facts.calls[call].callee {
                Callee::Function(function) | Callee::Method { function, .. } => function,
                Callee::Pointer(_) | Callee::Fields | Callee::Object(_) => return false,
                _ => return true,
            },
            _ => return false,
        };
        let module = self.declared.functions[function].origin.def().map(|def| def.module);
        module.is_some_and(|module| library::contains(module) && module != library::COLLECTIONS)
    }

    /// The outermost value in whose own memory `expr` lies.
    fn whole_of(&self, mut expr: ExprId) -> ExprId {
        loop {
            expr = self.nodes().without_parentheses(expr);
            match (self.nodes()[expr].kind, self.settled(expr).map(|fact| fact.meaning)) {
                (ExprKind::Member(whole, _), Some(Meaning::Field(_)))
                | (ExprKind::Index(whole, _), Some(Meaning::Plain))
                    if self.settled(whole).is_some_and(|fact| self.types.is_aggregate(fact.ty)) =>
                {
                    expr = whole
                }
                _ => return expr,
            }
        }
    }
}
