//! With `-g`: scopes, variables and their types.

use compact_str::CompactString;
use rustc_hash::FxHashMap;

use super::state::{DebugTables, FunctionLowering, FunctionScopes, FunctionSites, Lowering};
use crate::elaborate::program::{self, Home, LocalId, Stmt, StmtKind};
use crate::syntax::ast::RecordKind;
use crate::syntax::with_stack;
use crate::types::{Field, Position, RecordId, Signature, Type, TypeId};
use crate::unit::debug::{
    DebugType, DebugTypeId, Encoding, FunctionDebug, FunctionType, Global, Member, Scope, ScopeId, UnitDebug, Variable,
};
use crate::unit::sites::FileId;
use crate::unit::{Address, Base, Layout, SymbolId};

impl DebugTables {
    pub fn new(home: &Home) -> Self {
        let files = [home.module.path.clone()].into_iter().collect();
        Self { unit: UnitDebug { files, ..UnitDebug::default() }, types: FxHashMap::default() }
    }
}

fn field_at(ty: TypeId, offset: u64) -> Field {
    Field { ty, position: Position { offset, bits: None }, is_private: false }
}

impl Lowering<'_> {
    pub(super) fn describe_function(
        &mut self,
        function: &program::Function,
        home: &Home,
        sites: &FunctionSites,
    ) -> Option<FunctionScopes> {
        let files = &mut self.debug.as_mut()?.unit.files;
        if sites.file == files.next_idx() {
            files.push(home.module.path.clone());
        }
        let debug = FunctionDebug {
            name: function.name.clone(),
            file: sites.file,
            ty: self.function_type(&function.signature),
            scopes: [Scope { parent: None, site: sites.header }].into_iter().collect(),
            variables: Vec::new(),
        };
        Some(FunctionScopes { debug, current: ScopeId::new(0) })
    }

    /// A module's own globals come before all its functions, so this falls in the middle of no function's sites.
    pub(super) fn describe_global(&mut self, global: &program::Global, symbol: SymbolId) -> Option<()> {
        let line = self.program.home.source.line(global.declared_at.filter(|_| self.debug.is_some())?.start);
        self.sites.begin(global.name.clone(), FileId::new(0), None, 0);
        let described = Global {
            symbol,
            name: global.name.clone(),
            site: self.sites.add(line, 0),
            ty: self.debug_type(global.ty)?,
        };
        self.debug.as_mut().map(|tables| tables.unit.globals.push(described))
    }

    fn function_type(&mut self, signature: &Signature) -> FunctionType {
        let parameters = signature.parameters.iter().filter_map(|&ty| self.debug_type(ty)).collect();
        FunctionType { parameters, result: self.debug_type(signature.result) }
    }

    /// `None` for `None`.
    fn debug_type(&mut self, ty: TypeId) -> Option<DebugTypeId> {
        let (types, tables) = (&self.program.types, self.debug.as_mut().filter(|_| ty != TypeId::NONE)?);
        if let Some(&id) = tables.types.get(&ty) {
            return Some(id);
        }
        // It has its id before its parts do, since a record may point at itself.
        let name: CompactString = if ty == TypeId::INT { "int64".into() } else { types.name(ty).into() };
        let id = tables.unit.types.push(DebugType::Opaque { name: name.clone() });
        tables.types.insert(ty, id);
        let described = with_stack(|| self.describe_type(ty, name));
        let tables = self.debug.as_mut()?;
        if let Some(described) = described {
            tables.unit.types[id] = described;
        }
        Some(id)
    }

    fn describe_type(&mut self, ty: TypeId, name: CompactString) -> Option<DebugType> {
        let (types, layout) = (&self.program.types, self.abi.layout(ty));
        let base = |encoding| DebugType::Base { name: name.clone(), size: layout.size as u32, encoding };
        Some(match &types[ty] {
            Type::Bool => base(Encoding::Boolean),
            Type::Integer(_) if ty == TypeId::INT8 => base(Encoding::SignedCharacter),
            Type::Integer(integer) => base(if integer.is_signed { Encoding::Signed } else { Encoding::Unsigned }),
            Type::Float32 | Type::Float64 => base(Encoding::Float),
            Type::Pointer(pointee) => DebugType::Pointer(self.debug_type(*pointee)),
            Type::Array(element, length) => {
                types.extent(ty)?;
                DebugType::Array { element: self.debug_type(*element)?, length: *length, layout }
            }
            Type::Enum(id) => DebugType::Enum { name, members: types.enums[*id].members.clone().into_iter().collect() },
            Type::Function(signature) => DebugType::Function(self.function_type(signature)),
            // An optional one has a type of its own, so that a debugger can tell `None` from a zeroed handle.
            _ if types.is_handle(ty) => {
                let record = types.record(types.present(ty).unwrap_or(ty))?;
                let object = self.describe_record(record, name.clone()).unwrap_or(DebugType::Opaque { name });
                DebugType::Pointer(Some(self.debug.as_mut()?.unit.types.push(object)))
            }
            Type::Optional(inner) => {
                let flag = types.presence_flag(ty)?.offset;
                let fields = [("value", field_at(*inner, 0)), ("is_present", field_at(TypeId::BOOL, flag))];
                DebugType::Record { name, is_union: false, layout, members: self.members(fields.into_iter()) }
            }
            Type::Record(id) => self.describe_record(*id, name)?,
            Type::Absent => base(Encoding::Unsigned),
            Type::Unknown | Type::Parameter(_) | Type::None | Type::Null | Type::Unsupported(_) => return None,
        })
    }

    fn describe_record(&mut self, id: RecordId, name: CompactString) -> Option<DebugType> {
        let record = &self.program.types.records[id];
        let (shape, is_union) = (record.shape.as_ref()?, record.kind == RecordKind::Union);
        let count = record.is_ref.then(|| ("__handles__", field_at(TypeId::INT32, 0)));
        let members = self.members(count.into_iter().chain(shape.fields.iter().map(|(name, it)| (name.as_str(), *it))));
        Some(DebugType::Record {
            name,
            is_union,
            layout: Layout { size: shape.extent.size, align: shape.extent.align },
            members,
        })
    }

    fn members<'f>(&mut self, fields: impl Iterator<Item = (&'f str, Field)>) -> Vec<Member> {
        let member = |(name, field): (&str, Field)| {
            let (bits, size) = (field.position.bits, self.program.types.extent(field.ty)?.size);
            Some(Member {
                name: name.into(),
                ty: self.debug_type(field.ty)?,
                bit_offset: field.position.offset.wrapping_mul(8) + bits.map_or(0, |bits| bits.shift.into()),
                bit_size: bits.map_or(size.wrapping_mul(8), |bits| bits.width.into()),
                is_bit_field: bits.is_some(),
            })
        };
        fields.filter_map(member).collect()
    }
}

