//! `--emit unit`.

use std::fmt::{self, Display, Formatter};

use super::{
    Access, Address, Base, Callee, Contents, Function, Instruction, Layout, Parameter, Signature, SymbolId, Unit,
    ValueId,
};

fn word(value: impl fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

fn list<T>(items: impl IntoIterator<Item = T>, show: impl Fn(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

fn value(id: ValueId) -> String {
    format!("%{}", id.index())
}

impl Display for Layout {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes, align {}", self.size, self.align)
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.access != Access::Plain {
            write!(f, "{} ", word(self.access))?;
        }
        match self.base {
            Base::Slot(slot) => write!(f, "[slot{}", slot.index())?,
            Base::Value(pointer) => write!(f, "[{}", value(pointer))?,
        }
        if self.offset == 0 { write!(f, "]") } else { write!(f, "{:+}]", self.offset) }
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut parameters = Vec::from_iter(self.parameters.iter().map(|parameter| match parameter {
            Parameter::Scalar(scalar, _) => word(scalar),
            Parameter::Memory(layout) => format!("memory({layout})"),
            Parameter::ResultAddress(layout) => format!("result({layout})"),
        }));
        if let Some(fixed) = self.fixed_parameters {
            parameters.insert(fixed as usize, "...".into());
        }
        write!(f, "({}) -> ({})", parameters.join(", "), list(&self.results, |(scalar, _)| word(scalar)))
    }
}

impl Display for Unit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "unit {}", self.name)?;
        for (id, symbol) in self.symbols.iter_enumerated() {
            let signature = symbol.signature.map_or_else(String::new, |id| self.signatures[id].to_string());
            writeln!(f, "{} {}{signature}", word(symbol.linkage), self.symbol(id))?;
        }
        self.aliases
            .iter()
            .try_for_each(|alias| writeln!(f, "alias {} = {}", alias.name, self.symbol(alias.target)))?;
        self.constructors.iter().try_for_each(|&id| writeln!(f, "constructor {}", self.symbol(id)))?;
        self.data.iter().try_for_each(|data| match &data.contents {
            Contents::Zeroed(layout) => writeln!(f, "data {} = zeroed {layout}", self.symbol(data.symbol)),
            Contents::Text(bytes) => writeln!(f, "data {} = \"{}\"", self.symbol(data.symbol), bytes.escape_ascii()),
            Contents::Table(table) => {
                let addresses = list(&table.addresses, |&(offset, id)| format!("{offset}: {}", self.symbol(id)));
                writeln!(f, "data {} = \"{}\" {{{addresses}}}", self.symbol(data.symbol), table.bytes.escape_ascii())
            }
        })?;
        self.functions.iter().try_for_each(|function| self.write_function(f, function))
    }
}

impl Unit {
    fn symbol(&self, id: SymbolId) -> String {
        if self.symbols[id].name.is_empty() {
            format!("@{}", id.index())
        } else {
            format!("@{}", self.symbols[id].name)
        }
    }

    fn write_function(&self, f: &mut Formatter<'_>, function: &Function) -> fmt::Result {
        writeln!(f, "\nfunction {}({})", self.symbol(function.symbol), function.parameter_names.join(", "))?;
        for (id, slot) in function.slots.iter_enumerated() {
            writeln!(f, "    {}: {}", format!("slot{} {}", id.index(), slot.name).trim_end(), slot.layout)?;
        }
        for (id, instruction) in function.code.iter_enumerated() {
            match (instruction, self.instruction(instruction)) {
                (Instruction::Label(_), (_, text)) => writeln!(f, "  {text}")?,
                (_, (true, text)) => writeln!(f, "    {} = {text}", value(id))?,
                (_, (false, text)) => writeln!(f, "    {}", text.trim_end())?,
            }
        }
        Ok(())
    }

    /// Whether it yields a value, and its text.
    fn instruction(&self, instruction: &Instruction) -> (bool, String) {
        let block = |id: &super::BlockId| format!("block{}", id.index());
        match instruction {
            Instruction::Label(id) => (false, format!("{}:", block(id))),
            Instruction::Position { site, scope } => (false, format!("site {}, scope {}", site.index(), scope.index())),
            Instruction::Parameter(index) => (true, format!("parameter {index}")),
            Instruction::Constant(scalar, bits) if scalar.is_float() => (true, format!("{} {bits:#x}", word(scalar))),
            Instruction::Constant(scalar, bits) => (true, format!("{} {bits}", word(scalar))),
            Instruction::SymbolAddress(symbol) => (true, format!("address {}", self.symbol(*symbol))),
            Instruction::AddressOf(address) => (true, format!("address {address}")),
            Instruction::Offset { base, index, stride } => {
                (true, format!("offset {} + {} * {stride}", value(*base), value(*index)))
            }
            Instruction::Load(scalar, address) => (true, format!("load {} {address}", word(scalar))),
            Instruction::Store(address, stored) => (false, format!("store {address}, {}", value(*stored))),
            Instruction::FetchAdd(address, amount) => (true, format!("fetchadd {address}, {}", value(*amount))),
            Instruction::CompareExchange { address, expected, new } => {
                (true, format!("compareexchange {address}, {}", list([*expected, *new], value)))
            }
            Instruction::Copy { to, from, size } => (false, format!("copy {to}, {from}, {size}")),
            Instruction::Zero { to, size } => (false, format!("zero {to}, {size}")),
            Instruction::Unary(op, operand) => (true, format!("{} {}", word(op), value(*operand))),
            Instruction::Binary(op, left, right) => (true, format!("{} {}", word(op), list([*left, *right], value))),
            Instruction::Compare(op, left, right) => (true, format!("{} {}", word(op), list([*left, *right], value))),
            Instruction::Convert(op, operand, to) => {
                (true, format!("{} {} to {}", word(op), value(*operand), word(to)))
            }
            Instruction::Call(call) => {
                let callee = match call.callee {
                    Callee::Direct(symbol) => self.symbol(symbol),
                    Callee::Indirect(pointer) => value(pointer),
                };
                let arguments = list(call.arguments.iter().copied(), value);
                (!self.signatures[call.signature].results.is_empty(), format!("call {callee}({arguments})"))
            }
            Instruction::SecondResult(call) => (true, format!("second {}", value(*call))),
            Instruction::Jump(target) => (false, format!("jump {}", block(target))),
            Instruction::Branch { condition, then, otherwise } => {
                (false, format!("branch {}, {}", value(*condition), list([then, otherwise], block)))
            }
            Instruction::Switch(switch) => {
                let cases = list(&switch.cases, |(bits, target)| format!("{bits}: {}", block(target)));
                (false, format!("switch {} {{{cases}}} else {}", value(switch.subject), block(&switch.default)))
            }
            Instruction::Return(values) => (false, format!("return {}", list(values.iter().flatten().copied(), value))),
            Instruction::Unreachable => (false, "unreachable".into()),
        }
    }
}
