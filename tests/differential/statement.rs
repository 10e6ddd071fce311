//! Generates statements.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::program::{Function, Generator, Variable};
use crate::twin::{Twin, Type, twin};

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Position<'a> {
    function: &'a Function,
    nesting: u32,
    is_in_loop: bool,
}

impl Generator {
    pub fn function_body(&mut self, function: &Function) {
        let position = Position { function, nesting: 0, is_in_loop: false };
        for _ in 0..self.random.u32(3..7) {
            self.statement(position);
        }
        self.return_from(function);
    }

    /// Gives the variable that took the result. An old one tests a result that overlaps an argument.
    pub fn call_statement(&mut self, function: &Function) -> Twin {
        let call = self.call(function, 1);
        let old = self.variables.iter().rfind(|variable| variable.is_writable && variable.ty == function.result);
        let name = match old.map(|variable| variable.name.clone()).filter(|_| self.one_in(2)) {
            Some(name) => {
                self.line(twin!("{name} = {call}", "{name} = {call:#};"));
                name
            }
            None => self.declare(function.result.clone(), call, true),
        };
        twin!("{name}")
    }

    pub fn count_to(&mut self, ty: &Type, limit: usize, body: impl FnOnce(&mut Self, &str)) {
        let i = self.name("i");
        let header = twin!("for var {i}: {ty} = 0, {i} < {limit}, 1", "for ({ty:#} {i} = 0; {i} < {limit}; {i}++)");
        self.block(header, |this| {
            this.variables.push(Variable { name: i.clone(), ty: ty.clone(), is_writable: false });
            body(this, &i);
        });
    }

    fn statements(&mut self, position: Position) {
        for _ in 0..self.random.u32(1..3) {
            self.statement(Position { nesting: position.nesting + 1, ..position });
        }
    }

    fn statement(&mut self, position: Position) {
        let (ty, is_pure) = (self.any_type(), position.function.is_pure);
        let in_loop = Position { is_in_loop: true, ..position };
        match self.random.u32(..if position.nesting < 2 { 20 } else { 13 }) {
            0..=4 => self.assignment(ty),
            5 => self.pointer(ty, is_pure),
            6..=8 if !is_pure => {
                let shown = self.any_scalar();
                let value = self.expression(&shown, 3);
                self.show(value, &shown);
            }
            9 if !is_pure => {
                let function = self.pick(&self.functions.clone());
                self.call_statement(&function);
            }
            10 if position.nesting > 0 => self.early_exit(position),
            13 | 14 => self.branches(position),
            15 => self.switch(position),
            16 | 17 => {
                let (counter, limit) = (self.any_integer(), self.pick(&[0, 1, 2, 3, 5, 17]));
                self.count_to(&counter, limit, |this, _| this.statements(in_loop));
            }
            18 => self.while_loop(in_loop),
            19 => self.pointer_loop(in_loop),
            _ => self.variable(ty),
        }
    }

    fn declare(&mut self, ty: Type, value: Twin, is_writable: bool) -> String {
        let name = self.name("v");
        self.line(twin!("var {name}: {ty} = {value}", "{ty:#} {name} = {value:#};"));
        self.variables.push(Variable { name: name.clone(), ty, is_writable });
        name
    }

    fn variable(&mut self, ty: Type) {
        if self.one_in(5) {
            let name = self.name("v");
            self.line(twin!("var {name}: {ty}", "{ty:#} {name} = {{0}};"));
            return self.variables.push(Variable { name, ty, is_writable: true });
        }
        let value = match &ty {
            Type::Array { element, length: length @ ..5, .. } if self.one_in(2) => {
                let elements = Twin::list((0..*length).map(|_| self.convertible(element, 1)));
                twin!("[{elements}]", "{{{{{elements:#}}}}}")
            }
            _ => self.convertible(&ty, 2),
        };
        self.declare(ty, value, true);
    }

    fn assignment(&mut self, ty: Type) {
        let Some(place) = self.place(&ty, true, 1) else { return self.variable(ty) };
        let value = self.convertible(&ty, 2);
        let op = match ty {
            Type::Integer { .. } => self.pick(&["", "", "+", "+", "-", "*", "^", "|", "&", "++", "--"]),
            Type::Float { .. } => self.pick(&["", "+", "-", "*", "/", "++"]),
            _ => "",
        };
        let widen = if let Type::Integer { .. } = ty { "(uint64_t)" } else { "" };
        self.line(match op {
            "" => twin!("{place} = {value}", "{place:#} = {value:#};"),
            "++" => twin!("{place}++", "{place:#} += {widen}1;"),
            "--" => twin!("--{place}", "{place:#} -= {widen}1;"),
            _ => twin!("{place} {op}= {value}", "{place:#} {op}= {widen}{value:#};"),
        });
    }

