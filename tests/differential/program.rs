//! Generates a whole program: types, globals and functions.
//!
//! Invariant: the program does nothing that either language leaves undefined, and it ends. Expressions have no
//! effects, since C leaves their order open; a function calls only earlier ones; every loop counts to a small number.

use std::rc::Rc;

use fastrand::Rng;

use crate::twin::{INT, Twin, Type, twin};

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    /// Of a pointer, which is never assigned, this speaks of its target.
    pub is_writable: bool,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<Type>,
    pub result: Type,
    /// It neither prints nor writes outside its frame, so an expression may call it.
    pub is_pure: bool,
}

pub struct Generator {
    pub random: Rng,
    seed: u64,
    names: u32,
    /// The types of fields, variables, parameters and results. Each has a global.
    types: Vec<Type>,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    text: Twin,
    indent: usize,
}

/// The program defines `run{seed}()`.
pub fn generate(seed: u64) -> Twin {
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        seed,
        names: 0,
        types: Vec::new(),
        variables: Vec::new(),
        functions: Vec::new(),
        text: Twin::default(),
        indent: 0,
    };
    generator.define_types();
    for ty in generator.types.clone() {
        let name = generator.name("g");
        generator.line(twin!("var {name}: {ty}", "static {ty:#} {name};"));
        generator.variables.push(Variable { name, ty, is_writable: true });
    }
    for is_pure in [true, false, false] {
        generator.define_function(is_pure);
    }
    generator.define_run();
    generator.text
}

impl Generator {
    /// All the C twins of a batch share one file, so a name holds the seed.
    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}_{}", self.names, self.seed)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub fn line(&mut self, line: Twin) {
        let indent = "    ".repeat(self.indent);
        for (text, line) in [(&mut self.text.pyxc, line.pyxc), (&mut self.text.other, line.other)] {
            if !line.is_empty() {
                *text += &format!("{indent}{line}\n");
            }
        }
    }

    /// Writes a header, and under it a scope that `body` fills.
    pub fn block(&mut self, header: Twin, body: impl FnOnce(&mut Self)) {
        let outer_variables = self.variables.len();
        self.line(twin!("{header}:", "{header:#} {{"));
        self.indent += 1;
        body(self);
        self.indent -= 1;
        self.line(twin!("", "}}"));
        self.variables.truncate(outer_variables);
    }

    pub fn any_type(&mut self) -> Type {
        self.pick(&self.types.clone())
    }

    pub fn any_integer(&mut self) -> Type {
        Type::Integer { bits: 8 << self.random.u32(..4), is_signed: self.random.bool() }
    }

    pub fn any_scalar(&mut self) -> Type {
        match self.random.u32(..10) {
            0 => Type::Bool,
            1..=3 => Type::Float { bits: 32 << self.random.u32(..2) },
            _ => self.any_integer(),
        }
    }

    fn define_types(&mut self) {
        while self.types.len() < 5 {
            let ty = self.any_scalar();
            if !self.types.contains(&ty) {
                self.types.push(ty);
            }
        }
        let array_position = self.random.u32(..3);
        for position in 0..3 {
            let name = self.name("T");
            let ty = if position == array_position { self.define_array(name) } else { self.define_struct(name) };
            self.types.push(ty);
        }
    }

    fn define_array(&mut self, name: String) -> Type {
        let (element, length) = (self.any_type(), self.pick(&[1, 2, 3, 3, 4, 5, 9, 19]));
        self.line(twin!("type {name} = {element}[{length}]", "typedef struct {{ {element:#} e[{length}]; }} {name};"));
        Type::Array { name, element: Rc::new(element), length }
    }

    fn define_struct(&mut self, name: String) -> Type {
        let fields: Rc<[Type]> = (0..self.random.u32(1..5)).map(|_| self.any_type()).collect();
        self.block(twin!("struct {name}", "typedef struct"), |this| {
            for (index, ty) in fields.iter().enumerate() {
                this.line(twin!("f{index}: {ty}", "{ty:#} f{index};"));
            }
        });
        self.line(twin!("", "{name};"));
        Type::Struct { name, fields }
    }

    fn define_function(&mut self, is_pure: bool) {
        let (name, result) = (self.name("f"), self.any_type());
        let globals = self.variables.clone();
        self.variables.iter_mut().for_each(|global| global.is_writable = !is_pure);
        let most = if self.one_in(4) { 12 } else { 4 };
        for _ in 0..self.random.u32(..=most) {
            let (name, ty) = (self.name("p"), self.any_type());
            let variable = match self.one_in(4) {
                true => Variable { name, ty: Type::Pointer(Rc::new(ty)), is_writable: !is_pure },
                false => Variable { name, ty, is_writable: true },
            };
            self.variables.push(variable);
        }
        let own = &self.variables[globals.len()..];
        let list = Twin::list(own.iter().map(|Variable { name, ty, .. }| twin!("{name}: {ty}", "{ty:#} {name}")));
        let parameters = own.iter().map(|parameter| parameter.ty.clone()).collect();
        let header = twin!("def {name}({list}) -> {result}", "static {result:#} {name}({list:#})");
        let function = Function { name, parameters, result, is_pure };
        self.block(header, |this| this.function_body(&function));
        self.functions.push(function);
        self.variables = globals;
    }

    fn define_run(&mut self) {
        let (seed, globals) = (self.seed, self.variables.clone());
        self.block(twin!("export def run{seed}()", "static void run{seed}(void)"), |this| {
            for Variable { name, ty, .. } in &globals {
                this.for_each_scalar(twin!("{name}"), ty, &|place, ty| {
                    twin!("{place} = {ty}(noise())", "{place:#} = noise();")
                });
            }
            for function in this.functions.clone() {
                let result = this.call_statement(&function);
                this.show(result, &function.result);
            }
            for Variable { name, ty, .. } in &globals {
                this.show(twin!("{name}"), ty);
            }
        });
    }

    pub fn show(&mut self, place: Twin, ty: &Type) {
        self.for_each_scalar(place, ty, &|place, ty| match ty {
            Type::Float { .. } => twin!("show_float({place})", "show_float({place:#});"),
            _ => twin!("show_int(int({place}))", "show_int({place:#});"),
        });
    }

    fn for_each_scalar(&mut self, place: Twin, ty: &Type, statement: &dyn Fn(Twin, &Type) -> Twin) {
        match ty {
            Type::Struct { fields, .. } => {
                for (index, field) in fields.iter().enumerate() {
                    self.for_each_scalar(twin!("{place}.f{index}", "{place:#}.f{index}"), field, statement);
                }
            }
            Type::Array { element, length, .. } => self.count_to(&INT, *length, |this, i| {
                this.for_each_scalar(twin!("{place}[{i}]", "{place:#}.e[{i}]"), element, statement);
            }),
            _ => self.line(statement(place, ty)),
        }
    }
}
