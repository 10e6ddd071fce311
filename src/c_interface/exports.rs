//! A library's exports as C declarations, for its `NAME.h`.

use indexmap::{IndexMap, IndexSet};

use super::text::{Export, generate_header};
use crate::analysis::{Constant, Offer, Value};
use crate::c_headers::declaration as c;
use crate::elaborate::program::Program;
use crate::modules::Inquiry;
use crate::syntax::ast::RecordKind;
use crate::syntax::with_stack;
use crate::types::{Extent, RecordId, RecordOrigin, Signature, Type, TypeId, Types};

pub fn generate(library: &str, program: &Program, inquiry: &mut Inquiry) -> String {
    let mut converter = Converter { types: &program.types, records: IndexMap::new(), foreign: IndexSet::new() };
    let mut exports = Vec::new();
    for (name, ty) in &program.exported_types {
        exports.push(match program.types[*ty] {
            Type::Enum(id) => {
                let members =
                    program.types.enums[id].members.iter().map(|(member, value)| (member.to_string(), *value));
                Export::Enum { name: name.to_string(), members: members.collect() }
            }
            _ => match converter.ty(*ty) {
                c::Type::Record(record) if record.display == *name => continue,
                ty => Export::Alias { name: name.to_string(), ty },
            },
        });
    }
    let constants = program.exported_constants.iter();
    exports.extend(
        constants
            .map(|(name, constant)| Export::Constant { name: name.to_string(), value: converter.constant(constant) }),
    );
    exports.extend(program.offers.iter().map(|(name, offer)| match *offer {
        Offer::Global(id) => Export::Variable { name: name.to_string(), ty: converter.ty(program.globals[id].ty) },
        Offer::Function(id) => {
            let function = &program.functions[id];
            let names = function.origin.def().and_then(|def| {
                let parameters = inquiry.decl(def).function()?.header.parameters.iter();
                Some(parameters.map(|parameter| inquiry.nodes(def).text(parameter.name).to_owned()).collect())
            });
            Export::Function {
                name: name.to_string(),
                signature: converter.signature(&function.signature),
                parameters: names.unwrap_or_default(),
            }
        }
    }));
    let mut includes: Vec<_> = converter.foreign.iter().filter_map(|it| inquiry.header_to_include(it)).collect();
    includes.sort();
    includes.dedup();
    let records: Vec<_> = converter.records.into_values().filter_map(|(name, record)| Some((name, record?))).collect();
    generate_header(library, &includes, &exports, &records)
}

struct Converter<'a> {
    types: &'a Types,
    records: IndexMap<TypeId, (c::RecordName, Option<c::Record>)>,
    foreign: IndexSet<c::RecordName>,
}

impl Converter<'_> {
    fn ty(&mut self, ty: TypeId) -> c::Type {
        let unqualified = with_stack(|| match &self.types[ty] {
            Type::Unknown | Type::Parameter(_) | Type::None => c::Type::Void,
            Type::Bool | Type::Absent => c::Type::Bool,
            // To C, an object is opaque.
            Type::Record(_) | Type::Optional(_) if self.types.is_handle(ty) => self.ty(TypeId::ADDRESS),
            &Type::Optional(inner) => self.optional(self.types.unqualified(ty), inner),
            Type::Integer(integer) => c::Type::Integer { size: integer.size, signed: integer.is_signed },
            Type::Enum(_) => self.ty(TypeId::INT32),
            Type::Float32 => c::Type::Float32,
            Type::Float64 => c::Type::Float64,
            Type::Null => self.ty(TypeId::ADDRESS),
            Type::Pointer(pointee) => c::Type::Pointer(Box::new(self.ty(*pointee))),
            Type::Array(element, length) => c::Type::Array(Box::new(self.ty(*element)), *length),
            Type::Function(signature) => c::Type::Function(Box::new(self.signature(signature))),
            Type::Unsupported(spelling) => c::Type::Unsupported(spelling.clone()),
            Type::Record(id) => c::Type::Record(self.record(self.types.unqualified(ty), *id)),
        });
        unqualified.qualified(self.types.qualifiers(ty))
    }

    fn signature(&mut self, signature: &Signature) -> c::Signature {
        let parameters = signature.parameters.iter().map(|&parameter| self.passed(parameter)).collect();
        c::Signature { parameters, result: self.passed(signature.result), variadic: signature.is_variadic }
    }

    /// C passes an array by value only inside a struct, which travels the same way.
    fn passed(&mut self, ty: TypeId) -> c::Type {
        let ty = self.types.unqualified(ty);
        let converted = self.ty(ty);
        let c::Type::Array(..) = converted else { return converted };
        self.structure(ty, vec![c::Field { name: "items".into(), ty: converted, bit_offset: 0, bit_width: None }])
    }

    fn optional(&mut self, ty: TypeId, inner: TypeId) -> c::Type {
        let flag = self.types.presence_flag(ty).map_or(0, |flag| flag.offset);
        let field =
            |name: &str, ty, offset| c::Field { name: name.into(), ty, bit_offset: 8 * offset, bit_width: None };
        let fields = vec![field("value", self.ty(inner), 0), field("is_present", c::Type::Bool, flag)];
        self.structure(ty, fields)
    }

    /// A struct that stands for `ty`.
    fn structure(&mut self, ty: TypeId, fields: Vec<c::Field>) -> c::Type {
        let name = c::RecordName { identity: self.types.full_name(ty).into(), display: self.types.name(ty).into() };
        let record = self.types.extent(ty).map(|Extent { size, align }| c::Record {
            is_union: false,
            size,
            align,
            fields,
            interior: c::Interior::default(),
            refusal: None,
        });
        self.records.insert(ty, (name.clone(), record));
        c::Type::Record(name)
    }

    fn record(&mut self, ty: TypeId, id: RecordId) -> c::RecordName {
        let record = &self.types.records[id];
        if let RecordOrigin::C(name) = &record.origin {
            self.foreign.insert(name.clone());
            return name.clone();
        } else if let Some((name, _)) = self.records.get(&ty) {
            return name.clone();
        }
        let name = c::RecordName { identity: self.types.full_name(ty).into(), display: self.types.name(ty).into() };
        self.records.insert(ty, (name.clone(), None));
        self.records[&ty].1 = record.shape.as_ref().map(|shape| {
            let fields = shape.fields.iter().map(|(name, field)| c::Field {
                name: name.clone(),
                ty: self.ty(field.ty),
                bit_offset: field.position.offset.wrapping_mul(8),
                bit_width: None,
            });
            c::Record {
                is_union: record.kind == RecordKind::Union,
                size: shape.extent.size,
                align: shape.extent.align,
                fields: fields.collect(),
                interior: shape.interior.clone(),
                refusal: None,
            }
        });
        name
    }

    fn constant(&mut self, constant: &Constant) -> c::Constant {
        let fallback = (!constant.adapts).then(|| self.ty(constant.ty));
        match (&constant.value, self.types.representation(constant.ty)) {
            (Value::Text(text), _) => c::Constant::Text(text.to_vec()),
            (Value::Float(_, value), _) => c::Constant::Float { value: *value, fallback },
            (Value::Bits(bits), None) => c::Constant::Float { value: f64::from_bits(*bits), fallback },
            (Value::Bits(_), _) if constant.ty == TypeId::NULL => c::Constant::Null,
            (Value::Bits(address), _) if self.types.pointee(constant.ty).is_some() => {
                c::Constant::Pointer { address: *address, ty: self.ty(constant.ty) }
            }
            (Value::Bits(bits), Some(integer)) => c::Constant::Integer { value: integer.value(*bits), fallback },
        }
    }
}
