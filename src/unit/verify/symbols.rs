//! The rules for all that stands outside a function's code.

use anyhow::{Context, Result, bail, ensure};
use oxc_index::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::{code, flow};
use crate::target::Target;
use crate::unit::debug::{DebugType, DebugTypeId, FunctionDebug, FunctionType, UnitDebug};
use crate::unit::{
    Contents, Data, Extension, Function, Layout, Linkage, Parameter, Scalar, Signature, Symbol, SymbolId, Unit,
};

/// Names the first rule that `unit` breaks.
pub fn verify(unit: &Unit, target: Target) -> Result<()> {
    for (id, signature) in unit.signatures.iter_enumerated() {
        check_signature(signature, target).with_context(|| format!("in signature {}", id.index()))?;
    }
    check_names(unit)?;
    check_definitions(unit)?;
    let within = |symbol: SymbolId| move || format!("in `{}`", unit.symbols[symbol].name);
    for data in &unit.data {
        check_data(unit, data).with_context(within(data.symbol))?;
    }
    for function in &unit.functions {
        check_function(unit, function).with_context(within(function.symbol))?;
    }
    unit.debug.iter().try_for_each(|debug| check_debug(unit, debug))
}

fn check_signature(signature: &Signature, target: Target) -> Result<()> {
    let Signature { parameters, results, fixed_parameters } = signature;
    let convention = target.calling_convention();
    ensure!(results.len() <= 2, "there are more results than a `Return` holds");
    ensure!(fixed_parameters.is_none_or(|count| count as usize <= parameters.len()), "a fixed parameter is missing");
    let mut scalars = results.to_vec();
    for (index, parameter) in parameters.iter().enumerate() {
        match *parameter {
            Parameter::Scalar(scalar, extension) => scalars.push((scalar, extension)),
            Parameter::Memory(layout) => {
                check_layout(layout)?;
                let slot = convention.stack_slot();
                let is_whole = layout.size > 0 && layout.size.is_multiple_of(slot.into()) && layout.align >= slot;
                ensure!(is_whole, "an argument in memory does not fill whole stack slots");
            }
            Parameter::ResultAddress(layout) => {
                check_layout(layout)?;
                ensure!(index == 0 && results.is_empty(), "a result's address is not first, or not the only result");
            }
        }
    }
    let may_extend = |scalar| matches!(scalar, Scalar::I8 | Scalar::I16);
    ensure!(scalars.iter().all(|&(it, how)| how == Extension::None || may_extend(it)), "a wide scalar is extended");
    Ok(())
}

fn check_layout(layout: Layout) -> Result<()> {
    ensure!(layout.align.is_power_of_two(), "an alignment of {} is no power of two", layout.align);
    Ok(())
}

fn check_names(unit: &Unit) -> Result<()> {
    let is_constant = |data: &&Data| !matches!(data.contents, Contents::Zeroed(_));
    let constants = FxHashSet::from_iter(unit.data.iter().filter(is_constant).map(|data| data.symbol));
    let needs_name = |(id, symbol): &(SymbolId, &Symbol)| {
        !(symbol.name.is_empty() && symbol.linkage == Linkage::Internal && constants.contains(id))
    };
    let names = unit.symbols.iter_enumerated().filter(needs_name).map(|(_, symbol)| &symbol.name);
    let mut seen = FxHashSet::default();
    for name in names.chain(unit.aliases.iter().map(|alias| &alias.name)) {
        ensure!(!name.is_empty(), "a symbol has no name");
        ensure!(seen.insert(name), "two symbols are named `{name}`");
    }
    Ok(())
}

fn check_definitions(unit: &Unit) -> Result<()> {
    let mut is_defined: IndexVec<SymbolId, _> = index_vec![false; unit.symbols.len()];
    let functions = unit.functions.iter().map(|function| (function.symbol, true));
    for (id, is_function) in functions.chain(unit.data.iter().map(|data| (data.symbol, false))) {
        let Symbol { name, signature, .. } = unit.symbols.get(id).context("a definition has no symbol")?;
        ensure!(!std::mem::replace(&mut is_defined[id], true), "`{name}` is defined twice");
        ensure!(signature.is_some() == is_function, "`{name}` is both a function and data");
    }
    for (Symbol { name, linkage, signature, is_far, .. }, &is_defined) in unit.symbols.iter().zip(&is_defined) {
        let is_linkers = *linkage == Linkage::Hidden && ["__start_", "__stop_"].iter().any(|it| name.starts_with(it));
        let needs_definition = !matches!(linkage, Linkage::Foreign | Linkage::Imported) && !is_linkers;
        ensure!(is_defined == needs_definition, "`{name}` has {linkage:?} linkage, which its definition contradicts");
        ensure!(signature.is_none_or(|id| id < unit.signatures.len()), "the signature of `{name}` does not exist");
        ensure!(!is_far || signature.is_none(), "the function `{name}` is far");
    }
    let own = |id: SymbolId| unit.symbols.get(id).filter(|it| is_defined[id] && it.linkage != Linkage::Inlinable);
    if let Some(alias) = unit.aliases.iter().find(|alias| own(alias.target).is_none()) {
        bail!("the alias `{}` is for nothing that is defined here", alias.name);
    }
    let is_plain = |&id: &SymbolId| {
        own(id).and_then(|it| it.signature).is_some_and(|id| unit.signatures[id] == Signature::default())
    };
    ensure!(unit.constructors.iter().all(is_plain), "a constructor is undefined, or has parameters or results");
    Ok(())
}

