//! The defaults of parameters.
//!
//! A constant goes into each call that leaves the argument out. Any other default is a function without parameters,
//! which each module that calls it compiles, as it does an instance.

use std::rc::Rc;

use compact_str::format_compact;

use crate::analysis::analyser::Analyser;
use crate::analysis::declared::{Function, FunctionId, Origin, Sharing};
use crate::analysis::facts::{DefaultValue, Meaning};
use crate::analysis::frame::Role;
use crate::analysis::memos::Memo;
use crate::diagnostic::Span;
use crate::modules::Def;
use crate::types::{Signature, TypeId};

impl Analyser<'_> {
    /// Finds the mistakes in the defaults of one of this module's functions, whether or not a call uses them.
    pub fn check_defaults(&mut self, def: Def, function: FunctionId) {
        let Some(header) = self.decl(def).function().map(|it| &it.header) else { return };
        for (at, parameter) in header.parameters.iter().enumerate().skip(header.required()) {
            self.default_of(def, function, at, parameter.name);
        }
    }

    /// `at` does not count `self`. `used_at` is blamed if the default turns out to need itself.
    pub fn default_of(&mut self, def: Def, function: FunctionId, at: usize, used_at: Span) -> Option<DefaultValue> {
        let key = (def, function, at);
        match self.memos.defaults.get(&key) {
            Some(Memo::Done(value)) => return *value,
            Some(Memo::InProgress) => {
                let (parameter, name) = (self.parameter_name(def, at), self.name_of(def));
                self.error(used_at, format!("the default of `{parameter}` in `{name}` is defined in terms of itself"));
                return None;
            }
            None => self.memos.defaults.insert(key, Memo::InProgress),
        };
        // It is no part of the body that first asks for it.
        let caller = self.memos.generality.current.take();
        let value = self.analyse_default(def, function, at);
        self.memos.generality.current = caller;
        self.memos.defaults.insert(key, Memo::Done(value));
        value
    }

    pub fn parameter_name(&self, def: Def, at: usize) -> &str {
        self.decl(def).function().map_or("", |it| self.inquiry.nodes(def).text(it.header.parameters[at].name))
    }

    fn analyse_default(&mut self, def: Def, function: FunctionId, at: usize) -> Option<DefaultValue> {
        let (decl, env) = (self.decl(def), self.memos.envs_of_defaults.get(&(def, function))?.clone());
        let header = &decl.function()?.header;
        let default = header.defaults.get(at.checked_sub(header.required())?)?;
        let ty = self.declared.functions[function].signature.parameters[at + usize::from(decl.is_method())];
        let (_, frame) = self.in_frame(env, |this| {
            this.frame.role = Role::Default(def);
            let converted = this.expect(default.value, ty);
            if this.settled(default.value).is_some_and(|fact| !this.types.is_str(fact.ty)) {
                this.check_kept(default.value, converted.ty);
            }
        });
        let fact = frame.facts.get(default.value)?;
        if matches!(fact.meaning, Meaning::Constant(_) | Meaning::Text(_)) {
            return Some(DefaultValue::Constant(fact));
        }
        // The caller holds a `str` for as long as the call uses its pointer.
        let result = if self.types.is_str(fact.ty) { fact.ty } else { self.types.of_value(ty) };
        let computer = self.computer_of_default(def, function, at, result);
        let span = decl.span.to(frame.env.nodes[default.value].span);
        self.keep_body(computer, def, &default.block, frame, [span, header.parameters[at].name]);
        Some(DefaultValue::Computed(computer))
    }

    fn computer_of_default(&mut self, def: Def, function: FunctionId, at: usize, result: TypeId) -> FunctionId {
        let (owner, parameter) = (&self.declared.functions[function], self.parameter_name(def, at));
        let symbol = if let Origin::Declared { full_name, .. } = &owner.origin { full_name } else { &owner.name };
        // `default` is reserved, so no method has this name.
        let full_name = format_compact!("{symbol}.default.{parameter}");
        let name = format_compact!("<default of {parameter} in {}>", owner.name);
        let signature = Rc::new(Signature { parameters: Vec::new(), result, is_variadic: false });
        let ty = self.types.function_pointer(signature.clone());
        let origin = Origin::Declared { def, full_name, sharing: Sharing::Instance };
        self.declared.functions.push(Function { name, origin, known: None, signature, ty })
    }
}
