//! Functions and globals: their types, and whose bodies this module has to compile.

use std::rc::Rc;

use compact_str::CompactString;

use crate::analysis::analyser::Analyser;
use crate::analysis::declared::{Function, FunctionId, Global, GlobalId, Origin, Sharing};
use crate::analysis::facts::{Fact, Meaning};
use crate::analysis::frame::{Env, Role};
use crate::analysis::known::Known;
use crate::analysis::memos::Memo;
use crate::diagnostic::Span;
use crate::modules::{Def, library};
use crate::syntax::ast::{self, DeclKind, FunctionHeader};
use crate::types::{Signature, TypeId};

/// How many calls away a small body is still worth borrowing. Unbounded, a chain of modules would be quadratic.
const INLINE_DEPTH: u32 = 4;

impl<'g> Analyser<'g> {
    /// `arguments` are for the class's type parameters, and then for the function's own.
    pub fn function(&mut self, def: Def, arguments: Vec<TypeId>, span: Span) -> Option<FunctionId> {
        if !self.decl(def).generics.is_empty() {
            let env = self.function_env(def, &arguments)?;
            self.meets_bounds(def, &env, span).then_some(())?;
        }
        let key = (def, arguments);
        match self.memos.functions.get(&key) {
            Some(Memo::Done(function)) => return *function,
            Some(Memo::InProgress) => {
                self.error(span, format!("the signature of `{}` depends on a call of itself", self.name_of(def)));
                return None;
            }
            None => self.memos.functions.insert(key.clone(), Memo::InProgress),
        };
        let function = self.declare_function(def, &key.1, span);
        self.memos.functions.insert(key, Memo::Done(function));
        function
    }

    fn declare_function(&mut self, def: Def, arguments: &[TypeId], span: Span) -> Option<FunctionId> {
        let syntax = self.decl(def).function()?;
        let mut env = self.function_env(def, arguments)?;
        let (class_arguments, own_arguments) = arguments.split_at(arguments.len() - self.decl(def).generics.len());
        let class = env.class.map(|class| self.record_type(class, class_arguments.to_vec(), span));
        let [name, full_name] = [false, true].map(|is_full| {
            let types = &self.types;
            let mut name = class.map_or_else(
                String::new,
                |class| if is_full { types.full_name(class) } else { types.name(class) } + ".",
            );
            name.push_str(self.name_of(def));
            types.write_arguments(own_arguments, is_full, &mut name);
            name
        });
        let is_template = arguments.iter().any(|&ty| ty == TypeId::UNKNOWN || self.types.is_dependent(ty));
        let is_instance = !arguments.is_empty() || library::contains(def.module);
        if is_instance && !is_template {
            env.demand = Some(self.demand(&name, &[], span)?);
        }
        let signature = self.within(env.clone(), |this| this.signature(&syntax.header, class));
        let for_defaults = (!syntax.header.defaults.is_empty()).then(|| env.clone());
        if syntax.body.is_none() {
            let id = self.foreign_function(&name, signature);
            self.memos.envs_of_defaults.extend(for_defaults.map(|env| ((def, id), env)));
            return Some(id);
        }
        let home = &self.inquiry.identity(def.module).name;
        let full_name =
            full_name.strip_prefix(home.as_str()).and_then(|rest| rest.strip_prefix("::")).unwrap_or(&full_name);
        let sharing = if is_instance { Sharing::Instance } else { Sharing::Ordinary };
        let origin = Origin::Declared { def, full_name: full_name.into(), sharing };
        let id = self.add_function(name.into(), origin, signature);
        self.memos.envs_of_defaults.extend(for_defaults.map(|env| ((def, id), env)));
        let is_inlinable =
            self.options.detail.inlines && def.module != self.inquiry.module() && syntax.borrowable.is_some();
        if is_instance && !is_template || is_inlinable {
            self.memos.uncalled.insert(id, (def, env));
        }
        Some(id)
    }

