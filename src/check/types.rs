//! The types that one check has met.

use std::fmt::Write;
use std::rc::Rc;

use compact_str::CompactString;
use index_vec::{IndexVec, define_index_type};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::c::declaration::{Access, Interior, Qualifiers, RecordName};
use crate::modules::Def;
use crate::syntax::ast::RecordKind;
use crate::syntax::with_stack;

define_index_type! { pub struct TypeId = u32; }
define_index_type! { pub struct RecordId = u32; }
define_index_type! { pub struct EnumId = u32; }

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// After a mistake, and for a type parameter while a generic is checked on its own. It agrees with everything.
    Unknown,
    None,
    /// Of `null`, until it becomes some pointer.
    Null,
    Bool,
    Integer(Integer),
    Float32,
    Float64,
    Pointer(TypeId),
    Array(TypeId, u64),
    Record(RecordId),
    Enum(EnumId),
    /// Only behind a pointer.
    Function(Rc<Signature>),
    /// A C type that pyxc cannot express, with its spelling.
    Unsupported(CompactString),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Integer {
    pub size: u8,
    pub is_signed: bool,
}

impl Integer {
    pub fn bits(self) -> u32 {
        u32::from(self.size) * 8
    }

    pub fn max(self) -> i128 {
        (1 << (self.bits() - u32::from(self.is_signed))) - 1
    }

    pub fn min(self) -> i128 {
        if self.is_signed { -self.max() - 1 } else { 0 }
    }

    /// Keeps the low bits and extends them to 64, which is how a constant is held.
    pub fn wrap(self, value: i128) -> u64 {
        let unused = 64 - self.bits();
        if self.is_signed { ((value as i64) << unused >> unused) as u64 } else { (value as u64) << unused >> unused }
    }