impl FunctionLowering<'_, '_> {
    /// Gives the scope to go back to. A block is a scope only if it declares something, and the body itself
    /// only if it hides a parameter.
    pub fn enter_scope(&mut self, block: &[Stmt]) -> Option<ScopeId> {
        let scopes = self.scopes.as_mut()?;
        let is_body = std::ptr::eq(block, &self.body.statements[..]);
        let needs_scope = |statement: &Stmt| {
            matches!(statement.kind, StmtKind::Declare(local, _)
                if !is_body || scopes.debug.variables.iter().any(|parameter| parameter.name == self.body.locals[local].name))
        };
        block.iter().find(|statement| needs_scope(statement))?;
        let scope = Scope {
            parent: Some(scopes.current),
            site: self.sites.declaration(&mut self.unit.sites, block[0].span.start),
        };
        Some(std::mem::replace(&mut scopes.current, scopes.debug.scopes.push(scope)))
    }

    pub fn leave_scope(&mut self, outer: Option<ScopeId>) {
        if let (Some(scopes), Some(outer)) = (&mut self.scopes, outer) {
            scopes.current = outer;
        }
    }

    pub fn describe_variable(&mut self, id: LocalId, parameter: Option<u32>) {
        let local = &self.body.locals[id];
        if let (Some(scopes), Some(Address { base: Base::Slot(slot), .. })) = (&mut self.scopes, self.locals[id])
            && !local.name.is_empty()
            && let Some(ty) = self.unit.debug_type(local.ty)
        {
            let site = self.sites.declaration(&mut self.unit.sites, local.span.start);
            scopes.debug.variables.push(Variable {
                name: local.name.clone(),
                ty,
                slot,
                scope: scopes.current,
                site,
                parameter,
            });
        }
    }
}
