//! The types that the analysis of one module has met.

use std::rc::Rc;

use oxc_index::IndexVec;
use rustc_hash::FxHashMap;

use super::model::{
    Enum, EnumId, Extent, Field, Integer, Position, Record, RecordId, RecordOrigin, Signature, Type, TypeId,
};
use crate::c_headers::declaration::{Access, Qualifiers};
use crate::syntax::with_stack;
use crate::target::Target;

#[derive(Clone)]
struct TypeRow {
    ty: Type,
    /// How many names it takes to spell.
    weight: u32,
    mentions_parameter: bool,
    qualifiers: Qualifiers,
    unqualified: TypeId,
    of_value: TypeId,
    erased: TypeId,
}

/// A type with C's qualifiers has an id of its own, but indexing gives the same [`Type`] as without them.
pub struct Types {
    pub target: Target,
    types: IndexVec<TypeId, TypeRow>,
    ids: FxHashMap<Type, TypeId>,
    qualified_ids: FxHashMap<(TypeId, Qualifiers), TypeId>,
    pub records: IndexVec<RecordId, Record>,
    pub enums: IndexVec<EnumId, Enum>,
    /// Once the module has met it.
    pub str: Option<TypeId>,
    /// Whether any type so far is a handle, and any an optional. Most of their cost is skipped until then.
    pub has_handles: bool,
    pub has_optionals: bool,
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        &self.types[id].ty
    }
}

impl Types {
    pub fn new(target: Target) -> Self {
        let mut types = Self {
            target,
            types: IndexVec::new(),
            ids: FxHashMap::default(),
            qualified_ids: FxHashMap::default(),
            records: IndexVec::new(),
            enums: IndexVec::new(),
            str: None,
            has_handles: false,
            has_optionals: false,
        };
        let integers = [1, 2, 4, 8]
            .into_iter()
            .flat_map(|size| [false, true].map(|is_signed| Type::Integer(Integer { size, is_signed })));
        let first = [Type::Unknown, Type::None, Type::Null, Type::Bool, Type::Float32, Type::Float64];
        for ty in first.into_iter().chain(integers).chain([TypeId::INT8, TypeId::NONE].map(Type::Pointer)) {
            types.intern(ty);
        }
        let size = TypeRow { unqualified: TypeId::SIZE, of_value: TypeId::SIZE, ..types.types[TypeId::UINT64].clone() };
        types.types.push(size);
        types.intern(Type::Absent);
        types
    }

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
        let parts = self.parts(&ty);
        if parts.contains(&TypeId::UNKNOWN) {
            return TypeId::UNKNOWN;
        }
        let weight = parts.iter().fold(1, |sum: u32, &part| sum.saturating_add(self.weight(part)));
        let id = self.types.next_idx();
        let qualifiers = Qualifiers::default();
        let mentions_parameter = matches!(ty, Type::Parameter(_)) || parts.iter().any(|&it| self.is_dependent(it));
        let [unqualified, of_value, erased] = [id; 3];
        self.types.push(TypeRow {
            ty: ty.clone(),
            weight,
            mentions_parameter,
            qualifiers,
            unqualified,
            of_value,
            erased,
        });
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

    fn parts(&self, ty: &Type) -> Vec<TypeId> {
        match ty {
            Type::Pointer(inner) | Type::Array(inner, _) | Type::Optional(inner) => vec![*inner],
            Type::Record(record) => self.records[*record].arguments.clone(),
            Type::Function(signature) => [&signature.parameters[..], &[signature.result]].concat(),
            _ => Vec::new(),
        }
    }

    /// Whether nothing is known of it, so that no use of it is a mistake.
    #[inline]
    pub fn is_open(&self, id: TypeId) -> bool {
        matches!(self[id], Type::Unknown | Type::Parameter(_))
    }

    /// Whether it is, or is made of, a type parameter.
    #[inline]
    pub fn is_dependent(&self, id: TypeId) -> bool {
        self.types[id].mentions_parameter
    }

