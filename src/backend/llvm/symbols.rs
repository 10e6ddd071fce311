//! Declares a Unit's functions, and defines its data, aliases and constructors.

use std::borrow::Cow;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::llvm_sys::core::LLVMAddAlias2;
use inkwell::module::{self, Module};
use inkwell::types::{AsTypeRef, BasicTypeEnum};
use inkwell::values::{AsValueRef, BasicValueEnum, FunctionValue, GlobalValue};
use inkwell::{AddressSpace, GlobalVisibility};
use oxc_index::{IndexVec, index_vec};
use rustc_hash::FxHashSet;

use super::types::{self, Prototype};
use super::{budget, table};
use crate::backend::CodegenOptions;
use crate::unit::{
    Callee, Contents, Data, Function, Instruction, Linkage, SignatureId, Symbol, SymbolId, Unit, ValueId, run_time,
};

/// C functions that the optimiser may call of its own accord.
const SYNTHESISED: [&str; 16] = [
    "memcpy", "memmove", "memset", "memcmp", "bcmp", "memchr", "strlen", "strcpy", "stpcpy", "puts", "putchar",
    "fputs", "fputc", "fwrite", "calloc", "exp2",
];

const LLVM_MAX_NEAR_SIZE: u64 = 1 << 16;

pub struct DeclaredSymbols<'a, 'ctx> {
    pub unit: &'a Unit,
    pub is_optimized: bool,
    /// The calls that must not be inlined, each with the function that holds it.
    pub kept_calls: FxHashSet<(SymbolId, ValueId)>,
    pub no_merge: Attribute,
    pub prototypes: IndexVec<SignatureId, Prototype<'ctx>>,
    pub globals: IndexVec<SymbolId, GlobalValue<'ctx>>,
}

impl<'a, 'ctx> DeclaredSymbols<'a, 'ctx> {
    pub fn declare(context: &'ctx Context, module: &Module<'ctx>, unit: &'a Unit, options: &CodegenOptions) -> Self {
        let prototypes = unit.signatures.iter().map(|signature| Prototype::new(context, signature)).collect();
        let is_optimized = options.opt_level > 0;
        let kept_calls = if is_optimized { budget::calls_to_keep(unit) } else { FxHashSet::default() };
        let mut symbols = Self {
            unit,
            is_optimized,
            kept_calls,
            no_merge: types::attribute(context, "nomerge", 0),
            prototypes,
            globals: IndexVec::new(),
        };
        let mut contents = index_vec![None; unit.symbols.len()];
        for data in &unit.data {
            contents[data.symbol] = Some(&data.contents);
        }
        for (id, symbol) in unit.symbols.iter_enumerated() {
            let global = match symbol.signature {
                Some(signature) => declare_function(context, module, symbol, &symbols.prototypes[signature]),
                None => declare_data(context, module, symbol, contents[id]),
            };
            symbols.set_linkage(global, symbol);
            symbols.globals.push(global);
        }
        unit.data.iter().for_each(|data| symbols.define_data(context, data));
        symbols.describe_bodies(context, options);
        symbols.define_aliases(module);
        symbols.define_constructors(context, module);
        symbols
    }

    /// A copy for inlining is of no use unless something inlines.
    pub fn wants_body(&self, symbol: SymbolId) -> bool {
        self.is_optimized || self.unit.symbols[symbol].linkage != Linkage::Inlinable
    }