    fn pointer(&mut self, ty: Type, is_pure: bool) {
        let place = self.place(&ty, !is_pure, 1).unwrap();
        self.declare(Type::Pointer(Rc::new(ty)), twin!("addr({place})", "&{place:#}"), !is_pure);
    }

    fn return_from(&mut self, function: &Function) {
        let value = self.convertible(&function.result, 2);
        self.line(twin!("return {value}", "return {value:#};"));
    }

    fn test(&mut self, pyxc: &str, c: &str) -> Twin {
        let depth = self.random.u32(1..3);
        let test = self.expression(&Type::Bool, depth);
        twin!("{pyxc} {test}", "{c} ({test:#})")
    }

    fn early_exit(&mut self, position: Position) {
        let header = self.test("if", "if");
        self.block(header, |this| match this.pick(&["break", "continue", "return"]) {
            word @ ("break" | "continue") if position.is_in_loop => this.line(twin!("{word}", "{word};")),
            _ => this.return_from(position.function),
        });
    }

    fn branches(&mut self, position: Position) {
        let mut headers = vec![self.test("if", "if")];
        if self.one_in(3) {
            headers.push(self.test("elif", "else if"));
        }
        if self.one_in(2) {
            headers.push(twin!("else"));
        }
        for header in headers {
            self.block(header, |this| this.statements(position));
        }
    }

    /// A run of neighbouring labels makes a jump table, and stray ones a search around it.
    fn switch(&mut self, position: Position) {
        let (bits, is_signed) = (8 << self.random.u32(..4), self.random.bool());
        let ty = Type::Integer { bits, is_signed };
        let lowest = if is_signed { -3 } else { 0 };
        let mut labels: BTreeSet<i128> = (lowest..8).filter(|_| !self.one_in(3)).collect();
        labels.extend((0..self.random.u32(1..6)).map(|_| self.integer_value(bits, is_signed)));
        let mut labels = Vec::from_iter(labels);
        self.random.shuffle(&mut labels);
        let mut subject = self.expression(&ty, 1);
        if !self.one_in(3) {
            subject = twin!("{subject} % {ty}(9)", "{subject:#} % 9");
        }
        self.block(twin!("switch {subject}", "switch ({subject:#})"), |this| {
            let mut headers = Vec::new();
            for labels in labels.chunks(labels.len().div_ceil(3)) {
                let pyxc = Twin::list(labels.iter().map(|label| twin!("{label}")));
                let c: String = labels.iter().map(|&label| format!("case ({ty:#}){}u: ", label as u64)).collect();
                headers.push(twin!("case {pyxc}", "{c}"));
            }
            headers.extend(this.one_in(2).then(|| twin!("default", "default:")));
            for header in headers {
                this.block(header, |this| this.statement(Position { nesting: 2, ..position }));
                this.line(twin!("", "break;"));
            }
        });
    }

    fn while_loop(&mut self, position: Position) {
        let (ty, rounds) = (self.any_integer(), self.random.u32(1..5));
        let left = self.declare(ty, twin!("{rounds}"), false);
        let body = |this: &mut Self| {
            this.line(twin!("{left} -= 1", "{left} -= 1;"));
            this.statements(position);
        };
        if self.one_in(2) {
            self.block(twin!("while {left} > 0", "while ({left} > 0)"), body);
        } else {
            self.block(twin!("do"), body);
            self.line(twin!("while {left} > 0", "while ({left} > 0);"));
        }
    }

    /// Walks a pointer over the end of an array.
    fn pointer_loop(&mut self, position: Position) {
        let array = self.variables.iter().map(|variable| &variable.ty).find(|ty| matches!(ty, Type::Array { .. }));
        let array = array.cloned().unwrap();
        let Type::Array { element, length, .. } = &array else { unreachable!() };
        let (ty, is_writable) = (Type::Pointer(element.clone()), !position.function.is_pure);
        let (place, skipped) = (self.place(&array, is_writable, 1).unwrap(), self.index(*length, 1));
        let first = self.declare(ty.clone(), twin!("{place}", "{place:#}.e"), is_writable);
        let p = self.name("q");
        let header = twin!(
            "for var {p}: {ty} = {first} + {skipped}, {p} < {first} + {length}, 1",
            "for ({ty:#} {p} = {first} + {skipped:#}; {p} < {first} + {length}; {p}++)"
        );
        self.block(header, |this| {
            this.declare(crate::twin::INT, twin!("{p} - {first}"), false);
            this.variables.push(Variable { name: p, ty, is_writable });
            this.statements(position);
        });
    }
}
