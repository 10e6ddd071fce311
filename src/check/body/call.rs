//! Calls of functions, methods and function pointers.

use super::Context;
use super::collection::Probe;
use crate::c::declaration::Declaration;
use crate::check::Checker;
use crate::check::frame::Meaning;
use crate::check::items::{Head, Inference, Item, Path};
use crate::check::program::{FunctionId, NodeId, NodeKind};
use crate::check::types::{Signature, TypeId};
use crate::diagnostic::{Diagnostic, Span, counted};
use crate::modules::{Def, Namespace, library};
use crate::syntax::ast::{DeclKind, ExprId, ExprKind};

/// The parts of a call, after its callee's name.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// What stands in square brackets before the arguments: types, or perhaps an index.
    pub brackets: Option<&'a [ExprId]>,
    pub arguments: &'a [ExprId],
    pub context: Context,
    pub span: Span,
}

impl<'g> Checker<'g> {
    pub(super) fn call(&mut self, callee: ExprId, arguments: &'g [ExprId], context: Context, span: Span) -> NodeId {
        let tree = self.tree();
        let (head, brackets) = match tree[callee].kind {
            ExprKind::Index(head, inside) => (head, Some(&tree[inside])),
            _ => (callee, None),
        };
        let site = Site { brackets, arguments, context, span };
        if matches!(tree[head].kind, ExprKind::TypeWord(_) | ExprKind::PointerType(_)) {
            let ty = self.resolve(callee);
            return self.cast(ty, arguments, span);
        }
        let direct = match (self.path(head, false), tree[head].kind) {
            (Some(path), _) => self.call_by_name(path, callee, site),
            (None, ExprKind::Member(object, name)) => Some(self.call_member(object, name, site)),
            _ => None,
        };
        direct.unwrap_or_else(|| {
            let pointer = self.value(callee, Context::None);
            self.call_pointer(pointer, None, Probe::all(arguments), self.text(self.span(callee)), span)
        })
    }

    /// `None` if the name is a variable's, so that the callee is an ordinary expression.
    fn call_by_name(&mut self, path: Path, callee: ExprId, site: Site<'g>) -> Option<NodeId> {
        let name = self.text(path.name);
        if self.variable_type(path).is_some_and(|ty| self.is_callable(ty, site.brackets.is_some())) {
            return None;
        }
        let item = match self.item(path, Namespace::Function) {
            Some(Item::Source(def)) => return Some(self.call_declared(def, None, site)),
            Some(Item::C(header, Declaration::Function { location, signature })) if site.brackets.is_none() => {
                let function = self.c_function(header, &location, &signature, path.name);
                return Some(self.call_pointer(function, None, Probe::all(site.arguments), name, site.span));
            }
            None => match self.named_type(path) {
                Ok(Head::Generic(def)) if site.brackets.is_none() => return Some(self.construct_inferred(def, site)),
                Ok(_) => {
                    let ty = self.resolve(callee);
                    return Some(self.construct(ty, Probe::all(site.arguments), site));
                }
                Err(item) => item,
            },
            unusable => unusable,
        };
        if item.is_none() {
            if let Some(node) = path.qualifier.is_none().then(|| self.built_in_call(name, site)).flatten() {
                return Some(node);
            } else if matches!(self.item(path, Namespace::Variable), Some(Item::Ambiguous(_)))
                || site.brackets.is_some() && self.variable_type(path).is_some()
            {
                return None;
            }
        }
        self.unusable(path, Namespace::Function, item);
        Some(self.check_only(site.arguments))
    }

    fn variable_type(&mut self, path: Path) -> Option<TypeId> {
        match self.frame.scopes.get(self.text(path.name)).filter(|_| path.qualifier.is_none()) {
            Some(Meaning::Local(local)) => Some(self.frame.body.locals[*local].ty),
            Some(Meaning::Constant(_)) => None,
            None => match self.item(path, Namespace::Variable)? {
                Item::Source(def) if !matches!(self.decl(def).kind, DeclKind::Const(_)) => {
                    self.global(def, path.name).map(|global| self.program.globals[global].ty)
                }
                Item::C(header, Declaration::Variable { ty, .. }) => Some(self.c_type(header, &ty)),
                _ => None,
            },
        }
    }

    fn is_callable(&self, ty: TypeId, is_indexed: bool) -> bool {
        let types = &self.program.types;
        ty == TypeId::UNKNOWN
            || types.signature(ty).is_some()
            || is_indexed && (types.is_aggregate(ty) || types.pointee(ty).is_some())
    }

