//! A C header's declarations as types, functions, globals and constants.

use std::rc::Rc;

use crate::analysis::analyser::Analyser;
use crate::analysis::declared::{Constant, FunctionId, Value};
use crate::analysis::facts::{Fact, Meaning};
use crate::analysis::memos::RecordState;
use crate::c_headers::declaration::{self as c, Access, Location};
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{HeaderId, ImportTarget};
use crate::syntax::ast::RecordKind;
use crate::types::{Bits, Extent, Field, Position, Record, RecordId, RecordOrigin, Shape, Signature, Type, TypeId};

impl Analyser<'_> {
    pub fn c_type(&mut self, header: HeaderId, ty: &c::Type) -> TypeId {
        let ty = match ty {
            c::Type::Void => Type::None,
            c::Type::Bool => Type::Bool,
            c::Type::Integer { size, signed } => return TypeId::integer(*size, *signed),
            c::Type::Float32 => Type::Float32,
            c::Type::Float64 => Type::Float64,
            c::Type::Pointer(pointee) => Type::Pointer(self.c_type(header, pointee)),
            c::Type::Array(element, length) => Type::Array(self.c_type(header, element), *length),
            c::Type::Function(signature) => Type::Function(self.c_signature(header, signature)),
            c::Type::Unsupported(spelling) => Type::Unsupported(spelling.clone()),
            c::Type::Qualified(ty, qualifiers) => {
                let ty = self.c_type(header, ty);
                return self.types.qualify(ty, *qualifiers);
            }
            c::Type::Record(name) => {
                let key = (RecordOrigin::C(name.clone()), Vec::new());
                self.memos.foreign_records.entry(name.clone()).or_default().insert(header);
                return self.memos.records.get(&key).copied().unwrap_or_else(|| {
                    let (origin, arguments) = key;
                    let (name, home) = (name.display.clone(), name.identity.clone());
                    let record =
                        Record { name, home, kind: RecordKind::Struct, is_ref: false, origin, arguments, shape: None };
                    self.add_record(record, RecordState::Foreign(header))
                });
            }
        };
        self.types.intern(ty)
    }

    pub fn c_signature(&mut self, header: HeaderId, signature: &c::Signature) -> Rc<Signature> {
        let parameters = signature.parameters.iter().map(|parameter| self.c_type(header, parameter)).collect();
        Rc::new(Signature {
            parameters,
            result: self.c_type(header, &signature.result),
            is_variadic: signature.variadic,
        })
    }

    /// The header that mentioned a struct may leave it to another to list the fields.
    pub fn c_shape(&mut self, record: RecordId, first: HeaderId, span: Span) -> Option<Shape> {
        let RecordOrigin::C(name) = self.types.records[record].origin.clone() else { return None };
        let imported = self.inquiry.own_imports().iter().map(|import| import.target);
        let mut headers = [first]
            .into_iter()
            .chain(imported.filter_map(|it| if let ImportTarget::Header(id) = it { Some(id) } else { None }));
        let (header, found) = headers.find_map(|id| Some((id, self.inquiry.header(id)?.record(&name)?)))?;
        if let Some(reason) = &found.refusal {
            self.error(span, format!("the C type `{}` can only stand behind `ptr`: {reason}", name.display));
        }
        if found.is_union {
            self.types.records[record].kind = RecordKind::Union;
        }
        let field = |field: &c::Field| {
            let bits = field.bit_width.map(|width| Bits { shift: (field.bit_offset % 8) as u8, width: width as u8 });
            let position = Position { offset: field.bit_offset / 8, bits };
            let ty = self.c_type(header, &field.ty);
            (field.name.clone(), Field { ty, position, is_private: false })
        };
        Some(Shape {
            fields: found.fields.iter().map(field).collect(),
            extent: Extent { size: found.size, align: found.align },
            interior: found.interior,
            holds_handles: false,
        })
    }

    /// C tells structs apart by their tags, so two unrelated headers can each have their own under one name.
    pub fn check_foreign_records(&mut self) {
        // Another module's instance for a struct of the same tag would have the same symbol.
        self.declared.has_private_instances |= !self.memos.foreign_records.is_empty();
        for (name, headers) in std::mem::take(&mut self.memos.foreign_records) {
            let ty = self.memos.records[&(RecordOrigin::C(name.clone()), Vec::new())];
            if headers.len() == 1 || self.types.extent(ty).is_none() {
                continue;
            }
            let layout = |record: c::Record| {
                (record.size, Vec::from_iter(record.fields.into_iter().map(|it| (it.bit_offset, it.bit_width, it.ty))))
            };
            let mut layouts =
                headers.iter().filter_map(|&id| Some((id, layout(self.inquiry.header(id)?.record(&name)?))));
            if let Some((first, known)) = layouts.next()
                && let Some((second, _)) = layouts.find(|(_, other)| *other != known)
            {
                let [one, other] = [first, second].map(|id| self.inquiry.hints().header_spelling(id));
                let error =
                    Diagnostic::error(format!("\"{one}\" and \"{other}\" define `{}` differently", name.display));
                let span = self.inquiry.own_tree().imports().last().map(|import| import.path_span).unwrap_or_default();
                self.report(span, error.help("use each of them in a module of its own"));
            }
        }
    }

    pub fn c_constant(&mut self, header: HeaderId, constant: &c::Constant) -> Constant {
        let mut or =
            |fallback: &Option<c::Type>, default| fallback.as_ref().map_or(default, |ty| self.c_type(header, ty));
        let (value, ty) = match constant {
            c::Constant::Integer { value, fallback } if *value > i64::MAX.into() => {
                // One that is cast to `size_t` must go wherever an `int` does, so it stays of the type that mixes with `int`.
                let adapts = or(fallback, TypeId::UINT64) != TypeId::INT;
                return Constant { value: Value::Bits(*value as u64), ty: TypeId::SIZE, adapts };
            }
            c::Constant::Integer { value, fallback } => (Value::Bits(*value as u64), or(fallback, TypeId::INT)),
            c::Constant::Float { value, fallback } => {
                (Value::Float(*value as f32, *value), or(fallback, TypeId::FLOAT64))
            }
            c::Constant::Text(text) => (Value::Text(text[..].into()), TypeId::TEXT),
            c::Constant::Null => (Value::Bits(0), TypeId::NULL),
            c::Constant::Pointer { address, ty } => (Value::Bits(*address), self.c_type(header, ty)),
        };
        Constant { value, ty, adapts: self.types.is_number(ty) }
    }

    /// A pointer to the function.
    pub fn c_function(&mut self, header: HeaderId, location: &Location, signature: &c::Signature, span: Span) -> Fact {
        let signature = self.c_signature(header, signature);
        match location {
            Location::Symbol { name, returns_twice } => {
                let function = self.foreign_function(name, signature);
                self.declared.returning_twice.extend(returns_twice.then_some(function));
                self.function_fact(function, span)
            }
            Location::Shim(shim) => {
                let ty = self.types.function_pointer(signature);
                Fact::value(ty, Meaning::Shimmed(self.shim(header, shim, ty)))
            }
        }
    }

    pub fn c_variable(&mut self, header: HeaderId, location: &Location, ty: &c::Type, span: Span) -> Fact {
        let ty = self.c_type(header, ty);
        if self.extent(ty, span).is_none() {
            return Fact::UNKNOWN;
        }
        let meaning = match location {
            Location::Symbol { name, .. } => Meaning::Global(self.foreign_global(name.clone(), ty)),
            Location::Shim(shim) => {
                let pointer = self.types.pointer_to(ty);
                Meaning::Shimmed(self.shim(header, shim, pointer))
            }
        };
        self.place_fact(ty, meaning, Access::Plain)
    }

    fn shim(&mut self, header: HeaderId, shim: &c::Shim, result: TypeId) -> FunctionId {
        if !self.declared.shims.iter().any(|(_, known)| known == shim) {
            self.declared.shims.push((header, shim.clone()));
        }
        self.foreign_function(&shim.symbol, Rc::new(Signature { parameters: Vec::new(), result, is_variadic: false }))
    }
}
