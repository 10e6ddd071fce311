//! The names of types.

use std::fmt::Write;

use super::model::{Signature, Type, TypeId};
use super::table::Types;
use crate::c_headers::declaration::{Access, Qualifiers};
use crate::syntax::with_stack;

impl Types {
    /// As a program would spell it.
    pub fn name(&self, id: TypeId) -> String {
        let mut name = String::new();
        self.write(id, false, &mut name);
        name
    }

    /// With the home of each record and enum, so that different types have different names.
    pub fn full_name(&self, id: TypeId) -> String {
        let mut name = String::new();
        self.write(id, true, &mut name);
        name
    }

    /// `[A, B]`, or nothing.
    pub fn write_arguments(&self, arguments: &[TypeId], is_full: bool, out: &mut String) {
        if !arguments.is_empty() {
            out.push('[');
            self.write_list(arguments, is_full, out);
            out.push(']');
        }
    }

    fn write_list(&self, types: &[TypeId], is_full: bool, out: &mut String) {
        for (index, &ty) in types.iter().enumerate() {
            out.push_str(if index == 0 { "" } else { ", " });
            self.write(ty, is_full, out);
        }
    }

    fn write(&self, id: TypeId, is_full: bool, out: &mut String) {
        let named = |out: &mut String, home: &str, name: &str| {
            out.extend(if is_full { [home, "::", name] } else { ["", "", name] })
        };
        let Qualifiers { access, align } = self.qualifiers(id);
        if access != Access::Plain {
            out.push_str(if access == Access::Atomic { "_Atomic " } else { "volatile " });
        }
        if let Some(align) = align {
            _ = write!(out, "aligned({align}) ");
        }
        with_stack(|| match &self[id] {
            _ if is_full && self.unqualified(id) == TypeId::SIZE => out.push_str("size_t"),
            Type::Unknown => out.push('?'),
            Type::Parameter(name) => out.push_str(name),
            Type::None | Type::Absent => out.push_str("None"),
            Type::Null => out.push_str("null"),
            Type::Bool => out.push_str("bool"),
            Type::Float32 => out.push_str("float32"),
            Type::Float64 => out.push_str("float64"),
            Type::Integer(_) if self.unqualified(id) == TypeId::INT => out.push_str("int"),
            Type::Integer(integer) => {
                _ = write!(out, "{}int{}", if integer.is_signed { "" } else { "u" }, integer.bits())
            }
            Type::Pointer(pointee) => {
                out.push_str("ptr");
                self.write_arguments(&[*pointee], is_full, out);
            }
            Type::Array(..) => {
                let (mut element, mut lengths) = (id, String::new());
                while let Type::Array(inner, length) = self[element] {
                    _ = write!(lengths, "[{length}]");
                    element = inner;
                }
                let is_grouped = self.present(element).is_some();
                out.extend(is_grouped.then_some('('));
                self.write(element, is_full, out);
                out.extend(is_grouped.then_some(')'));
                out.push_str(&lengths);
            }
            Type::Optional(inner) => {
                self.write(*inner, is_full, out);
                out.push_str(" | None");
            }
            Type::Record(record) => {
                let record = &self.records[*record];
                named(out, &record.home, &record.name);
                self.write_arguments(&record.arguments, is_full, out);
            }
            Type::Enum(it) => named(out, &self.enums[*it].home, &self.enums[*it].name),
            Type::Function(signature) => {
                out.push_str("def");
                self.write_signature(signature, is_full, out);
            }
            Type::Unsupported(spelling) => out.push_str(spelling),
        });
    }

    pub fn write_signature(&self, signature: &Signature, is_full: bool, out: &mut String) {
        out.push('(');
        self.write_list(&signature.parameters, is_full, out);
        out.push_str(match (signature.is_variadic, signature.parameters.is_empty()) {
            (false, _) => ")",
            (true, false) => ", ...)",
            (true, true) => "...)",
        });
        if signature.result != TypeId::NONE {
            out.push_str(" -> ");
            self.write(signature.result, is_full, out);
        }
    }
}
