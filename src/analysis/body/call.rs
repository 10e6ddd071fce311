//! Calls of functions, methods and function pointers.

use super::binder::Parameters;
use crate::analysis::analyser::Analyser;
use crate::analysis::declarations::{Head, Path, Resolution};
use crate::analysis::facts::{Arguments, Call, Callee, Fact, Meaning};
use crate::analysis::frame::{Bound, Context};
use crate::analysis::index::Definition;
use crate::analysis::known::Known;
use crate::c_headers::declaration::Declaration;
use crate::diagnostic::Span;
use crate::modules::{Def, Namespace, library};
use crate::syntax::ast::{DeclKind, ExprId, ExprKind};
use crate::types::{RecordId, TypeId};

/// The parts of a call, after its callee's name.
#[derive(Clone, Copy)]
pub struct CallSyntax<'a> {
    /// What stands in square brackets before the arguments: types, or perhaps an index.
    pub brackets: Option<&'a [ExprId]>,
    pub arguments: &'a [ExprId],
    pub context: Context,
    pub span: Span,
}

impl<'g> Analyser<'g> {
    pub fn call(&mut self, callee: ExprId, arguments: &'g [ExprId], context: Context, span: Span) -> Fact {
        let nodes = self.nodes();
        let (head, brackets) = match nodes[callee].kind {
            ExprKind::Index(head, inside) => (head, Some(&nodes[inside])),
            _ => (callee, None),
        };
        let call = CallSyntax { brackets, arguments, context, span };
        if matches!(nodes[head].kind, ExprKind::TypeWord(_) | ExprKind::PointerType(_)) {
            let ty = self.resolve(callee);
            return self.cast(ty, arguments, span);
        }
        let (direct, name) = match (self.path(head, false), nodes[head].kind) {
            (Some(path), _) => (self.call_by_name(path, callee, call), self.span(callee)),
            (None, ExprKind::Member(object, name)) => (self.call_member(head, object, name, call), name),
            _ => (None, self.span(callee)),
        };
        let fact = direct.unwrap_or_else(|| self.call_pointer(callee, self.text(name), call));
        self.check_c_call(fact, span);
        fact
    }

    /// `None` if the callee is an ordinary expression, as a variable's name is.
    fn call_by_name(&mut self, path: Path, callee: ExprId, call: CallSyntax<'g>) -> Option<Fact> {
        if self.variable_type(path).is_some_and(|ty| self.is_callable(ty, call.brackets.is_some())) {
            return None;
        }
        let item = match self.item(path, Namespace::Function) {
            Some(Resolution::Source(def)) => return Some(self.call_declared(def, None, call)),
            Some(Resolution::C(header, Declaration::Function { location, signature })) if call.brackets.is_none() => {
                let function = self.c_function(header, &location, &signature, path.name);
                self.frame.facts.set(callee, function);
                return Some(self.call_pointer(callee, self.text(path.name), call));
            }
            None => match self.named_type(path) {
                Ok(Head::Generic(def)) if call.brackets.is_none() => return Some(self.construct_inferred(def, call)),
                Ok(_) => {
                    let ty = self.resolve(callee);
                    return Some(self.construct(ty, call));
                }
                Err(item) => item,
            },
            unusable => unusable,
        };
        if item.is_none() {
            if let Some(fact) = path.qualifier.is_none().then(|| self.built_in_call(path.name, call)).flatten() {
                return Some(fact);
            } else if matches!(self.item(path, Namespace::Variable), Some(Resolution::Ambiguous(_)))
                || call.brackets.is_some() && self.variable_type(path).is_some()
            {
                return None;
            }
        }
        self.unusable(path, Namespace::Function, item);
        Some(self.check_only(call.arguments))
    }

    pub fn variable_type(&mut self, path: Path) -> Option<TypeId> {
        match self.frame.scopes.get(self.text(path.name)).filter(|_| path.qualifier.is_none()).map(|it| &it.bound) {
            Some(Bound::Local(local)) => Some(self.frame.locals[*local].ty),
            Some(Bound::Constant(_)) => None,
            None => match self.item(path, Namespace::Variable)? {
                Resolution::Source(def) if !matches!(self.decl(def).kind, DeclKind::Const(_)) => {
                    self.global(def, path.name).map(|global| self.declared.globals[global].ty)
                }
                Resolution::C(header, Declaration::Variable { ty, .. }) => Some(self.c_type(header, &ty)),
                _ => None,
            },
        }
    }

    fn is_callable(&self, ty: TypeId, is_indexed: bool) -> bool {
        let types = &self.types;
        types.is_open(types.pointee(ty).unwrap_or(ty))
            || types.signature(ty).is_some()
            || is_indexed && (types.is_aggregate(ty) || types.pointee(ty).is_some())
    }

