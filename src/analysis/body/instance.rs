//! Which instance of a generic a call or a name means.

use super::call::CallSyntax;
use crate::analysis::analyser::Analyser;
use crate::analysis::declarations::Inference;
use crate::analysis::facts::{BoundArgument, Fact};
use crate::analysis::frame::Context;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::Def;
use crate::syntax::ast::{ExprId, ExprKind, Field};
use crate::types::TypeId;

impl<'g> Analyser<'g> {
    /// `types` are the class's, and the function's own follow them.
    pub fn type_arguments_of_call(
        &mut self,
        def: Def,
        mut types: Vec<TypeId>,
        call: CallSyntax,
    ) -> Option<Vec<TypeId>> {
        let decl = self.decl(def);
        let own = match call.brackets {
            Some(written) => self.type_arguments(def, written, call.span)?,
            None if decl.generics.is_empty() => return Some(types),
            None => {
                let (env, header) = (self.function_env(def, &types)?, &decl.function()?.header);
                let mut inference = Inference { env, found: vec![None; decl.generics.len()] };
                let binding = self.bind_to(def, call.arguments)?;
                if !binding.mismatches.is_empty() {
                    self.report_mismatches(def, &binding, self.name_of(def), None, call);
                    return None;
                }
                let result = header.result.and_then(|result| inference.parameter(result)).map(|at| (at, call.context));
                self.infer_from_arguments(&mut inference, &header.parameters, &binding.arguments, result);
                self.finish_inference(inference, def, header.result, call.context, call.span)?
            }
        };
        types.extend(own);
        Some(types)
    }

    /// Matches arguments with the types that their parameters spell. What stands inside another type, as in
    /// `List[T]`, is exact and so goes first. Literals go last, since they can adapt, and do so to the call's own
    /// context if their type parameter is the `result`.
    pub fn infer_from_arguments(
        &mut self,
        inference: &mut Inference<'g>,
        parameters: &[Field],
        arguments: &[BoundArgument],
        result: Option<(usize, Context)>,
    ) {
        let pair = |argument: &BoundArgument| Some((parameters[argument.parameter? as usize].ty, argument.value));
        let mut pairs: Vec<_> = arguments.iter().filter_map(pair).collect();
        let written = inference.env.nodes;
        pairs.sort_by_key(|&(pattern, _)| {
            inference.parameter(written.optional_of(pattern).unwrap_or(pattern)).is_some()
        });
        for &(pattern, argument) in &pairs {
            if inference.is_open(pattern)
                && let Some(fact) = self.probe(argument).filter(|fact| !fact.is_literal && fact.ty != TypeId::NULL)
            {
                self.infer(inference, pattern, fact.ty);
            }
        }
        pairs.sort_by_key(|(_, it)| {
            self.frame.facts.get(*it).map_or(2, |fact| u8::from(!fact.ty.is_float() && !self.types.is_str(fact.ty)))
        });
        for (pattern, argument) in pairs {
            if !inference.is_open(pattern) {
                continue;
            }
            let is_result = |(at, _): &(usize, Context)| inference.parameter(pattern) == Some(*at);
            let context =
                match (self.frame.facts.get(argument), result.filter(is_result), inference.env.nodes[pattern].kind) {
                    (Some(_), Some((_, context @ Context::Type(_))), _) => context,
                    (Some(_), ..) => Context::None,
                    (None, _, ExprKind::Index(base, _)) if inference.parameter(base).is_some() => Context::Items,
                    (None, ..) => Context::Infer,
                };
            let ty = self.value(argument, context).ty;
            if ty != TypeId::NULL {
                self.infer(inference, pattern, ty);
            }
        }
    }

    /// What the arguments left open may still follow from the type that the result has to have.
    pub fn finish_inference(
        &mut self,
        mut inference: Inference<'g>,
        def: Def,
        result: Option<ExprId>,
        context: Context,
        span: Span,
    ) -> Option<Vec<TypeId>> {
        if let (Some(result), Context::Type(wanted)) = (result, context) {
            self.infer(&mut inference, result, wanted);
        }
        if let Some(at) =
            inference.found.iter().position(Option::is_none).filter(|_| context != Context::Type(TypeId::UNKNOWN))
        {
            let (name, parameter) = (self.name_of(def), self.inquiry.nodes(def).text(self.decl(def).generics[at].name));
            let error = Diagnostic::error(format!("cannot infer the type argument `{parameter}` of `{name}`"));
            self.report(span, error.help(format!("write it in square brackets, as in `{name}[int]`")));
        }
        inference.found.into_iter().map(|found| found.filter(|&ty| ty != TypeId::UNKNOWN)).collect()
    }

    /// A function's name as a pointer.
    pub fn function_value(&mut self, def: Def, written: Option<&[ExprId]>, context: Context, span: Span) -> Fact {
        self.mark_used(def);
        let types = match written {
            Some(written) => self.type_arguments(def, written, span),
            None => self.function_env(def, &[]).zip(self.decl(def).function()).and_then(|(env, syntax)| {
                let mut inference = Inference { found: vec![None; env.generics.len()], env };
                let wanted = if let Context::Type(ty) = context { self.types.signature(ty) } else { None };
                for (parameter, &ty) in syntax.header.parameters.iter().zip(wanted.iter().flat_map(|it| &it.parameters))
                {
                    self.infer(&mut inference, parameter.ty, ty);
                }
                let context = wanted.map_or(context, |wanted| Context::Type(wanted.result));
                self.finish_inference(inference, def, syntax.header.result, context, span)
            }),
        };
        let function = types.and_then(|types| self.function(def, types, span));
        function.map_or(Fact::UNKNOWN, |function| self.function_fact(function, span))
    }
}