    pub fn function_env(&mut self, def: Def, arguments: &[TypeId]) -> Option<Env<'g>> {
        let (nodes, mut env) = (self.inquiry.nodes(def), self.env_of(def));
        let mut names = Vec::new();
        if let Some(owner) = self.inquiry.owner(def) {
            let (class, parameters) = self.class_of(owner)?;
            (env.class, names) = (Some(class), parameters);
        }
        names.extend(self.decl(def).generics.iter().map(|generic| nodes.text(generic.name)));
        env.generics =
            names.into_iter().zip(arguments.iter().copied().chain(std::iter::repeat(TypeId::UNKNOWN))).collect();
        Some(env)
    }

    /// `class` is the type of a method's receiver.
    pub fn signature(&mut self, header: &FunctionHeader, class: Option<TypeId>) -> Rc<Signature> {
        let receiver = |class| if self.types.is_handle(class) { class } else { self.types.pointer_to(class) };
        let mut parameters = Vec::from_iter(class.map(receiver));
        parameters.extend(header.parameters.iter().map(|parameter| self.resolve_value_type(parameter.ty)));
        let result = header.result.map_or(TypeId::NONE, |result| self.resolve(result));
        Rc::new(Signature { parameters, result, is_variadic: header.is_variadic })
    }

    fn add_function(&mut self, name: CompactString, origin: Origin, signature: Rc<Signature>) -> FunctionId {
        let ty = self.types.function_pointer(signature.clone());
        let known = origin.def().filter(|def| def.module == library::COLLECTIONS);
        let known = known.and_then(|def| Known::named(self.name_of(def)));
        self.declared.functions.push(Function { name, origin, known, signature, ty })
    }

    pub fn foreign_function(&mut self, symbol: &str, signature: Rc<Signature>) -> FunctionId {
        let key = (CompactString::from(symbol), signature);
        self.memos.foreign_functions.get(&key).copied().unwrap_or_else(|| {
            let function = self.add_function(key.0.clone(), Origin::Foreign, key.1.clone());
            self.memos.foreign_functions.insert(key, function);
            function
        })
    }

    /// An instance of the standard library's function that a built-in form calls.
    pub fn known_function(&mut self, known: Known, arguments: Vec<TypeId>, span: Span) -> Option<FunctionId> {
        let def = self.known(known).filter(|_| !arguments.contains(&TypeId::UNKNOWN))?;
        self.function(def, arguments, span).inspect(|&function| _ = self.use_function(function, span))
    }

    /// Makes one of the library's plain functions available to elaboration.
    pub fn need(&mut self, known: Known, span: Span) -> Option<FunctionId> {
        let function = self.known_function(known, Vec::new(), span)?;
        self.declared.helpers.insert(known, function);
        Some(function)
    }

    /// Notes that the program needs `function`, and gives its signature.
    pub fn use_function(&mut self, function: FunctionId, span: Span) -> Rc<Signature> {
        let signature = self.declared.functions[function].signature.clone();
        self.require_sizes(&signature, span);
        if let Some(caller) = self.memos.generality.current {
            self.memos.generality.callers.entry(function).or_default().push(caller);
        }
        let origin = &self.declared.functions[function].origin;
        let is_instance = matches!(origin, Origin::Declared { sharing: Sharing::Instance, .. });
        let depth = self.memos.inline_depth;
        if (is_instance || depth < INLINE_DEPTH && !self.is_in_templates)
            && !self.frame.is_partial
            && let Some((def, env)) = self.memos.uncalled.remove(&function)
        {
            // Instances go depth first, so that an endless family is caught before it grows wide.
            if is_instance {
                self.memos.waiting.push_front((function, def, env, depth));
            } else {
                self.memos.waiting.push_back((function, def, env, depth + 1));
            }
        }
        signature
    }

    /// For a function that is about to be called, or defined.
    pub fn require_sizes(&mut self, signature: &Signature, span: Span) {
        for &ty in signature.parameters.iter().chain((signature.result != TypeId::NONE).then_some(&signature.result)) {
            self.stack_extent(ty, span);
        }
    }

    /// A pointer to the function.
    pub fn function_fact(&mut self, function: FunctionId, span: Span) -> Fact {
        self.use_function(function, span);
        Fact::value(self.declared.functions[function].ty, Meaning::Function(function))
    }

    pub fn waiting_bodies(&mut self) {
        while let Some((function, def, env, depth)) = self.memos.waiting.pop_front()
            && !self.memos.instantiation_is_endless
        {
            self.memos.inline_depth = depth;
            self.borrowed_body(function, def, env);
        }
    }

    pub fn global(&mut self, def: Def, span: Span) -> Option<GlobalId> {
        self.memoised(|memos| &mut memos.globals, def, span, |this, env| this.declare_global(def, env))
    }

    fn declare_global(&mut self, def: Def, env: Env<'g>) -> Option<GlobalId> {
        let (name, kind) = (CompactString::from(self.name_of(def)), &self.decl(def).kind);
        let (ty, frame) = self.in_frame(env, |this| match *kind {
            DeclKind::ExternGlobal(ty) | DeclKind::Global(ast::Binding { ty: Some(ty), .. }) => {
                Some(this.resolve_sized(ty))
            }
            DeclKind::Global(binding) => {
                this.frame.role = Role::Initialiser(def);
                Some(this.inferred(binding.value?).ty)
            }
            _ => None,
        });
        if let DeclKind::ExternGlobal(_) = kind {
            return Some(self.foreign_global(name, ty?));
        }
        let declared_at = (def.module == self.inquiry.module()).then_some(self.decl(def).name);
        let global = self.declared.globals.push(Global { name, ty: ty?, def: Some(def), declared_at });
        if frame.role != Role::Declaration && declared_at.is_some() {
            self.initial_values.insert(global, frame.facts);
        }
        Some(global)
    }

    pub fn foreign_global(&mut self, name: CompactString, ty: TypeId) -> GlobalId {
        let global = Global { name: name.clone(), ty, def: None, declared_at: None };
        *self.memos.foreign_globals.entry((name, ty)).or_insert_with(|| self.declared.globals.push(global))
    }
}
