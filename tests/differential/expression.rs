//! Generates expressions. The C form of each is cast to its pyxc type, which undoes C's promotions.

use crate::program::{Function, Generator};
use crate::twin::{Twin, Type, twin};

impl Generator {
    pub fn expression(&mut self, ty: &Type, depth: u32) -> Twin {
        if depth == 0 {
            return self.leaf(ty);
        }
        let pure = self.functions.iter().find(|function| function.is_pure && function.result.leads_to(ty)).cloned();
        if let Some(function) = pure.filter(|_| self.one_in(6)) {
            let call = self.call(&function, depth - 1);
            return self.descend(call, &function.result, ty, 0);
        }
        match ty {
            Type::Struct { .. } | Type::Array { .. } | Type::Pointer(_) => self.place(ty, false, depth).unwrap(),
            _ if self.one_in(4) => self.cast(ty, depth - 1),
            _ if self.one_in(15) => {
                let test = self.expression(&Type::Bool, depth - 1);
                let (yes, no) = (self.expression(ty, depth - 1), self.leaf(ty));
                twin!("({yes} if {test} else {no})", "({ty:#})({test:#} ? {yes:#} : {no:#})")
            }
            Type::Integer { bits, .. } => self.integer(ty, *bits, depth - 1),
            Type::Float { .. } => self.float(ty, depth - 1),
            Type::Bool => self.condition(depth - 1),
        }
    }

    /// An expression that converts to `ty` without a cast.
    pub fn convertible(&mut self, ty: &Type, depth: u32) -> Twin {
        let source = match *ty {
            _ if !self.one_in(4) => return self.expression(ty, depth),
            Type::Integer { bits, is_signed } => Type::Integer { bits: bits.min(8 << self.random.u32(..4)), is_signed },
            Type::Float { .. } if self.one_in(2) => Type::Float { bits: 32 },
            Type::Float { .. } => self.any_integer(),
            _ => return self.expression(ty, depth),
        };
        let value = self.expression(&source, depth);
        twin!("{value}", "({ty:#}){value:#}")
    }

    pub fn call(&mut self, function: &Function, depth: u32) -> Twin {
        let argument = |ty: &Type| match ty {
            Type::Pointer(target) => {
                let place = self.place(target, !function.is_pure, depth).unwrap();
                twin!("addr({place})", "&{place:#}")
            }
            _ => self.convertible(ty, depth),
        };
        let (name, arguments) = (&function.name, Twin::list(function.parameters.iter().map(argument)));
        twin!("{name}({arguments})", "{name}({arguments:#})")
    }

    /// A variable of this type, or a part of one.
    pub fn place(&mut self, ty: &Type, must_be_writable: bool, depth: u32) -> Option<Twin> {
        let fitting = self.variables.iter().filter(|variable| variable.is_writable || !must_be_writable);
        let fitting: Vec<_> = fitting.filter(|variable| variable.ty.leads_to(ty)).cloned().collect();
        let variable = self.random.choice(fitting)?;
        let name = variable.name;
        Some(self.descend(twin!("{name}"), &variable.ty, ty, depth))
    }

    fn descend(&mut self, base: Twin, from: &Type, to: &Type, depth: u32) -> Twin {
        let (part, ty) = match from {
            Type::Struct { fields, .. } if from != to => {
                let fitting: Vec<_> = (0..fields.len()).filter(|&index| fields[index].leads_to(to)).collect();
                let index = self.pick(&fitting);
                (twin!("{base}.f{index}", "{base:#}.f{index}"), &fields[index])
            }
            Type::Array { element, length, .. } if from != to => {
                let index = self.index(*length, depth);
                (twin!("{base}[{index}]", "{base:#}.e[{index:#}]"), &**element)
            }
            Type::Pointer(target) => (twin!("{base}[0]", "{base:#}[0]"), &**target),
            _ => return base,
        };
        self.descend(part, ty, to, depth)
    }

    /// An integer of some type, from 0 to below `length`.
    pub fn index(&mut self, length: usize, depth: u32) -> Twin {
        if depth == 0 {
            let index = self.random.usize(..length);
            return twin!("{index}");
        }
        let (source, ty) = (self.any_integer(), self.any_integer());
        let value = self.expression(&source, depth - 1);
        twin!("{ty}(uint32({value}) % uint32({length}))", "((uint32_t){value:#} % {length})")
    }

    fn leaf(&mut self, ty: &Type) -> Twin {
        let is_scalar = matches!(ty, Type::Integer { .. } | Type::Float { .. } | Type::Bool);
        if is_scalar && self.one_in(4) {
            return self.literal(ty);
        }
        let depth = self.one_in(5).into();
        self.place(ty, false, depth).unwrap_or_else(|| self.cast(ty, 0))
    }

