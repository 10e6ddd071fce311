//! Functions and globals: their types, and whose bodies this module has to compile.

use std::rc::Rc;

use compact_str::CompactString;

use super::Memo;
use crate::check::Checker;
use crate::check::frame::{Code, Env};
use crate::check::program::{Function, FunctionId, Global, GlobalId, NodeId, NodeKind, Origin};
use crate::check::types::{Signature, TypeId};
use crate::diagnostic::Span;
use crate::modules::{Def, Namespace, library};
use crate::syntax::ast::{self, DeclKind, Header};

/// How many calls away a small body is still worth borrowing. Unbounded, a chain of modules would be quadratic.
const INLINE_DEPTH: u32 = 4;

impl<'g> Checker<'g> {
    pub(in crate::check) fn function_syntax(&self, def: Def) -> Option<&'g ast::Function> {
        if let DeclKind::Function(function) = &self.decl(def).kind { Some(function) } else { None }
    }

    /// `arguments` are for the class's type parameters, and then for the function's own.
    pub(in crate::check) fn function(&mut self, def: Def, arguments: Vec<TypeId>, span: Span) -> Option<FunctionId> {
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
        let syntax = self.function_syntax(def)?;
        let mut env = self.function_env(def, arguments)?;
        let (class_arguments, own_arguments) = arguments.split_at(arguments.len() - self.decl(def).generics.len());
        let class = env.class.map(|class| self.record_type(class, class_arguments.to_vec(), span));
        let [name, full_name] = [false, true].map(|is_full| {
            let types = &self.program.types;
            let mut name = class.map_or_else(
                String::new,
                |class| if is_full { types.full_name(class) } else { types.name(class) } + ".",
            );
            name.push_str(self.name_of(def));
            types.write_arguments(own_arguments, is_full, &mut name);
            name
        });
        let is_template = arguments.contains(&TypeId::UNKNOWN);
        let is_copied = !arguments.is_empty() || library::contains(def.module);
        if is_copied && !is_template {
            env.request = Some(self.request(&name, &[], span)?);
        }
        let signature = self.within(env.clone(), |this| this.signature(&syntax.header, class));
        if syntax.body.is_none() {
            return Some(self.foreign_function(&name, signature));
        }
        let home = &self.names.graph[def.module].identity.name;
        let full_name =
            full_name.strip_prefix(home.as_str()).and_then(|rest| rest.strip_prefix("::")).unwrap_or(&full_name);
        let origin = Origin::Declared { def, full_name: full_name.into(), is_copied };
        let id = self.program.functions.push(Function { name: name.into(), origin, signature, body: None });
        let is_inlinable =
            self.options.detail.inlines && def.module != self.program.module && syntax.borrowable.is_some();
        if is_copied && !is_template || is_inlinable {
            self.memos.uncalled.insert(id, (def, env));
        }
        Some(id)
    }

    pub(in crate::check) fn function_env(&mut self, def: Def, arguments: &[TypeId]) -> Option<Env<'g>> {
        let (tree, mut env) = (self.tree_of(def), self.env_of(def));
        let mut names = Vec::new();
        if let Some(owner) = self.function_syntax(def)?.owner {
            let (class, parameters) = self.class_of(Def { decl: owner, ..def })?;
            (env.class, names) = (Some(class), parameters);
        }
        names.extend(self.decl(def).generics.iter().map(|generic| tree.text(generic.name)));
        env.generics =
            names.into_iter().zip(arguments.iter().copied().chain(std::iter::repeat(TypeId::UNKNOWN))).collect();
        Some(env)
    }

    /// `class` is the type of a method's receiver.
    pub(super) fn signature(&mut self, header: &Header, class: Option<TypeId>) -> Rc<Signature> {
        let mut parameters = Vec::from_iter(class.map(|class| self.program.types.pointer_to(class)));
        parameters.extend(header.parameters.iter().map(|parameter| self.resolve_value_type(parameter.ty)));
        let result = header.result.map_or(TypeId::NONE, |result| self.resolve(result));
        Rc::new(Signature { parameters, result, is_variadic: header.is_variadic })
    }

    pub(in crate::check) fn foreign_function(&mut self, symbol: &str, signature: Rc<Signature>) -> FunctionId {
        *self.memos.foreign_functions.entry((symbol.into(), signature.clone())).or_insert_with(|| {
            self.program.functions.push(Function {
                name: symbol.into(),
                origin: Origin::Foreign,
                signature,
                body: None,
            })
        })
    }

    /// A function of the standard library that a built-in form stands for.
    pub(in crate::check) fn builtin(&mut self, name: &str, arguments: Vec<TypeId>, span: Span) -> Option<FunctionId> {
        let def =
            self.own(library::BUILTINS, Namespace::Function, name).filter(|_| !arguments.contains(&TypeId::UNKNOWN))?;
        self.function(def, arguments, span)
    }

    /// Notes that the program needs `function`, and gives its signature.
    pub(in crate::check) fn use_function(&mut self, function: FunctionId, span: Span) -> Rc<Signature> {
        let signature = self.program.functions[function].signature.clone();
        self.require_sizes(&signature, span);
        let is_copied = matches!(self.program.functions[function].origin, Origin::Declared { is_copied: true, .. });
        let depth = self.memos.inline_depth;
        if (is_copied || depth < INLINE_DEPTH)
            && let Some((def, env)) = self.memos.uncalled.remove(&function)
        {
            // Instances go depth first, so that an endless family is caught before it grows wide.
            if is_copied {
                self.memos.waiting.push_front((function, def, env, depth));
            } else {
                self.memos.waiting.push_back((function, def, env, depth + 1));
            }
        }
        signature
    }

    /// For a function that is about to be called, or defined.
    pub(in crate::check) fn require_sizes(&mut self, signature: &Signature, span: Span) {
        self.frame.has_called = true;
        for &ty in signature.parameters.iter().chain((signature.result != TypeId::NONE).then_some(&signature.result)) {
            self.stack_extent(ty, span);
        }
    }

    pub(in crate::check) fn function_node(&mut self, function: FunctionId, span: Span) -> NodeId {
        let signature = self.use_function(function, span);
        let ty = self.program.types.function_pointer(signature);
        self.node(NodeKind::Function(function), ty)
    }

    pub(super) fn check_waiting_bodies(&mut self) {
        while let Some((function, def, env, depth)) = self.memos.waiting.pop_front()
            && !self.memos.instantiation_is_endless
        {
            self.memos.inline_depth = depth;
            self.function_body(function, def, env);
        }
    }

    pub(in crate::check) fn global(&mut self, def: Def, span: Span) -> Option<GlobalId> {
        self.memoised(
            |memos| &mut memos.globals,
            def,
            span,
            |this| {
                let name = CompactString::from(this.name_of(def));
                let ty = match this.decl(def).kind {
                    DeclKind::ExternGlobal(ty) => {
                        let ty = this.resolve_sized(ty);
                        return Some(this.foreign_global(name, ty));
                    }
                    DeclKind::Global(ast::Binding { ty: Some(ty), .. }) => this.resolve_sized(ty),
                    DeclKind::Global(binding) => {
                        this.frame.code = Code::TopLevel;
                        let value = this.inferred(binding.value?);
                        this.ty(value)
                    }
                    _ => return None,
                };
                Some(this.program.globals.push(Global { name, ty, def: Some(def) }))
            },
        )
    }

    pub(in crate::check) fn foreign_global(&mut self, name: CompactString, ty: TypeId) -> GlobalId {
        let global = Global { name: name.clone(), ty, def: None };
        *self.memos.foreign_globals.entry((name, ty)).or_insert_with(|| self.program.globals.push(global))
    }
}