    /// `object.name(...)` or `object.name[...](...)`: a method wins over a field.
    fn call_member(&mut self, object: ExprId, name: Span, site: Site<'g>) -> NodeId {
        let callee = self.enum_member(object, name).unwrap_or_else(|| self.object_before_dot(object));
        let record = self.record_behind(self.ty(callee));
        let method = record.and_then(|record| {
            // Python's collections have optional arguments, so ours may have a method for each number of them.
            let is_collection = self.record_def(record)?.module == library::COLLECTIONS;
            let counted = is_collection.then(|| format!("__{}_{}__", self.text(name), site.arguments.len()));
            counted.and_then(|it| self.method(record, &it, name)).or_else(|| self.method(record, self.text(name), name))
        });
        if let Some(def) = method.filter(|&def| site.brackets.is_none() || !self.decl(def).generics.is_empty()) {
            let receiver = self.receiver(callee, name, "called on");
            let receiver =
                receiver.map(|(pointer, record)| (pointer, self.program.types.records[record].arguments.clone()));
            return self.call_declared(def, receiver, site);
        }
        let mut pointer = self.field(callee, name, site.brackets.is_none());
        if let Some(inside) = site.brackets.filter(|_| self.ty(pointer) != TypeId::UNKNOWN) {
            let subscript = self.subscript_of(pointer, inside, site.span);
            pointer = self.read_subscript(subscript, false, site.span);
        }
        self.call_pointer(pointer, None, Probe::all(site.arguments), self.text(name), site.span)
    }

    /// A method comes with its receiver and its class's type arguments.
    fn call_declared(&mut self, def: Def, receiver: Option<(NodeId, Vec<TypeId>)>, site: Site<'g>) -> NodeId {
        self.mark_used(def);
        let (receiver, mut types) = receiver.map_or((None, Vec::new()), |(node, types)| (Some(node), types));
        let mut arguments = Probe::all(site.arguments);
        if let (Some(receiver), [items], library::COLLECTIONS, [_]) =
            (receiver, &mut arguments[..], def.module, &self.decl(def).generics[..])
        {
            items.node = self.items_for(receiver, items.expr);
        }
        let own_types = match site.brackets {
            Some(written) => self.type_arguments(def, written, site.span),
            None if self.decl(def).generics.is_empty() => Some(Vec::new()),
            None => self.function_env(def, &types).zip(self.function_syntax(def)).and_then(|(env, syntax)| {
                let mut inference = Inference { env, found: vec![None; self.decl(def).generics.len()] };
                let patterns: Vec<_> = syntax.header.parameters.iter().map(|parameter| Some(parameter.ty)).collect();
                let result = syntax.header.result.and_then(|result| inference.parameter(result));
                self.infer_from_arguments(
                    &mut inference,
                    &patterns,
                    &mut arguments,
                    result.map(|at| (at, site.context)),
                );
                self.finish_inference(inference, def, syntax.header.result, site)
            }),
        };
        let function = own_types.and_then(|own_types| {
            types.extend(own_types);
            self.function(def, types, site.span)
        });
        let Some(function) = function else { return self.abandon(&arguments) };
        let callee = self.function_node(function, site.span);
        if self.ty(callee) == TypeId::UNKNOWN {
            // Part of the signature is unknown, but the rest can still be held to.
            let signature = self.program.functions[function].signature.clone();
            self.arguments(&signature, receiver, arguments, self.name_of(def), site.span);
            return self.node(NodeKind::Invalid, signature.result);
        }
        self.call_pointer(callee, receiver, arguments, self.name_of(def), site.span)
    }

    /// Matches arguments with the types that their parameters spell. What stands inside another type, as in
    /// `List[T]`, is exact and so goes first. Literals go last, since they can adapt, and do so to the call's own
    /// context if their type parameter is the `result`.
    pub(super) fn infer_from_arguments(
        &mut self,
        inference: &mut Inference<'g>,
        patterns: &[Option<ExprId>],
        arguments: &mut [Probe],
        result: Option<(usize, Context)>,
    ) {
        let mut pairs: Vec<_> =
            patterns.iter().zip(arguments).filter_map(|(pattern, argument)| Some(((*pattern)?, argument))).collect();
        pairs.sort_by_key(|(pattern, _)| inference.parameter(*pattern).is_some());
        for (pattern, argument) in &mut pairs {
            if inference.is_open(*pattern) {
                argument.node = argument.node.or_else(|| self.probe(argument.expr).node);
                if let Some(node) =
                    argument.node.filter(|&node| !self.is_literal(node) && self.ty(node) != TypeId::NULL)
                {
                    self.infer(inference, *pattern, self.ty(node));
                }
            }
        }
        pairs.sort_by_key(|(_, argument)| argument.node.map_or(2, |node| u8::from(!self.ty(node).is_float())));
        for (pattern, argument) in pairs {
            if inference.is_open(pattern) {
                let kind = &inference.env.tree[pattern].kind;
                let wants_array = matches!(*kind, ExprKind::Index(base, _) if inference.parameter(base).is_some());
                if let Some((_, context @ Context::Type(_))) =
                    result.filter(|(at, _)| inference.parameter(pattern) == Some(*at))
                    && argument.node.is_some_and(|node| self.is_literal(node))
                {
                    argument.node = Some(self.value(argument.expr, context));
                }
                let node = *argument.node.get_or_insert_with(|| match wants_array {
                    true => self.container(argument.expr),
                    false => self.value(argument.expr, Context::Infer),
                });
                if self.ty(node) != TypeId::NULL {
                    self.infer(inference, pattern, self.ty(node));
                }
            }
        }
    }

