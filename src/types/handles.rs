//! Counted handles and optionals, and the types that hold them.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::model::{Position, RecordId, RecordOrigin, Type, TypeId};
use super::table::Types;
use crate::modules::library;
use crate::syntax::ast::RecordKind;

impl Types {
    /// Of `Header` in `stdlib/objects.pyxc`, with which each object starts.
    pub const OBJECT_HEADER_SIZE: u64 = 16;

    /// Optionals flatten.
    pub fn optional(&mut self, id: TypeId) -> TypeId {
        self.has_optionals = true;
        match self[id] {
            Type::Optional(_) | Type::Absent => id,
            _ => self.intern(Type::Optional(self.of_value(id))),
        }
    }

    /// What an optional holds.
    #[inline]
    pub fn present(&self, id: TypeId) -> Option<TypeId> {
        if let Type::Optional(inner) = self[id] { Some(inner) } else { None }
    }

    /// Where an optional that is no handle says whether it holds a value.
    pub fn presence_flag(&self, id: TypeId) -> Option<Position> {
        let inner = self.present(id).filter(|_| !self.is_handle(id))?;
        Some(Position { offset: self.extent(inner)?.size, bits: None })
    }

    #[inline]
    pub fn is_str(&self, id: TypeId) -> bool {
        self.str == Some(id)
    }

    /// An optional handle is one too.
    #[inline]
    pub fn is_handle(&self, id: TypeId) -> bool {
        self.has_handles && self.record(self.present(id).unwrap_or(id)).is_some_and(|it| self.records[it].is_ref)
    }

    /// Whether copying a value, or letting go of it, takes counting.
    pub fn holds_handles(&self, mut id: TypeId) -> bool {
        while let Type::Array(inner, _) | Type::Optional(inner) = self[id] {
            id = inner;
        }
        let record = self.record(id).map(|record| &self.records[record]);
        record.is_some_and(|it| it.is_ref || it.shape.as_ref().is_some_and(|shape| shape.holds_handles))
    }

    pub fn is_library(&self, record: RecordId) -> bool {
        matches!(self.records[record].origin, RecordOrigin::Source(def) if library::contains(def.module))
    }

    /// Whether the standard library can work on a value, and let go of it, without running the program's code.
    pub fn is_inert(&self, id: TypeId) -> bool {
        // A type may hold itself, through a collection.
        let (mut waiting, mut seen) = (SmallVec::<_, 8>::from([id]), FxHashSet::default());
        while let Some(id) = waiting.pop() {
            match self[id] {
                Type::Array(inner, _) | Type::Optional(inner) => waiting.push(inner),
                Type::Record(at) if !self.is_str(id) && seen.insert(at) => {
                    let (record, is_library) = (&self.records[at], self.is_library(at));
                    if is_library {
                        waiting.extend(record.arguments.iter().copied());
                    }
                    match &record.shape {
                        _ if is_library && record.is_ref => {}
                        // A struct has no methods, so only a handle in it can lead to any.
                        Some(shape) if is_library || record.kind != RecordKind::Class => {
                            let fields = shape.fields.values().map(|field| field.ty);
                            waiting.extend(fields.filter(|&ty| is_library || self.holds_handles(ty)));
                        }
                        _ => return false,
                    }
                }
                _ if self.signature(id).is_some() => return false,
                _ => {}
            }
        }
        true
    }
}