    pub fn value(self, bits: u64) -> i128 {
        if self.is_signed { (bits as i64).into() } else { bits.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub parameters: Vec<TypeId>,
    pub result: TypeId,
    pub is_variadic: bool,
}

/// A struct, union or class.
pub struct Record {
    pub name: CompactString,
    /// What sets it apart from others of its name: its module, or C's identity for it.
    pub home: CompactString,
    pub kind: RecordKind,
    pub origin: RecordOrigin,
    pub arguments: Vec<TypeId>,
    /// Absent until its size or a field is needed.
    pub shape: Option<Rc<Shape>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum RecordOrigin {
    Source(Def),
    C(RecordName),
}

pub struct Shape {
    pub extent: Extent,
    pub fields: IndexMap<CompactString, Field, FxBuildHasher>,
    /// Only a C record has `parts`: the fields tell all about any other.
    pub interior: Interior,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub size: u64,
    pub align: u32,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub ty: TypeId,
    pub position: Position,
    pub is_private: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub offset: u64,
    pub bits: Option<Bits>,
}

/// A bit-field, which starts `shift` bits into its first byte.
#[derive(Clone, Copy, Debug)]
pub struct Bits {
    pub shift: u8,
    pub width: u8,
}

pub struct Enum {
    pub name: CompactString,
    pub home: CompactString,
    pub members: IndexMap<CompactString, i32, FxBuildHasher>,
}

impl TypeId {
    pub const UNKNOWN: Self = Self::from_raw_unchecked(0);
    pub const NONE: Self = Self::from_raw_unchecked(1);
    pub const NULL: Self = Self::from_raw_unchecked(2);
    pub const BOOL: Self = Self::from_raw_unchecked(3);
    pub const FLOAT32: Self = Self::from_raw_unchecked(4);
    pub const FLOAT64: Self = Self::from_raw_unchecked(5);
    pub const INT8: Self = Self::integer(1, true);
    pub const INT32: Self = Self::integer(4, true);
    pub const INT: Self = Self::integer(8, true);
    pub const UINT64: Self = Self::integer(8, false);
    /// `ptr[int8]`
    pub const TEXT: Self = Self::from_raw_unchecked(14);
    /// `ptr[None]`
    pub const ADDRESS: Self = Self::from_raw_unchecked(15);

    /// A `uint64` that mixes with `int`, which then counts as unsigned. It is what `SIZE_MAX` and its kin become
    /// beside an `int`, since `size_t` is one.
    pub const SIZE: Self = Self::from_raw_unchecked(16);

    pub const fn integer(size: u8, is_signed: bool) -> Self {
        Self::from_raw_unchecked(6 + 2 * size.ilog2() + is_signed as u32)
    }

    pub fn is_float(self) -> bool {
        self == Self::FLOAT32 || self == Self::FLOAT64
    }
}

#[derive(Clone)]
struct Entry {
    ty: Type,
    /// How many names it takes to spell.
    weight: u32,
    qualifiers: Qualifiers,
    unqualified: TypeId,
    of_value: TypeId,
    erased: TypeId,
}

/// A type with C's qualifiers has an id of its own, but indexing gives the same [`Type`] as without them.
pub struct Types {
    types: IndexVec<TypeId, Entry>,
    ids: FxHashMap<Type, TypeId>,
    qualified_ids: FxHashMap<(TypeId, Qualifiers), TypeId>,
    pub records: IndexVec<RecordId, Record>,
    pub enums: IndexVec<EnumId, Enum>,
}

impl Default for Types {
    fn default() -> Self {
        let mut types = Self {
            types: IndexVec::new(),
            ids: FxHashMap::default(),
            qualified_ids: FxHashMap::default(),
            records: IndexVec::new(),
            enums: IndexVec::new(),
        };
        let integers = [1, 2, 4, 8]
            .into_iter()
            .flat_map(|size| [false, true].map(|is_signed| Type::Integer(Integer { size, is_signed })));
        let first = [Type::Unknown, Type::None, Type::Null, Type::Bool, Type::Float32, Type::Float64];
        for ty in first.into_iter().chain(integers).chain([TypeId::INT8, TypeId::NONE].map(Type::Pointer)) {
            types.intern(ty);
        }
        let size = Entry { unqualified: TypeId::SIZE, of_value: TypeId::SIZE, ..types.types[TypeId::UINT64].clone() };
        types.types.push(size);
        types
    }
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        &self.types[id].ty
    }
}

impl Types {
    /// A type made of an unknown one is unknown.
    pub fn intern(&mut self, ty: Type) -> TypeId {
        if let Some(&id) = self.ids.get(&ty) {
            return id;
        }
        // An array is volatile or atomic in place of its elements, as a struct is for its fields.
        if let Type::Array(element, length) = ty
            && let Qualifiers { access: access @ (Access::Volatile | Access::Atomic), align } = self.qualifiers(element)
        {
            let element = self.qualify(self.unqualified(element), Qualifiers { access: Access::Plain, align });
            let array = self.intern(Type::Array(element, length));
            return self.qualify(array, access.into());
        }
        let parts: Vec<TypeId> = match &ty {
            Type::Pointer(inner) | Type::Array(inner, _) => vec![*inner],
            Type::Record(record) => self.records[*record].arguments.clone(),
            Type::Function(signature) => [&signature.parameters[..], &[signature.result]].concat(),
            _ => Vec::new(),
        };
        if parts.contains(&TypeId::UNKNOWN) {
            return TypeId::UNKNOWN;
        }
        let weight = parts.iter().fold(1, |sum: u32, &part| sum.saturating_add(self.weight(part)));
        let id = self.types.next_idx();
        let qualifiers = Qualifiers::default();
        self.types.push(Entry { ty: ty.clone(), weight, qualifiers, unqualified: id, of_value: id, erased: id });
        let erased = match &ty {
            _ if parts.iter().all(|&part| self.erased(part) == part) => id,
            &Type::Pointer(pointee) => self.pointer_to(self.erased(pointee)),
            &Type::Array(element, length) => self.intern(Type::Array(self.erased(element), length)),
            Type::Function(signature) => {
                let parameters = signature.parameters.iter().map(|&parameter| self.erased(parameter)).collect();
                let erased = Signature { parameters, result: self.erased(signature.result), ..**signature };
                self.intern(Type::Function(Rc::new(erased)))
            }
            _ => id,
        };
        self.types[id].erased = erased;
        self.ids.insert(ty, id);
        id
    }

    pub fn qualify(&mut self, ty: TypeId, added: Qualifiers) -> TypeId {
        let key @ (unqualified, qualifiers) = (self.unqualified(ty), added.over(self.qualifiers(ty)));
        if qualifiers == self.qualifiers(ty) || ty == TypeId::UNKNOWN {
            return ty;
        } else if let Some(&id) = self.qualified_ids.get(&key) {
            return id;
        }
        let of_value = match qualifiers.access {
            _ if !self.is_aggregate(ty) => unqualified,
            Access::Plain => self.types.next_idx(),
            _ => self.qualify(unqualified, Qualifiers { access: Access::Plain, ..qualifiers }),
        };
        let id = self.types.push(Entry { qualifiers, of_value, ..self.types[unqualified].clone() });
        self.qualified_ids.insert(key, id);
        id
    }

    #[inline]
    pub fn qualifiers(&self, id: TypeId) -> Qualifiers {
        self.types[id].qualifiers
    }

    pub fn unqualified(&self, id: TypeId) -> TypeId {
        self.types[id].unqualified
    }

    /// The type of what is read from an object of type `id`. A struct or an array keeps its alignment.
    #[inline]
    pub fn of_value(&self, id: TypeId) -> TypeId {
        self.types[id].of_value
    }

    /// Without qualifiers at any depth. Types that are then equal convert to each other.
    pub fn erased(&self, id: TypeId) -> TypeId {
        self.types[id].erased
    }

    /// Whether some part of it is volatile or atomic.
    pub fn has_volatile(&self, mut id: TypeId) -> bool {
        let is_qualified = self.qualifiers(id).access != Access::Plain;
        while let Type::Array(element, _) = self[id] {
            id = element;
        }
        let shape = self.record(id).and_then(|record| self.records[record].shape.as_ref());
        is_qualified || shape.is_some_and(|shape| shape.interior.has_volatile)
    }

    pub fn weight(&self, id: TypeId) -> u32 {
        self.types[id].weight
    }

    pub fn pointer_to(&mut self, pointee: TypeId) -> TypeId {
        self.intern(Type::Pointer(pointee))
    }

    pub fn function_pointer(&mut self, signature: Rc<Signature>) -> TypeId {
        let function = self.intern(Type::Function(signature));
        self.pointer_to(function)
    }

    #[inline]
    pub fn integer(&self, id: TypeId) -> Option<Integer> {
        if let Type::Integer(integer) = self[id] { Some(integer) } else { None }
    }

    /// The integer that holds the values of an integer, enum, `bool` or pointer.
    pub fn representation(&self, id: TypeId) -> Option<Integer> {
        match self[id] {
            Type::Integer(integer) => Some(integer),
            Type::Enum(_) => Some(Integer { size: 4, is_signed: true }),
            Type::Bool => Some(Integer { size: 1, is_signed: false }),
            Type::Pointer(_) | Type::Null => Some(Integer { size: 8, is_signed: false }),
            _ => None,
        }
    }

    pub fn is_number(&self, id: TypeId) -> bool {
        id.is_float() || self.integer(id).is_some()
    }

    #[inline]
    pub fn is_aggregate(&self, id: TypeId) -> bool {
        matches!(self[id], Type::Array(..) | Type::Record(_))
    }

    pub fn pointee(&self, id: TypeId) -> Option<TypeId> {
        if let Type::Pointer(pointee) = self[id] { Some(pointee) } else { None }
    }

    pub fn record(&self, id: TypeId) -> Option<RecordId> {
        if let Type::Record(record) = self[id] { Some(record) } else { None }
    }

    /// Of a function pointer.
    pub fn signature(&self, id: TypeId) -> Option<Rc<Signature>> {
        if let Type::Function(signature) = &self[self.pointee(id)?] { Some(signature.clone()) } else { None }
    }

    /// `None` for a type that has no size, or none yet, or one too large for an `int`.
    pub fn extent(&self, mut id: TypeId) -> Option<Extent> {
        let (mut count, mut align) = (1_u64, self.qualifiers(id).align);
        while let Type::Array(element, length) = self[id] {
            (id, count) = (element, count.checked_mul(length)?);
            align = align.or(self.qualifiers(id).align);
        }
        let scalar = |size: u8| Extent { size: size.into(), align: size.into() };
        let element = match self[id] {
            Type::Record(record) => self.records[record].shape.as_ref()?.extent,
            Type::Float32 => scalar(4),
            Type::Float64 => scalar(8),
            _ => scalar(self.representation(id)?.size),
        };
        let size = element.size.checked_mul(count).filter(|&size| i64::try_from(size).is_ok())?;
        Some(Extent { size, align: align.unwrap_or(element.align) })
    }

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
            Type::None => out.push_str("None"),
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
                self.write(element, is_full, out);
                out.push_str(&lengths);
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
