//! All that libclang believes of a header's layouts and enumerators, in a form that the C compiler can judge.

use clang_sys::*;
use compact_str::{CompactString, format_compact};

use super::parsed::{Parsed, unsupported};
use super::types;
use crate::c_headers::agreement::{Belief, Claim, Subject};
use crate::c_headers::clang::{Cursor, Ty};
use crate::c_headers::declaration::Declaration;

/// A record is spelt out once for each of its bit-fields, so a very large one is judged by its other fields.
const LARGEST_IMAGE: u64 = 1 << 16;

impl Parsed {
    pub fn claims(&self) -> Vec<Claim> {
        let mut claims = Claims { all: Vec::new(), subject: Subject::Type(CompactString::default()) };
        for cursor in self.translation.declarations().filter(|cursor| !cursor.is_invalid()) {
            match cursor.kind() {
                CXCursor_EnumConstantDecl => {
                    claims.subject = Subject::Value(cursor.name());
                    claims.numbers(vec![(cursor.name(), types::enumerator(cursor) as u64)]);
                }
                CXCursor_TypedefDecl | CXCursor_StructDecl | CXCursor_UnionDecl | CXCursor_EnumDecl => {
                    claims.declared_type(cursor)
                }
                CXCursor_VarDecl => {
                    claims.subject = Subject::Value(cursor.name());
                    if let (CXType_ConstantArray, Some(size)) = (cursor.ty().canonical().kind(), cursor.ty().size()) {
                        claims.numbers(vec![(format_compact!("sizeof({})", cursor.name()), size)]);
                    }
                    claims.unnamed_record(cursor.ty(), cursor.name());
                }
                _ => {}
            }
        }
        claims.all
    }

    /// The refusal of anything that a macro's expression is worked out from, as by `sizeof`.
    pub(super) fn refusal_within(&self, expression: Cursor) -> Option<Declaration> {
        let mut ty = expression.ty().canonical();
        while ty.kind() == CXType_ConstantArray {
            ty = ty.element();
        }
        let own = match expression.kind() {
            _ if self.refusals.is_empty() => return None,
            _ if ty.kind() == CXType_Record => self.refusals.get(&subject(ty)).map(unsupported),
            CXCursor_DeclRefExpr | CXCursor_TypeRef => self.refusal(expression.referenced()),
            _ => None,
        };
        own.or_else(|| expression.children().into_iter().find_map(|child| self.refusal_within(child)))
    }
}

struct Claims {
    all: Vec<Claim>,
    subject: Subject,
}

impl Claims {
    fn numbers(&mut self, numbers: Vec<(CompactString, u64)>) {
        self.all.push(Claim { subject: self.subject.clone(), belief: Belief::Numbers(numbers) });
    }

    fn declared_type(&mut self, cursor: Cursor) {
        let ty = cursor.ty();
        match cursor.kind() {
            CXCursor_StructDecl | CXCursor_UnionDecl if cursor.is_definition() && types::has_tag(cursor) => {
                self.record(ty, &ty.spelling())
            }
            CXCursor_EnumDecl if cursor.is_definition() && types::has_tag(cursor) => {
                self.subject = Subject::Type(cursor.name());
                self.numbers(extent(ty, &ty.spelling()));
            }
            CXCursor_TypedefDecl => {
                let name = cursor.name();
                let is_object = !matches!(ty.canonical().kind(), CXType_FunctionProto | CXType_FunctionNoProto);
                if is_object && ty.size().is_some() {
                    // A record is judged where it is defined, and stays usable behind a pointer.
                    let record = Some(ty.canonical()).filter(|it| it.kind() == CXType_Record);
                    self.subject = record.map_or(Subject::Type(name.clone()), subject);
                    self.numbers(extent(ty, &name));
                }
                self.unnamed_record(cursor.aliased_type(), format_compact!("(*({name} *)0)"));
            }
            _ => {}
        }
    }

    /// A record without a tag can be spelt only as the type of `object`, or of what that holds or points at.
    fn unnamed_record(&mut self, ty: Ty, object: CompactString) {
        match ty.kind() {
            CXType_Elaborated => self.unnamed_record(ty.unelaborated(), object),
            CXType_Pointer => self.unnamed_record(ty.pointee(), object + "[0]"),
            CXType_ConstantArray | CXType_IncompleteArray => self.unnamed_record(ty.element(), object + "[0]"),
            CXType_Record if !types::has_tag(ty.declaration()) => self.record(ty, &format!("__typeof__({object})")),
            _ => {}
        }
    }

    fn record(&mut self, ty: Ty, spelling: &str) {
        let (Some(size), Some(members)) = (ty.size(), types::members(ty)) else { return };
        self.subject = subject(ty);
        let mut numbers = vec![(format_compact!("sizeof({spelling})"), size)];
        // Without a tag, its alignment cannot be told from that of its typedef.
        if types::has_tag(ty.declaration()) {
            numbers = extent(ty, spelling);
        }
        let object = |name: &str| format_compact!("(({spelling} *)0)->{name}");
        let mut knows_byte_order = false;
        for member in &members {
            let (name, field) = (member.field.name(), member.field);
            let is_integer = matches!(field.ty().canonical().kind(), CXType_UShort..=CXType_ULongLong | CXType_Short..=CXType_LongLong);
            let ones = match field.bit_width() {
                Some(width) => Some((-1, width)),
                None => {
                    numbers.push((format_compact!("__builtin_offsetof({spelling}, {name})"), member.bit_offset / 8));
                    let size = field.ty().size().filter(|_| field.ty().canonical().kind() != CXType_IncompleteArray);
                    numbers.extend(size.map(|size| (format_compact!("sizeof({})", object(&name)), size)));
                    (is_integer && !std::mem::replace(&mut knows_byte_order, true)).then_some((1, 1))
                }
            };
            if let Some((value, width)) = ones.filter(|_| size <= LARGEST_IMAGE) {
                let ones = member.bit_offset..member.bit_offset + u64::from(width);
                let belief = Belief::Bits { record: spelling.into(), field: name, value, ones };
                self.all.push(Claim { subject: self.subject.clone(), belief });
            }
        }
        self.numbers(numbers);
        for member in members {
            self.unnamed_record(member.field.ty(), object(&member.field.name()));
        }
    }
}

fn subject(record: Ty) -> Subject {
    Subject::Record(types::record_name(record.declaration()).identity)
}

fn extent(ty: Ty, spelling: &str) -> Vec<(CompactString, u64)> {
    let numbers = [("sizeof", ty.size()), ("__alignof__", ty.align().map(u64::from))];
    numbers
        .iter()
        .filter_map(|(operator, value)| Some((format_compact!("{operator}({spelling})"), (*value)?)))
        .collect()
}
