//! What the standard library's generics may ask about a type. `stdlib/intrinsics.pyxc` declares these.

use super::call::CallSyntax;
use crate::analysis::analyser::Analyser;
use crate::analysis::declared::FunctionId;
use crate::analysis::facts::{Callee, Fact, Meaning};
use crate::analysis::known::{Intrinsic, Known};
use crate::diagnostic::Span;
use crate::modules::Def;
use crate::syntax::ast::{ExprKind, RecordKind};
use crate::types::{Extent, Position, Type, TypeId};

impl Analyser<'_> {
    pub fn intrinsic(&mut self, def: Def, function: FunctionId, types: &[TypeId], call: CallSyntax) -> Fact {
        let (name, signature) = (self.name_of(def), self.declared.functions[function].signature.clone());
        let (nodes, ty, arguments) = (self.nodes(), types[0], self.pass_arguments(&signature, name, call));
        let text = match call.arguments.first().map(|&argument| nodes[argument].kind) {
            Some(ExprKind::String(text)) => nodes.string(text),
            _ => "",
        };
        let intrinsic = Intrinsic::named(name).expect("the standard library declares only intrinsics that exist");
        if matches!(
            intrinsic,
            Intrinsic::TypeName | Intrinsic::MemberName | Intrinsic::HasFields | Intrinsic::VisitFields
        ) {
            self.depend_on_identity();
        }
        let bits = match intrinsic {
            Intrinsic::KindOf => self.kind_of(ty, signature.result),
            Intrinsic::IsSame => (ty == types[1]).into(),
            Intrinsic::HasMethod => self.types.record(ty).is_some_and(|it| self.has_method(it, text, call.span)).into(),
            Intrinsic::AlignmentOf => self.extent(ty, call.span).map_or(1, |extent| extent.align.into()),
            Intrinsic::TypeName => {
                let record = self.types.record(ty).map(|record| self.types.records[record].name.to_string());
                return self.text_fact(record.unwrap_or_else(|| self.types.name(ty)).as_bytes().into(), TypeId::TEXT);
            }
            Intrinsic::IsArray => matches!(self.types[ty], Type::Array(..)).into(),
            Intrinsic::IsEntry => {
                let is_entry = |record| self.types.is_library(record) && self.types.records[record].name == "Entry";
                self.types.record(ty).is_some_and(is_entry).into()
            }
            Intrinsic::HasFields => self.field_types(ty, call.span).is_some().into(),
            Intrinsic::VisitFields => {
                let visitor = self.types.record(types[1]).expect("a visitor is a class");
                let fields = self.field_types(ty, call.span).unwrap_or_default();
                let methods =
                    fields.iter().filter_map(|&it| self.known_method(visitor, Known::Visit, &[it], call.span));
                let methods = methods.collect();
                self.frame.facts.visits.insert(arguments[0].value, methods);
                return self.call_fact(Callee::Intrinsic(intrinsic), arguments, signature.result);
            }
            Intrinsic::HoldsHandles => (self.extent(ty, call.span).is_some() && self.types.holds_handles(ty)).into(),
            Intrinsic::IsPlain => {
                let is_compound = self.types.is_aggregate(ty) || self.types.is_handle(ty);
                (!is_compound || self.types.is_str(ty)).into()
            }
            Intrinsic::ObjectSize => self.object_extent(ty, call.span).size,
            Intrinsic::ObjectAlignment => self.object_extent(ty, call.span).align.into(),
            Intrinsic::Refuse => {
                self.refuse(call.span, text.replace("{}", &self.show(ty)));
                return Fact::UNKNOWN;
            }
            _ => {
                self.extent(ty, call.span);
                if intrinsic == Intrinsic::DropFields {
                    self.object_extent(ty, call.span);
                }
                return self.call_fact(Callee::Intrinsic(intrinsic), arguments, signature.result);
            }
        };
        Fact::value(signature.result, Meaning::Constant(bits))
    }

    /// `None` unless `ty` is a record of the program's or of C's, in which each field has a value of its own.
    fn field_types(&mut self, ty: TypeId, span: Span) -> Option<Vec<TypeId>> {
        let record = self.types.record(ty).filter(|&record| !self.types.is_library(record))?;
        let (shape, mut end) = (self.shape(record, span)?, 0);
        let types = shape.fields.values().map(|field| {
            let (Position { offset, bits }, size) = (field.position, self.types.extent(field.ty)?.size);
            let start = 8 * offset + bits.map_or(0, |bits| bits.shift.into());
            let last_end = std::mem::replace(&mut end, start + bits.map_or(8 * size, |bits| bits.width.into()));
            (start >= last_end && self.is_readable(field.ty)).then(|| self.types.of_value(field.ty))
        });
        types.collect::<Option<_>>().filter(|_| self.types.records[record].kind != RecordKind::Union)
    }

    /// Not a type that only C has, or an array of no known length.
    fn is_readable(&self, mut ty: TypeId) -> bool {
        while let Type::Array(element, 1..) = self.types[ty] {
            ty = element;
        }
        !matches!(self.types[ty], Type::Unsupported(_) | Type::Array(..))
    }

    fn object_extent(&mut self, class: TypeId, span: Span) -> Extent {
        let record = self.types.record(class).inspect(|&record| self.look_into(record));
        record.and_then(|record| self.shape(record, span)).map_or(Extent { size: 0, align: 1 }, |shape| shape.extent)
    }

    /// The value of the member of `kinds`, the library's enum `Kind`, that describes `ty`.
    fn kind_of(&self, ty: TypeId, kinds: TypeId) -> u64 {
        let member = match self.types[self.types.erased(ty)] {
            Type::Integer(integer) if integer.is_signed => "Signed",
            Type::Integer(_) => "Unsigned",
            Type::Float32 | Type::Float64 => "Float",
            Type::Bool => "Bool",
            Type::Enum(_) => "Enum",
            Type::Pointer(TypeId::INT8) => "Text",
            Type::Pointer(_) => "Pointer",
            Type::Absent => "Absent",
            Type::Optional(_) => "Optional",
            _ if self.types.is_str(ty) => "Str",
            _ if self.types.is_handle(ty) => "Object",
            _ => "Aggregate",
        };
        let Type::Enum(kinds) = self.types[kinds] else { unreachable!("`kind_of` gives a `Kind`") };
        self.types.enums[kinds].members[member] as u64
    }
}