    /// `object.name(...)` or `object.name[...](...)`, where `member` is `object.name`. A method wins over a field.
    fn call_member(&mut self, member: ExprId, object: ExprId, name: Span, call: CallSyntax<'g>) -> Option<Fact> {
        let before_dot = self.enum_member(object, name).unwrap_or_else(|| self.object_before_dot(object));
        let record = self.types.record_behind(before_dot.ty);
        let method = record.and_then(|it| self.method(it, self.text(name), name));
        let Some(def) = method.filter(|&def| call.brackets.is_none() || !self.decl(def).generics.is_empty()) else {
            let field = self.field(before_dot, name, call.brackets.is_none());
            self.frame.facts.set(member, field);
            return (field.ty == TypeId::UNKNOWN).then(|| self.check_only(call.arguments));
        };
        self.note(name, |_| Some(Definition::Declaration(def)));
        let record = self.receiver(object, name, "called on");
        Some(record.map_or(Fact::UNKNOWN, |record| self.call_declared(def, Some((object, record)), call)))
    }

    /// A method comes with its object and that one's class.
    fn call_declared(&mut self, def: Def, receiver: Option<(ExprId, RecordId)>, call: CallSyntax<'g>) -> Fact {
        self.mark_used(def);
        let class_arguments = receiver.map(|(_, record)| self.types.records[record].arguments.clone());
        let (name, of_collection) = (self.name_of(def), receiver.filter(|_| def.module == library::COLLECTIONS));
        if let (Some((_, record)), &[items], [_]) = (of_collection, call.arguments, &self.decl(def).generics[..]) {
            self.items_for(record, self.nodes().without_label(items));
        }
        if let (library::TEXT, &[items], [_]) = (def.module, call.arguments, &self.decl(def).generics[..]) {
            self.texts_for_join(self.nodes().without_label(items));
        }
        let (def, types) = match of_collection.and_then(|(_, record)| self.with_fallback(record, name, call)) {
            Some((def, types)) => (def, Some(types)),
            None => (def, self.type_arguments_of_call(def, class_arguments.unwrap_or_default(), call)),
        };
        let Some(types) = types else {
            return self.check_only(call.arguments);
        };
        let intrinsic_types = (def.module == library::INTRINSICS).then(|| types.clone());
        let Some(function) = self.function(def, types, call.span) else { return self.check_only(call.arguments) };
        if let Some(types) = intrinsic_types {
            return self.intrinsic(def, function, &types, call);
        }
        let signature = self.use_function(function, call.span);
        let callee = receiver.map_or(Callee::Function(function), |(object, _)| Callee::Method { function, object });
        self.pass_declared((def, function), name, call, callee, signature.result)
    }

    /// The method that `d.get(key, default)` or `d.pop(key, default)` means, with its type arguments. It gives a value,
    /// or an optional if the default may be `None`.
    fn with_fallback(&mut self, record: RecordId, name: &str, call: CallSyntax) -> Option<(Def, Vec<TypeId>)> {
        let (&[key, value], [_, _, ..]) = (&self.types.records[record].arguments[..], call.arguments) else {
            return None;
        };
        let def = self.method(record, Known::named(name)?.with_fallback()?.name(), call.span)?;
        let fallback = self.bind_to(def, call.arguments)?.arguments.into_iter().find(|it| it.parameter == Some(1));
        let ty = fallback.map_or(value, |fallback| self.expr(fallback.value, self.wanting(value)).ty);
        let may_be_none = ty == TypeId::ABSENT || self.types.present(ty).is_some();
        let result =
            if may_be_none && self.types.pointee(value).is_none() { self.types.optional(value) } else { value };
        Some((def, vec![key, value, result]))
    }

    fn call_pointer(&mut self, callee: ExprId, name: &str, call: CallSyntax) -> Fact {
        let pointer = self.value(callee, Context::None);
        let Some(signature) = self.types.signature(pointer.ty) else {
            if !self.is_callable(pointer.ty, false) {
                self.error(call.span, format!("`{name}` is of type {}, so it cannot be called", self.show(pointer.ty)));
            }
            return self.check_only(call.arguments);
        };
        let callee = match pointer.meaning {
            Meaning::Function(function) => Callee::Function(function),
            _ => {
                self.require_sizes(&signature, call.span);
                Callee::Pointer(callee)
            }
        };
        let arguments = self.pass_arguments(&signature, name, call);
        self.call_fact(callee, arguments, signature.result)
    }

    /// `None` once it is reported that a built-in form's arguments break `rule`.
    pub fn bind_built_in(
        &mut self,
        parameters: Parameters,
        written: &[ExprId],
        span: Span,
        rule: &str,
    ) -> Option<Arguments> {
        let binding = parameters.bind(self.nodes(), written);
        if !binding.mismatches.is_empty() {
            self.check_only(written);
            self.error(span, rule);
        }
        binding.mismatches.is_empty().then_some(binding.arguments)
    }

    #[inline]
    pub fn call_fact(&mut self, callee: Callee, arguments: Arguments, result: TypeId) -> Fact {
        let call = self.frame.facts.calls.push(Call { callee, arguments, defaults: Vec::new() });
        self.value_fact(result, Meaning::Call(call))
    }
}