    /// Wrapped in a cast, so that its type does not depend on where it stands.
    fn literal(&mut self, ty: &Type) -> Twin {
        match *ty {
            Type::Integer { bits, is_signed } => {
                let value = self.integer_value(bits, is_signed);
                let pattern = value as u64;
                twin!("{ty}({value})", "({ty:#}){pattern}u")
            }
            Type::Float { .. } => {
                let value = f64::from(self.random.i32(-999..999)) / self.pick(&[1.0, 8.0, 1000.0, 1e-9]);
                twin!("{ty}({value:?})", "({ty:#})({value:?})")
            }
            _ => self.pick(&[twin!("True", "true"), twin!("False", "false")]),
        }
    }

    /// Faults gather at the ends of the range, around zero and at powers of two.
    pub fn integer_value(&mut self, bits: u32, is_signed: bool) -> i128 {
        let pattern = match self.random.u32(..4) {
            0 => self.random.i128(-2..9),
            1 => (1 << self.random.u32(..bits)) - self.random.i128(0..2),
            2 => (1 << (bits - 1)) + self.random.i128(-2..2),
            _ => self.random.i128(..),
        } << (128 - bits);
        if is_signed { pattern >> (128 - bits) } else { (pattern.cast_unsigned() >> (128 - bits)).cast_signed() }
    }

    fn cast(&mut self, ty: &Type, depth: u32) -> Twin {
        let source = self.any_scalar();
        let mut value = self.expression(&source, depth);
        if let (Type::Float { .. }, &Type::Integer { bits, is_signed }) = (&source, ty) {
            let high = f64::from(bits - u32::from(is_signed)).exp2();
            let low = if is_signed { -high } else { -1.0 };
            value = twin!("fit_{source}({value}, {low:?}, {high:?})", "fit_{source}({value:#}, {low:?}, {high:?})");
        }
        twin!("{ty}({value})", "({ty:#}){value:#}")
    }

    /// Two operands whose common type is `ty`.
    fn operands(&mut self, ty: &Type, depth: u32) -> (Twin, Twin) {
        let other_depth = self.random.u32(..=depth);
        let (exact, other) = (self.expression(ty, depth), self.convertible(ty, other_depth));
        if self.one_in(2) { (exact, other) } else { (other, exact) }
    }

    fn integer(&mut self, ty: &Type, bits: u32, depth: u32) -> Twin {
        match self.pick(&["+", "+", "-", "*", "&", "|", "^", "/", "%", "<<", ">>", "negate", "~"]) {
            "negate" => {
                let value = self.expression(ty, depth);
                twin!("(-{value})", "({ty:#})-(uint64_t){value:#}")
            }
            "~" => {
                let value = self.expression(ty, depth);
                twin!("(~{value})", "({ty:#})~{value:#}")
            }
            op @ ("/" | "%") => {
                // Even and not zero, so it is not -1 either.
                let (left, right) = (self.convertible(ty, depth), self.leaf(ty));
                twin!(
                    "({left} {op} (({right} | {ty}(2)) & ~{ty}(1)))",
                    "({ty:#})({left:#} {op} ({ty:#})(({right:#} | 2) & ~1ull))"
                )
            }
            op @ ("<<" | ">>") => {
                let (count_type, mask) = (self.any_integer(), bits - 1);
                let (value, count) = (self.expression(ty, depth), self.leaf(&count_type));
                let widen = if op == "<<" { "(uint64_t)" } else { "" };
                twin!(
                    "({value} {op} ({count} & {count_type}({mask})))",
                    "({ty:#})({widen}{value:#} {op} ({count:#} & {mask}))"
                )
            }
            op => {
                let (left, right) = self.operands(ty, depth);
                twin!("({left} {op} {right})", "({ty:#})((uint64_t){left:#} {op} {right:#})")
            }
        }
    }

    fn float(&mut self, ty: &Type, depth: u32) -> Twin {
        if self.one_in(8) {
            let value = self.expression(ty, depth);
            return twin!("(-{value})", "(-{value:#})");
        }
        let (left, right) = self.operands(ty, depth);
        match self.pick(&["+", "+", "-", "-", "*", "*", "/", "%"]) {
            "%" => twin!("({left} % {right})", "({ty:#})fmod({left:#}, {right:#})"),
            op => twin!("({left} {op} {right})", "({left:#} {op} {right:#})"),
        }
    }

    fn condition(&mut self, depth: u32) -> Twin {
        if self.one_in(8) {
            let value = self.expression(&Type::Bool, depth);
            return twin!("(!{value})", "(!{value:#})");
        }
        let ty = if self.one_in(4) { Type::Bool } else { self.any_scalar() };
        let op = match ty {
            Type::Bool => self.pick(&["&&", "||", "&&", "||", "==", "!="]),
            _ => self.pick(&["<", "<=", ">", ">=", "==", "!="]),
        };
        let (left, right) = self.operands(&ty, depth);
        twin!("({left} {op} {right})", "({left:#} {op} {right:#})")
    }
}
