//! Structs, unions and classes, and the size of any type.

use std::rc::Rc;

use indexmap::IndexMap;

use crate::analysis::analyser::Analyser;
use crate::analysis::frame::Env;
use crate::analysis::known::Known;
use crate::analysis::memos::RecordState;
use crate::c_headers::declaration::Interior;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Def, library};
use crate::syntax::ast::RecordKind;
use crate::types::{Extent, Field, Position, Record, RecordId, RecordOrigin, Shape, Type, TypeId, Types};

impl<'g> Analyser<'g> {
    /// The declaration of a record that is not C's.
    pub fn record_def(&self, record: RecordId) -> Option<Def> {
        if let RecordOrigin::Source(def) = self.types.records[record].origin { Some(def) } else { None }
    }

    pub fn record_type(&mut self, def: Def, arguments: Vec<TypeId>, span: Span) -> TypeId {
        let Some(syntax) = self.decl(def).record().filter(|_| !arguments.contains(&TypeId::UNKNOWN)) else {
            return TypeId::UNKNOWN;
        };
        let mut env = self.record_env(def, &arguments);
        if !self.meets_bounds(def, &env, span) {
            return TypeId::UNKNOWN;
        }
        let key = (RecordOrigin::Source(def), arguments);
        if let Some(&ty) = self.memos.records.get(&key) {
            return ty;
        }
        let name = self.name_of(def);
        if !key.1.is_empty() {
            let Some(demand) = self.demand(name, &key.1, span) else { return TypeId::UNKNOWN };
            env.demand = Some(demand);
        }
        let home = self.inquiry.identity(def.module).name.clone();
        let (origin, arguments) = key;
        let record = Record {
            name: name.into(),
            home,
            kind: syntax.kind,
            is_ref: syntax.is_ref,
            origin,
            arguments,
            shape: None,
        };
        self.types.has_handles |= syntax.is_ref;
        let ty = self.add_record(record, RecordState::Declared(env));
        if def.module == library::TEXT && name == Known::Str.name() {
            self.types.str = Some(ty);
        }
        ty
    }

    pub fn str_type(&mut self) -> TypeId {
        let declared =
            |this: &mut Self| this.known(Known::Str).map(|def| this.record_type(def, Vec::new(), Span::default()));
        self.types.str.or_else(|| declared(self)).unwrap_or(TypeId::UNKNOWN)
    }

    pub fn add_record(&mut self, record: Record, state: RecordState<'g>) -> TypeId {
        let key = (record.origin.clone(), record.arguments.clone());
        let id = self.types.records.push(record);
        self.memos.record_states.push(state);
        let ty = self.types.intern(Type::Record(id));
        self.memos.records.insert(key, ty);
        ty
    }