    /// Whether some choice of the type parameters could make the two equal, but for qualifiers.
    pub fn may_equal(&self, one: TypeId, other: TypeId) -> bool {
        let is_alike = match (&self[one], &self[other]) {
            _ if self.erased(one) == self.erased(other) || self.is_open(one) || self.is_open(other) => return true,
            _ if !self.is_dependent(one) && !self.is_dependent(other) => false,
            (Type::Pointer(_), Type::Pointer(_)) | (Type::Optional(_), Type::Optional(_)) => true,
            (Type::Array(_, one), Type::Array(_, other)) => one == other,
            (Type::Record(one), Type::Record(other)) => self.records[*one].origin == self.records[*other].origin,
            (Type::Function(one), Type::Function(other)) => one.parameters.len() == other.parameters.len(),
            _ => false,
        };
        let pairs = || self.parts(&self[one]).into_iter().zip(self.parts(&self[other]));
        is_alike && pairs().all(|(one, other)| with_stack(|| self.may_equal(one, other)))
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
        let id = self.types.push(TypeRow { qualifiers, of_value, ..self.types[unqualified].clone() });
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
            Type::Bool | Type::Absent => Some(Integer { size: 1, is_signed: false }),
            Type::Pointer(_) | Type::Null => Some(Integer { size: Target::POINTER_SIZE, is_signed: false }),
            _ => None,
        }
    }

    pub fn is_number(&self, id: TypeId) -> bool {
        id.is_float() || self.integer(id).is_some()
    }

    #[inline]
    pub fn is_aggregate(&self, id: TypeId) -> bool {
        matches!(self[id], Type::Array(..) | Type::Record(_) | Type::Optional(_)) && !self.is_handle(id)
    }

    pub fn pointee(&self, id: TypeId) -> Option<TypeId> {
        if let Type::Pointer(pointee) = self[id] { Some(pointee) } else { None }
    }

    pub fn record(&self, id: TypeId) -> Option<RecordId> {
        if let Type::Record(record) = self[id] { Some(record) } else { None }
    }

    /// The record that `.` reaches from a value of type `id`, through at most one pointer.
    pub fn record_behind(&self, id: TypeId) -> Option<RecordId> {
        self.record(self.pointee(id).unwrap_or(id))
    }

    /// The field at a position in the shape of that record.
    pub fn field(&self, id: TypeId, at: u32) -> Option<Field> {
        let shape = self.records[self.record_behind(id)?].shape.as_ref()?;
        shape.fields.get_index(at as usize).map(|(_, field)| *field)
    }

    /// The length that an array's indices are held to. `field` is the record that it is a field of, and where.
    /// C programs allocate more of a struct's last array than they declare.
    pub fn checked_length(&self, array: TypeId, field: Option<(TypeId, Position)>) -> Option<u64> {
        let Type::Array(_, length @ 1..) = self[array] else { return None };
        let is_open_ended = |(whole, position): (TypeId, Position)| {
            let (record, end) = (&self.records[self.record_behind(whole)?], position.offset + self.extent(array)?.size);
            let mut fields = record.shape.as_ref()?.fields.values();
            Some(matches!(record.origin, RecordOrigin::C(_)) && fields.all(|field| field.position.offset < end))
        };
        (field.and_then(is_open_ended) != Some(true)).then_some(length)
    }

    /// A pointer to a `pointee` that is reached as `access` says.
    pub fn pointer_with(&mut self, pointee: TypeId, access: Access) -> TypeId {
        let pointee = self.qualify(pointee, access.into());
        self.pointer_to(pointee)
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
        let scalar = |size: u8| Extent { size: size.into(), align: self.target.scalar_alignment(size) };
        let element = match self[id] {
            _ if self.is_handle(id) => scalar(Target::POINTER_SIZE),
            Type::Record(record) => self.records[record].shape.as_ref()?.extent,
            Type::Optional(inner) => {
                let Extent { size, align } = with_stack(|| self.extent(inner))?;
                Extent { size: (size + 1).next_multiple_of(align.into()), align }
            }
            // Only so that what holds one can be laid out. No size that depends on this is ever used.
            Type::Parameter(_) => Extent { size: 0, align: 1 },
            Type::Float32 => scalar(4),
            Type::Float64 => scalar(8),
            _ => scalar(self.representation(id)?.size),
        };
        let size = element.size.checked_mul(count).filter(|&size| i64::try_from(size).is_ok())?;
        Some(Extent { size, align: align.unwrap_or(element.align) })
    }
}
