//! Generates a whole program: globals and functions.
//!
//! Invariant: it never stops and it ends. A function calls only earlier ones, but may change anything, even in the
//! middle of an expression. Numbers stay small, and text grows no faster than linearly.

use fastrand::Rng;

use super::place::Place;
use super::types::Type;
use crate::twin::{Twin, twin};

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<(String, Type)>,
    /// One without a result has checkpoints, so it is called only where no temporary is alive.
    pub result: Option<Type>,
}

#[derive(Clone)]
pub struct Variable {
    pub place: Place,
    pub is_global: bool,
    pub is_assignable: bool,
}

/// What holds at one point of a function.
#[derive(Clone, Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    pub narrowed: Vec<String>,
    pub block: String,
    pub result: Option<Type>,
    pub is_in_loop: bool,
    /// Whether the same objects are alive between its statements in both languages.
    pub is_settled: bool,
    pub indents: (usize, usize),
}

pub struct Generator {
    pub random: Rng,
    seed: u64,
    names: u32,
    pub types: Vec<Type>,
    pub functions: Vec<Function>,
    pub scope: Scope,
    text: Twin,
}

/// The program defines `run{seed}()`, which leaves nothing alive.
pub fn generate(seed: u64) -> Twin {
    let mut random = Rng::with_seed(seed);
    let types = Vec::from_iter([0, 1, 1, 2].map(|depth| Type::random(&mut random, depth)));
    let (functions, scope, text) = Default::default();
    let mut generator = Generator { random, seed, names: 0, types, functions, scope, text };
    generator.program();
    generator.text
}

impl Generator {
    fn program(&mut self) {
        let mut first_values = Vec::new();
        for ty in self.types.clone() {
            let (name, value) = (self.name("g"), self.expression(&ty, 1));
            self.line(twin!("var {name}: {ty}", ""));
            let place = Place::variable("module", &name, &ty);
            first_values.push(place.assign(&value));
            self.scope.variables.push(Variable { place, is_global: true, is_assignable: true });
        }
        let globals = self.scope.variables.clone();
        for has_result in [true, true, false] {
            let result = has_result.then(|| self.some_type());
            let parameters = (0..self.random.u32(1..3)).map(|_| (self.name("p"), self.some_type())).collect();
            let function = Function { name: self.name("f"), parameters, result };
            self.define(&function, |this| {
                // So that callers often lose what they are using.
                let global = this.random.choice(&globals).unwrap().place.clone();
                let value = this.expression(&global.ty, 1);
                this.line(global.assign(&value));
                this.statements(1, 1);
            });
            self.functions.push(function);
        }
        let seed = self.seed;
        let body = Function { name: self.name("f"), parameters: Vec::new(), result: None };
        self.define(&body, |this| this.statements(5, 2));
        self.define(&Function { name: format!("run{seed}"), ..body.clone() }, |this| {
            first_values.into_iter().for_each(|line| this.line(line));
            this.line(Twin::same(format!("{}()", body.name)));
            for Variable { place, .. } in &globals {
                this.print(place);
                let (zero, ty) = (this.name("zero"), &place.ty);
                this.line(twin!("var {zero}: {ty}", ""));
                this.line(place.assign(&twin!("{zero}", "None")));
            }
        });
    }

    fn define(&mut self, function: &Function, body: impl FnOnce(&mut Self)) {
        let typed = function.parameters.iter();
        let parameters = Twin::list(typed.clone().map(|(name, ty)| twin!("{name}: {ty}", "{name}")));
        let copies = Twin::list(typed.clone().map(|(name, _)| twin!("{name}={name}")));
        let (name, arrow) = (&function.name, function.result.as_ref().map_or(String::new(), |ty| format!(" -> {ty}")));
        let header = twin!("def {name}({parameters}){arrow}:", "def {name}({parameters:#}):");
        self.block_with(header, &format!("Block({copies})"), |this| {
            this.scope.result = function.result.clone();
            this.scope.is_settled = function.result.is_none();
            typed.for_each(|(name, ty)| _ = this.add_variable(name, ty));
            body(this);
            if function.result.is_some() {
                this.leave();
            }
        });
    }

    pub fn name(&mut self, kind: &str) -> String {
        self.names += 1;
        format!("{kind}{}_{}", self.seed, self.names)
    }

    pub fn some_type(&mut self) -> Type {
        let ty = self.random.choice(&self.types).unwrap().clone();
        match self.random.u32(..6) {
            0 => Type::random(&mut self.random, 0),
            1 => self.random.choice(ty.parts()).map_or(ty, |(_, part)| part),
            _ => ty,
        }
    }

    pub fn add_variable(&mut self, name: &str, ty: &Type) -> Place {
        let place = Place::variable(&self.scope.block, name, ty);
        self.scope.variables.push(Variable { place: place.clone(), is_global: false, is_assignable: true });
        place
    }

    /// An empty side gets no line.
    pub fn line(&mut self, line: Twin) {
        let sides = [(&mut self.text.pyxc, line.pyxc), (&mut self.text.other, line.other)];
        for ((text, line), indent) in sides.into_iter().zip(<[usize; 2]>::from(self.scope.indents)) {
            if !line.is_empty() {
                *text += &format!("{}{line}\n", "    ".repeat(indent));
            }
        }
    }

    pub fn block(&mut self, header: Twin, body: impl FnOnce(&mut Self)) {
        self.block_with(header, "Block()", body);
    }

    /// `variables` makes the `Block` of `prelude.py`.
    pub fn block_with(&mut self, header: Twin, variables: &str, body: impl FnOnce(&mut Self)) {
        self.line(header);
        let (outer, block) = (self.scope.clone(), self.name("b"));
        self.scope.indents = (outer.indents.0 + 1, outer.indents.1 + 1);
        self.line(twin!("", "with {variables} as {block}:"));
        self.scope.indents.1 += 1;
        self.scope.block = block;
        body(self);
        self.scope = outer;
    }
}
