//! `a.b` and `addr`, and the methods that the language calls.

use std::rc::Rc;

use crate::analysis::analyser::Analyser;
use crate::analysis::declarations::{Head, Resolution};
use crate::analysis::declared::FunctionId;
use crate::analysis::facts::{Fact, Meaning};
use crate::analysis::frame::Context;
use crate::analysis::index::Definition;
use crate::analysis::known::Known;
use crate::c_headers::declaration::Access;
use crate::diagnostic::{Diagnostic, Span, counted};
use crate::modules::{Def, Namespace, library};
use crate::syntax::ast::{DeclKind, ExprId, ExprKind};
use crate::types::{RecordId, Signature, Type, TypeId};

impl Analyser<'_> {
    pub fn addr(&mut self, expr: ExprId) -> Fact {
        let (fact, span) = (self.as_declared(expr, Context::Place), self.span(expr));
        match fact.place {
            _ if fact.ty == TypeId::UNKNOWN => Fact::UNKNOWN,
            _ if self.is_bit_field(expr, fact) => self.fail(span, "a bit-field has no address"),
            Some(access) => Fact::value(self.types.pointer_with(fact.ty, access), Meaning::Plain),
            None => self.fail(span, "`addr` takes a variable, a field or an element, and this is only a value"),
        }
    }

    fn is_bit_field(&self, expr: ExprId, fact: Fact) -> bool {
        let kind = self.nodes()[self.nodes().without_parentheses(expr)].kind;
        let (ExprKind::Member(object, _), Meaning::Field(at)) = (kind, fact.meaning) else { return false };
        self.frame
            .facts
            .get(object)
            .and_then(|it| self.types.field(it.ty, at))
            .is_some_and(|it| it.position.bits.is_some())
    }

    /// The declaration that `expr` names in `namespace`, unless a variable has that name.
    pub fn unless_variable(&mut self, expr: ExprId, namespace: Namespace) -> Option<Def> {
        if self.nodes().as_name(expr).is_some_and(|name| self.frame.scopes.get(name).is_some()) {
            return None;
        }
        let path = self.path(expr, false).filter(|&path| self.item(path, Namespace::Variable).is_none())?;
        if let Some(Resolution::Source(def)) = self.item(path, namespace) { Some(def) } else { None }
    }

    pub fn member(&mut self, base: ExprId, name: Span) -> Fact {
        self.enum_member(base, name).unwrap_or_else(|| {
            let object = self.object_before_dot(base);
            self.field(object, name, false)
        })
    }

    pub fn object_before_dot(&mut self, expr: ExprId) -> Fact {
        match self.unimported_module(expr) {
            Some(error) => self.reject(self.span(expr), error),
            None if matches!(self.nodes()[expr].kind, ExprKind::Character(_)) => {
                let text = self.str_type();
                self.expect(expr, text)
            }
            None => self.value(expr, Context::Place),
        }
    }

    /// `None` if `base` names no enum.
    pub fn enum_member(&mut self, base: ExprId, name: Span) -> Option<Fact> {
        let ty = match self.frame.env.generics.iter().find(|(it, _)| Some(*it) == self.nodes().as_name(base)) {
            Some(&(parameter, ty)) if self.frame.scopes.get(parameter).is_none() => ty,
            _ => {
                let def = self.unless_variable(base, Namespace::Type);
                let def = def.filter(|&def| matches!(self.decl(def).kind, DeclKind::Enum(_) | DeclKind::Alias(_)))?;
                let Head::Type(ty) = self.declared_type(def, self.span(base)) else { return None };
                ty
            }
        };
        let Type::Enum(id) = self.types[ty] else { return self.types.is_open(ty).then_some(Fact::UNKNOWN) };
        let (it, member) = (&self.types.enums[id], self.text(name));
        let Some(&value) = it.members.get(member) else {
            let error = Diagnostic::error(format!("the enum {} has no member `{member}`", self.show(ty)));
            return Some(self.reject(name, error.respell(&self.nodes().source, name, it.members.keys())));
        };
        self.note_member(it.def, name);
        Some(Fact::value(ty, Meaning::Constant(i64::from(value) as u64)))
    }

    /// Tells the index that `name` is a field or a member of `owner`.
    pub fn note_member(&mut self, owner: Def, name: Span) {
        self.note(name, |this| {
            let names = match &this.decl(owner).kind {
                DeclKind::Enum(members) => Vec::from_iter(members.iter().map(|member| member.name)),
                DeclKind::Record(record) => Vec::from_iter(record.fields.iter().map(|field| field.name)),
                _ => return None,
            };
            let declared = names.into_iter().find(|&it| this.inquiry.nodes(owner).text(it) == this.text(name))?;
            Some(Definition::Member(owner, declared))
        });
    }

    pub fn field(&mut self, object: Fact, span: Span, is_called: bool) -> Fact {
        let (name, pointee) = (self.text(span), self.types.pointee(object.ty));
        let ty = pointee.unwrap_or(object.ty);
        let what = if is_called { "method" } else { "field" };
        let Some(record) = self.types.record(ty) else {
            return match self.types.is_open(ty) {
                true => Fact::UNKNOWN,
                false => {
                    let error = Diagnostic::error(format!("{} has no {what} `{name}`", self.show(object.ty)));
                    self.reject(span, self.unless_none(error, &[ty]))
                }
            };
        };
        self.look_into(record);
        let Some(shape) = self.shape(record, span) else { return Fact::UNKNOWN };
        let Some((at, _, &field)) = shape.fields.get_full(name) else {
            return self.no_such_member(ty, record, span, what);
        };
        self.record_def(record).into_iter().for_each(|def| self.note_member(def, span));
        self.check_access(record, name, field.is_private, span);
        // A C struct's fields are laid out only as they are used.
        if self.extent(field.ty, span).is_none() {
            return Fact::UNKNOWN;
        }
        let whole = pointee.map_or(object, |pointee| self.place_fact(pointee, Meaning::Plain, Access::Plain));
        // An object's field is a place, whatever its handle is.
        let whole = if self.types.is_handle(ty) { Fact { place: Some(Access::Plain), ..whole } } else { whole };
        self.part_of(whole, field.ty, Meaning::Field(at as u32))
    }

    /// A field or an element, which is a place if the whole is one.
    pub fn part_of(&self, whole: Fact, ty: TypeId, meaning: Meaning) -> Fact {
        match whole.place {
            Some(access) => Fact { is_stored: whole.is_stored, ..self.place_fact(ty, meaning, access) },
            None => self.value_fact(ty, meaning),
        }
    }

    fn no_such_member(&mut self, ty: TypeId, record: RecordId, span: Span, what: &str) -> Fact {
        let (name, def) = (self.text(span), self.record_def(record));
        if self.frame.is_partial || def.and_then(|def| self.decl(def).record()).is_some_and(|it| it.is_damaged) {
            return Fact::UNKNOWN;
        }
        let error = Diagnostic::error(format!("{} has no {what} `{name}`", self.show(ty)));
        let unseen = def.and_then(|class| {
            let (here, key) = (self.frame.env.module, format!("{}.{name}", self.name_of(class)));
            self.inquiry.hints().unseen_impl(&error, here, &key, name).filter(|_| what == "method")
        });
        let members = def.map(|def| self.member_names(def)).unwrap_or_default();
        let fields = self.types.records[record].shape.iter().flat_map(|shape| shape.fields.keys());
        let error = match unseen {
            Some(error) => error,
            None if members.contains(&name) => error.help(format!("it is a method: call it, as in `.{name}()`")),
            None => error.respell(&self.nodes().source, span, fields.map(|key| key.as_str()).chain(members)),
        };
        self.reject(span, error)
    }

    /// The class of a value of type `ty`, to call a method on. `purpose` completes "cannot be".
    pub fn record_to_call(&mut self, ty: TypeId, span: Span, purpose: &str) -> Option<RecordId> {
        let record = self.types.record_behind(ty);
        if record.is_none() && !self.types.is_open(self.types.pointee(ty).unwrap_or(ty)) {
            let error = Diagnostic::error(format!("{} cannot be {purpose}", self.show(ty)));
            let is_text = ty == TypeId::TEXT;
            self.report(
                span,
                if is_text {
                    error.help("`str(...)` makes text of a C string")
                } else {
                    self.unless_none(error, &[ty])
                },
            );
        }
        record
    }

    /// The same for `object`, which is analysed. While a program's own method runs on a stored item, the collection
    /// must not change, so this also finds the means to watch it.
    pub fn receiver(&mut self, object: ExprId, span: Span, purpose: &str) -> Option<RecordId> {
        let fact = self.frame.facts.get(object).filter(|fact| fact.ty != TypeId::NONE)?;
        let record = self.record_to_call(fact.ty, span, purpose)?;
        let is_own_class = self.record_def(record).is_some_and(|def| !library::contains(def.module));
        if fact.is_stored
            && is_own_class
            && self.types.is_aggregate(fact.ty)
            && let Some(collection) = self.collection_around(object)
        {
            for method in [Known::Changes, Known::Unchanged] {
                let function = self.known_method(collection, method, &[], span);
                self.imply(object, method, function);
            }
        }
        Some(record)
    }

    /// The innermost `List` or `Dict` that a stored place lies in.
    fn collection_around(&self, mut place: ExprId) -> Option<RecordId> {
        loop {
            let (ExprKind::Parenthesized(whole) | ExprKind::Member(whole, _) | ExprKind::Index(whole, _)) =
                self.nodes()[place].kind
            else {
                return None;
            };
            let ty = self.frame.facts.get(whole)?.ty;
            if self.collection_of(ty).is_some() {
                return self.types.record(ty);
            } else if self.types.is_handle(ty) {
                return None;
            }
            place = whole;
        }
    }

    /// The method that a built-in form calls, which must take `arity` arguments.
    pub fn protocol(
        &mut self,
        record: RecordId,
        method: Known,
        arity: usize,
        span: Span,
        purpose: &str,
    ) -> Option<(FunctionId, Rc<Signature>)> {
        let function = self.known_method(record, method, &[], span);
        let found = function.map(|function| (function, self.declared.functions[function].signature.clone()));
        let found = found.filter(|(_, signature)| signature.parameters.len() == arity + 1);
        if found.is_none() {
            let (class, wanted) = (self.types.intern(Type::Record(record)), counted(arity, "parameter"));
            let error = Diagnostic::error(format!("{} cannot be {purpose}", self.show(class)));
            self.report(span, error.help(format!("that needs a class with a method `{}` of {wanted}", method.name())));
        }
        found
    }
}