    /// What the arguments left open may still follow from the type that the result has to have.
    pub(super) fn finish_inference(
        &mut self,
        mut inference: Inference<'g>,
        def: Def,
        result: Option<ExprId>,
        site: Site,
    ) -> Option<Vec<TypeId>> {
        if let (Some(result), Context::Type(wanted)) = (result, site.context) {
            self.infer(&mut inference, result, wanted);
        }
        if let Some(at) =
            inference.found.iter().position(Option::is_none).filter(|_| site.context != Context::Type(TypeId::UNKNOWN))
        {
            let (name, parameter) = (self.name_of(def), self.tree_of(def).text(self.decl(def).generics[at].name));
            let error = Diagnostic::error(format!("cannot infer the type argument `{parameter}` of `{name}`"));
            self.report(site.span, error.help(format!("write it in square brackets, as in `{name}[int]`")));
        }
        inference.found.into_iter().map(|found| found.filter(|&ty| ty != TypeId::UNKNOWN)).collect()
    }

    /// A function's name as a pointer.
    pub(super) fn function_value(
        &mut self,
        def: Def,
        written: Option<&[ExprId]>,
        context: Context,
        span: Span,
    ) -> NodeId {
        self.mark_used(def);
        let types = match written {
            Some(written) => self.type_arguments(def, written, span),
            None => self.function_env(def, &[]).zip(self.function_syntax(def)).and_then(|(env, syntax)| {
                let mut inference = Inference { found: vec![None; env.generics.len()], env };
                let wanted = if let Context::Type(ty) = context { self.program.types.signature(ty) } else { None };
                for (parameter, &ty) in syntax.header.parameters.iter().zip(wanted.iter().flat_map(|it| &it.parameters))
                {
                    self.infer(&mut inference, parameter.ty, ty);
                }
                let context = wanted.map_or(context, |wanted| Context::Type(wanted.result));
                self.finish_inference(
                    inference,
                    def,
                    syntax.header.result,
                    Site { brackets: None, arguments: &[], context, span },
                )
            }),
        };
        let function = types.and_then(|types| self.function(def, types, span));
        function.map(|function| self.function_node(function, span)).unwrap_or_else(|| self.invalid())
    }

    fn call_pointer(
        &mut self,
        callee: NodeId,
        receiver: Option<NodeId>,
        arguments: Vec<Probe>,
        name: &str,
        span: Span,
    ) -> NodeId {
        let ty = self.ty(callee);
        let Some(signature) = self.program.types.signature(ty) else {
            if ty != TypeId::UNKNOWN {
                self.error(span, format!("`{name}` is of type {}, so it cannot be called", self.show(ty)));
            }
            return self.abandon(&arguments);
        };
        if !matches!(self.kind(callee), NodeKind::Function(_)) {
            self.require_sizes(&signature, span);
        }
        let arguments = self.arguments(&signature, receiver, arguments, name, span);
        self.node(NodeKind::Call(callee, arguments.into()), signature.result)
    }

    pub(super) fn arguments(
        &mut self,
        signature: &Signature,
        receiver: Option<NodeId>,
        arguments: Vec<Probe>,
        name: &str,
        span: Span,
    ) -> Vec<NodeId> {
        let parameters = &signature.parameters[usize::from(receiver.is_some())..];
        if arguments.len() < parameters.len() || arguments.len() > parameters.len() && !signature.is_variadic {
            let at_least = if signature.is_variadic { "at least " } else { "" };
            let mut spelt = String::new();
            self.program.types.write_signature(
                &Signature { parameters: parameters.into(), ..*signature },
                false,
                &mut spelt,
            );
            let error = Diagnostic::error(format!(
                "`{name}` takes {at_least}{}, not {}",
                counted(parameters.len(), "argument"),
                arguments.len()
            ));
            self.report(span, error.note(format!("it is `{name}{spelt}`")));
            return vec![self.abandon(&arguments)];
        }
        let argument = |(at, argument): (usize, Probe)| match parameters.get(at) {
            Some(&ty) => self.settle(argument, ty),
            None => self.promoted(argument.expr),
        };
        receiver.into_iter().chain(arguments.into_iter().enumerate().map(argument)).collect()
    }

    /// Gives up on a call, after looking for mistakes in the arguments that are not yet checked.
    pub(super) fn abandon(&mut self, arguments: &[Probe]) -> NodeId {
        let unchecked =
            arguments.iter().filter(|it| it.node.is_none_or(|node| self.is_literal(node))).map(|it| it.expr);
        self.check_only(&unchecked.collect::<Vec<_>>())
    }

    /// A call that a built-in form stands for. There is an argument for each parameter.
    pub(in crate::check) fn call_function(
        &mut self,
        function: Option<FunctionId>,
        arguments: &[NodeId],
        span: Span,
    ) -> NodeId {
        let Some(function) = function else { return self.invalid() };
        let (callee, signature) =
            (self.function_node(function, span), self.program.functions[function].signature.clone());
        let arguments =
            arguments.iter().zip(&signature.parameters).map(|(&node, &ty)| self.convert(node, ty, span)).collect();
        self.node(NodeKind::Call(callee, arguments), signature.result)
    }
}