    pub fn record_env(&self, def: Def, arguments: &[TypeId]) -> Env<'g> {
        let names = self.decl(def).generics.iter().map(|generic| self.inquiry.nodes(def).text(generic.name));
        Env { generics: names.zip(arguments.iter().copied()).collect(), class: Some(def), ..self.env_of(def) }
    }

    /// The size of `ty`, or an error at `span` if it has none.
    #[inline]
    pub fn extent(&mut self, ty: TypeId, span: Span) -> Option<Extent> {
        self.types.extent(ty).or_else(|| self.work_out_extent(ty, span))
    }

    fn work_out_extent(&mut self, ty: TypeId, span: Span) -> Option<Extent> {
        let mut element = ty;
        while let Type::Array(inner, _) | Type::Optional(inner) = self.types[element] {
            element = inner;
        }
        let complaint = match self.types[element] {
            Type::Unknown => return None,
            Type::None => "`None` has no values: it can only be a result type, or stand behind `ptr`".to_owned(),
            Type::Function(_) => "a function is not a value: it can only be called, or stand behind `ptr`".to_owned(),
            Type::Unsupported(_) => format!("pyxc cannot express the C type {}", self.show(element)),
            _ => {
                if let Some(record) = self.types.record(element).filter(|_| !self.types.is_handle(element)) {
                    self.shape(record, span)?;
                }
                match self.types.extent(ty) {
                    None if self.memos.sizeless.insert(ty) => {
                        format!("the size of {} does not fit an `int`", self.show(ty))
                    }
                    extent => return extent,
                }
            }
        };
        self.error(span, complaint);
        None
    }

    pub fn shape(&mut self, record: RecordId, span: Span) -> Option<Rc<Shape>> {
        if let Some(shape) = &self.types.records[record].shape {
            return Some(shape.clone());
        }
        let name = self.types.records[record].name.clone();
        let shape = match std::mem::replace(&mut self.memos.record_states[record], RecordState::InProgress) {
            RecordState::Declared(env) => {
                let def = self.record_def(record)?;
                self.within(env, |this| this.lay_out(def))
            }
            RecordState::Foreign(header) => {
                self.memos.record_states[record] = RecordState::Foreign(header);
                self.c_shape(record, header, span)
                    .or_else(|| {
                        let error = Diagnostic::error(format!(
                            "the C type `{name}` is incomplete, so it can only stand behind `ptr`"
                        ));
                        self.report(span, error.help("import the header that lists its fields, if there is one"));
                        None
                    })?
                    .into()
            }
            RecordState::InProgress => {
                let error = Diagnostic::error(format!("`{name}` contains itself, so it has no size"));
                self.report(
                    span,
                    error.help(format!("make it a `ref class`, or store a pointer instead: `ptr[{name}]`")),
                );
                return None;
            }
            RecordState::Settled => None,
        };
        self.memos.record_states[record] = RecordState::Settled;
        self.types.records[record].shape = shape.map(Rc::new);
        self.types.records[record].shape.clone()
    }

    /// As C does. A field with a mistake takes no room, so that the others can still be used.
    pub fn lay_out(&mut self, def: Def) -> Option<Shape> {
        let syntax = self.decl(def).record()?;
        let extent = if syntax.is_ref {
            Extent { size: Types::OBJECT_HEADER_SIZE, align: 8 }
        } else {
            Extent { size: 0, align: 1 }
        };
        let mut shape =
            Shape { extent, fields: IndexMap::default(), interior: Interior::default(), holds_handles: false };
        for field in &syntax.fields {
            let ty = self.resolve_sized(field.ty);
            let Extent { size, align } = self.types.extent(ty).unwrap_or(Extent { size: 0, align: 1 });
            let offset =
                if syntax.kind == RecordKind::Union { 0 } else { shape.extent.size.next_multiple_of(align.into()) };
            shape.extent = Extent {
                size: shape.extent.size.max(offset.saturating_add(size)),
                align: shape.extent.align.max(align),
            };
            if i64::try_from(shape.extent.size.saturating_add(u64::from(shape.extent.align) - 1)).is_err() {
                self.error(self.decl(def).name, format!("the size of `{}` does not fit an `int`", self.name_of(def)));
                return None;
            }
            shape.interior.has_volatile |= self.types.has_volatile(ty);
            shape.holds_handles |= self.types.holds_handles(ty);
            if syntax.kind == RecordKind::Union && self.types.holds_handles(ty) {
                let error = Diagnostic::error(format!("a union cannot hold {}, which is counted", self.show(ty)));
                self.report(field.name, error.note("nothing would say which field to let go of").help("use a struct"));
            }
            let placed = Field { ty, position: Position { offset, bits: None }, is_private: field.is_private };
            shape.fields.entry(self.text(field.name).into()).or_insert(placed);
        }
        shape.extent.size = shape.extent.size.next_multiple_of(shape.extent.align.into());
        Some(shape)
    }

    /// A debugger and a library's header both follow pointers, so for them what those point at is laid out too.
    pub fn lay_out_pointees(&mut self) {
        // A generic can point at ever new instances of itself.
        const DEEPEST: u32 = 8;
        let mut next = RecordId::new(0);
        while let Some(state) = self.memos.record_states.get(next) {
            if matches!(state, RecordState::Declared(env) if env.demand.as_ref().is_none_or(|it| it.depth < DEEPEST)) {
                // A mistake that only this finds must not fail the build.
                let before = (self.diagnostics.len(), self.has_failed);
                self.shape(next, Span::default());
                if self.diagnostics.len() > before.0 {
                    self.diagnostics.truncate(before.0);
                    self.has_failed = before.1;
                    return self.types.records[next].shape = None;
                }
            }
            next += 1;
        }
    }
}