fn check_data(unit: &Unit, data: &Data) -> Result<()> {
    match &data.contents {
        Contents::Zeroed(layout) => check_layout(*layout)?,
        Contents::Text(bytes) => ensure!(bytes.last() == Some(&0), "a text lacks its final NUL"),
        Contents::Table(table) => {
            check_layout(Layout { size: table.bytes.len() as u64, align: table.align })?;
            ensure!(table.addresses.is_sorted_by(|one, next| one.0 < next.0), "a table's addresses do not ascend");
            let size = Scalar::Pointer.size() as usize;
            for &(offset, symbol) in &table.addresses {
                let field = table.bytes.get(offset as usize..).and_then(|rest| rest.get(..size));
                let is_free = field.is_some_and(|field| field.iter().all(|&byte| byte == 0));
                ensure!(is_free && offset.is_multiple_of(size as u64), "an address has no aligned zeros to replace");
                ensure!(symbol < unit.symbols.len(), "a table holds the address of no symbol");
            }
        }
    }
    Ok(())
}

fn check_function(unit: &Unit, function: &Function) -> Result<()> {
    let signature = &unit.signatures[unit.symbols[function.symbol].signature.context("it has no signature")?];
    ensure!(function.parameter_names.len() == signature.parameters.len(), "its parameters and their names differ");
    function.slots.iter().try_for_each(|slot| check_layout(slot.layout))?;
    let blocks = flow::Blocks::of(function)?;
    code::check(unit, function, signature, &blocks)?;
    blocks.check_variables(unit, function)?;
    function.debug.iter().try_for_each(|debug| check_function_debug(unit, function, debug))
}

fn check_debug(unit: &Unit, debug: &UnitDebug) -> Result<()> {
    for ty in &debug.types {
        match ty {
            DebugType::Pointer(pointee) => check_types(debug, *pointee)?,
            DebugType::Array { element, .. } => check_types(debug, [*element])?,
            DebugType::Record { members, .. } => check_types(debug, members.iter().map(|member| member.ty))?,
            DebugType::Function(ty) => check_function_type(debug, ty)?,
            DebugType::Base { .. } | DebugType::Opaque { .. } | DebugType::Enum { .. } => {}
        }
    }
    let is_data = |id: SymbolId| unit.symbols.get(id).is_some_and(|symbol| symbol.signature.is_none());
    ensure!(debug.globals.iter().all(|global| is_data(global.symbol)), "a debugger's global is not data");
    check_types(debug, debug.globals.iter().map(|global| global.ty))
}

fn check_function_debug(unit: &Unit, function: &Function, own: &FunctionDebug) -> Result<()> {
    let debug = unit.debug.as_ref().context("it has debug information, and its Unit has none")?;
    ensure!(own.file < debug.files.len(), "its file does not exist");
    let is_nested = own.scopes.iter_enumerated().all(|(id, scope)| scope.parent.map_or(id == 0, |parent| parent < id));
    ensure!(!own.scopes.is_empty() && is_nested, "its scopes do not descend from the first");
    for variable in &own.variables {
        let exists = variable.slot < function.slots.len() && variable.scope < own.scopes.len();
        ensure!(exists && variable.parameter != Some(0), "`{}` has no slot, scope or number", variable.name);
    }
    check_function_type(debug, &own.ty)?;
    check_types(debug, own.variables.iter().map(|variable| variable.ty))
}

fn check_function_type(debug: &UnitDebug, ty: &FunctionType) -> Result<()> {
    check_types(debug, ty.parameters.iter().copied().chain(ty.result))
}

fn check_types(debug: &UnitDebug, ids: impl IntoIterator<Item = DebugTypeId>) -> Result<()> {
    ensure!(ids.into_iter().all(|id| id < debug.types.len()), "a debugger's type does not exist");
    Ok(())
}