    pub fn function(&self, symbol: SymbolId) -> FunctionValue<'ctx> {
        // SAFETY: the value is alive, and inkwell checks that it is a function.
        unsafe { FunctionValue::new(self.globals[symbol].as_value_ref()) }.expect("the symbol has a signature")
    }

    fn set_linkage(&self, global: GlobalValue<'ctx>, symbol: &Symbol) {
        match symbol.linkage {
            // Known to be hidden, it is reached by a 64-bit offset. A linker would make a 32-bit one of any other way.
            Linkage::Foreign | Linkage::Imported if symbol.is_far => global.set_visibility(GlobalVisibility::Hidden),
            // The linker sees that an imported symbol is hidden, and reaches it directly. The JIT may not be able to.
            Linkage::Foreign | Linkage::Imported | Linkage::Public => {}
            Linkage::Inlinable if self.is_optimized => global.set_linkage(module::Linkage::AvailableExternally),
            Linkage::Inlinable => {}
            Linkage::Internal if symbol.name.is_empty() => global.set_linkage(module::Linkage::Private),
            Linkage::Internal => global.set_linkage(module::Linkage::Internal),
            Linkage::Hidden => global.set_visibility(GlobalVisibility::Hidden),
            // Not in a group: a linker would drop the code, but not the tables that refer to it.
            Linkage::Shared => {
                global.set_linkage(module::Linkage::LinkOnceODR);
                global.set_visibility(GlobalVisibility::Hidden);
            }
        }
    }

    fn define_data(&self, context: &'ctx Context, data: &Data) {
        let global = self.globals[data.symbol];
        let (value, align): (BasicValueEnum, _) = match &data.contents {
            Contents::Zeroed(layout) => (types::bytes(context, layout.size).const_zero().into(), layout.align),
            Contents::Text(bytes) => (context.const_string(bytes, false).into(), 1),
            Contents::Table(table) => {
                (table::value(context, table, |symbol| self.globals[symbol].as_pointer_value()).into(), table.align)
            }
        };
        global.set_initializer(&value);
        global.set_alignment(align);
        match data.contents {
            // In a Unit that has far globals, LLVM would take this for one more.
            Contents::Zeroed(layout) if (LLVM_MAX_NEAR_SIZE + 1..=Symbol::MAX_NEAR_SIZE).contains(&layout.size) => {
                global.set_section(Some(".bss"));
            }
            Contents::Zeroed(_) => {}
            Contents::Text(_) | Contents::Table(_) => {
                global.set_constant(true);
                global.set_unnamed_addr(true);
            }
        }
    }

    fn describe_bodies(&self, context: &Context, options: &CodegenOptions) {
        let common = self.body_attributes(context, options);
        for function in self.unit.functions.iter().filter(|function| self.wants_body(function.symbol)) {
            let add = |attribute| self.function(function.symbol).add_attribute(AttributeLoc::Function, attribute);
            common.iter().copied().for_each(add);
            // After a `longjmp`, only memory has its latest value, and only if no store was thought needless.
            if self.is_optimized && (budget::is_too_large(function) || self.is_resumed(function)) {
                add(types::attribute(context, "optnone", 0));
                add(types::attribute(context, "noinline", 0));
            }
        }
    }

    fn is_resumed(&self, function: &Function) -> bool {
        function.code.iter().any(|instruction| match instruction {
            Instruction::Call(call) if let Callee::Direct(symbol) = call.callee => {
                self.unit.symbols[symbol].returns_twice
            }
            Instruction::SymbolAddress(symbol) => self.unit.symbols[*symbol].returns_twice,
            _ => false,
        })
    }

    fn body_attributes(&self, context: &Context, options: &CodegenOptions) -> Vec<Attribute> {
        const ASYNCHRONOUS_UNWIND_TABLE: u64 = 2;
        let mut attributes = vec![
            types::attribute(context, "uwtable", ASYNCHRONOUS_UNWIND_TABLE),
            types::attribute(context, "nounwind", 0),
            // So that using a null pointer faults, rather than counting as something that cannot happen.
            types::attribute(context, "null_pointer_is_valid", 0),
            context.create_string_attribute("probe-stack", "inline-asm"),
            context.create_string_attribute("target-cpu", &options.cpu.name),
        ];
        if !options.cpu.features.is_empty() {
            attributes.push(context.create_string_attribute("target-features", &options.cpu.features));
        }
        if !self.is_optimized {
            attributes.push(context.create_string_attribute("frame-pointer", "all"));
        }
        // Or else the loop in a user's own `memset` would become a call of itself.
        for alias in self.unit.aliases.iter().filter(|alias| SYNTHESISED.contains(&alias.name.as_str())) {
            attributes.push(context.create_string_attribute(&format!("no-builtin-{}", alias.name), ""));
        }
        attributes
    }

    fn define_aliases(&self, module: &Module<'ctx>) {
        for alias in &self.unit.aliases {
            let target = self.globals[alias.target];
            // SAFETY: the target and its type belong to this module, and an alias is a global value.
            let global = unsafe {
                let ty = target.get_value_type().as_type_ref();
                GlobalValue::new(LLVMAddAlias2(module.as_mut_ptr(), ty, 0, target.as_value_ref(), c"".as_ptr()))
            };
            global.set_name(&spelled(&alias.name));
            // A linker then refuses to give a program its own copy of a library's variable.
            if self.unit.symbols[alias.target].signature.is_none() {
                global.set_visibility(GlobalVisibility::Protected);
            }
        }
    }

    fn define_constructors(&self, context: &'ctx Context, module: &Module<'ctx>) {
        let priority = context.i32_type().const_int(u16::MAX.into(), false);
        let null = context.ptr_type(AddressSpace::default()).const_null();
        let entry = |&symbol: &SymbolId| {
            context.const_struct(&[priority.into(), self.globals[symbol].as_pointer_value().into(), null.into()], false)
        };
        let entries: Vec<_> = self.unit.constructors.iter().map(entry).collect();
        if let Some(first) = entries.first() {
            let table = first.get_type().const_array(&entries);
            let global = module.add_global(table.get_type(), None, "llvm.global_ctors");
            global.set_linkage(module::Linkage::Appending);
            global.set_initializer(&table);
        }
    }
}

fn declare_function<'ctx>(
    context: &Context,
    module: &Module<'ctx>,
    symbol: &Symbol,
    prototype: &Prototype<'ctx>,
) -> GlobalValue<'ctx> {
    let function = module.add_function(&spelled(&symbol.name), prototype.ty, None);
    for &(place, attribute) in &prototype.attributes {
        // The symbol's signature may be that of one variadic call, with that call's extra arguments.
        if !matches!(place, AttributeLoc::Param(index) if index >= function.count_params()) {
            function.add_attribute(place, attribute);
        }
    }
    for name in ["noreturn", "cold"].into_iter().filter(|_| run_time::never_returns(symbol)) {
        function.add_attribute(AttributeLoc::Function, types::attribute(context, name, 0));
    }
    if symbol.returns_twice {
        function.add_attribute(AttributeLoc::Function, types::attribute(context, "returns_twice", 0));
    }
    function.as_global_value()
}

fn declare_data<'ctx>(
    context: &'ctx Context,
    module: &Module<'ctx>,
    symbol: &Symbol,
    contents: Option<&Contents>,
) -> GlobalValue<'ctx> {
    let name = spelled(if symbol.name.is_empty() { ".str" } else { &symbol.name });
    let ty: BasicTypeEnum = match contents {
        None => types::bytes(context, 0).into(),
        Some(Contents::Zeroed(layout)) => types::bytes(context, layout.size).into(),
        Some(Contents::Text(bytes)) => types::bytes(context, bytes.len() as u64).into(),
        Some(Contents::Table(table)) => table::ty(context, table).into(),
    };
    module.add_global(ty, None, &name)
}

/// LLVM takes the names of a module called `llvm` for its own, unless they bear the mark for "exactly as written".
fn spelled(name: &str) -> Cow<'_, str> {
    if name.starts_with("llvm.") { format!("\u{1}{name}").into() } else { name.into() }
}
