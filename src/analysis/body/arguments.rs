//! Passing a call's arguments: by position, by name, and by default.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

use super::binder::{Matching, Mismatch, Parameters};
use super::call::CallSyntax;
use crate::analysis::analyser::Analyser;
use crate::analysis::declarations::Path;
use crate::analysis::declared::FunctionId;
use crate::analysis::facts::{Arguments, Call, Callee, DefaultValue, Fact, Meaning};
use crate::analysis::frame::Context;
use crate::analysis::known::Known;
use crate::diagnostic::{Diagnostic, Span, counted};
use crate::modules::{Def, library};
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::{Signature, TypeId};

impl Analyser<'_> {
    /// Matches arguments with the parameters of a declared function.
    pub fn bind_to(&self, def: Def, written: &[ExprId]) -> Option<Matching> {
        let (header, nodes) = (&self.decl(def).function()?.header, self.inquiry.nodes(def));
        let names = header.parameters.iter().map(|parameter| nodes.text(parameter.name));
        let positions = LazyCell::new(|| FxHashMap::from_iter(names.zip(0..)));
        let position_of = |name: &str| positions.get(name).copied();
        let (required, count) = (header.required(), header.parameters.len());
        let parameters =
            Parameters { required, count, is_variadic: header.is_variadic, position_of: Some(&position_of) };
        Some(parameters.bind(self.nodes(), written))
    }

    /// A call of `function`, which `def` declares. Messages know it as `name`.
    pub fn pass_declared(
        &mut self,
        (def, function): (Def, FunctionId),
        name: &str,
        call: CallSyntax,
        callee: Callee,
        result: TypeId,
    ) -> Fact {
        let Some(binding) = self.bind_to(def, call.arguments) else { return self.check_only(call.arguments) };
        let (signature, given) =
            (self.declared.functions[function].signature.clone(), usize::from(self.decl(def).is_method()));
        let mut defaults = Vec::new();
        if binding.mismatches.is_empty() {
            self.expect_arguments(&signature, name, given, &binding.arguments);
            if def.module == library::COLLECTIONS {
                self.check_stored_arguments(name, &binding.arguments, &signature.parameters[given..]);
            }
            for at in binding.left_out(signature.parameters.len() - given) {
                let Some(value) = self.default_of(def, function, at, call.span) else { continue };
                if let DefaultValue::Computed(computer) = value {
                    self.use_function(computer, call.span);
                }
                defaults.push((at as u32, value));
            }
        } else {
            let spelt = self.spelt(&signature, given, name);
            self.report_mismatches(def, &binding, name, Some(spelt), call);
        }
        let call = self.frame.facts.calls.push(Call { callee, arguments: binding.arguments, defaults });
        self.value_fact(result, Meaning::Call(call))
    }

    /// For parameters that have no names.
    pub fn pass_arguments(&mut self, signature: &Signature, name: &str, call: CallSyntax) -> Arguments {
        let (binding, count) =
            (Parameters::of(signature).bind(self.nodes(), call.arguments), signature.parameters.len());
        if binding.mismatches.is_empty() {
            self.expect_arguments(signature, name, 0, &binding.arguments);
        } else {
            let error = wrong_count(name, if signature.is_variadic { "at least " } else { "" }, count, call, "");
            self.report(call.span, error.note(self.spelt(signature, 0, name)));
            self.check_only(call.arguments);
        }
        binding.arguments
    }

    /// `given` is 1 if the first parameter is a method's `self`.
    fn expect_arguments(&mut self, signature: &Signature, name: &str, given: usize, arguments: &Arguments) {
        let types = &signature.parameters[given..];
        let collection = signature.parameters[..given].first().and_then(|&object| self.collection_of(object));
        let is_keyed = collection.is_some_and(|it| it != Known::List || matches!(name, "index" | "count" | "remove"));
        for argument in arguments {
            match argument.parameter {
                Some(0) if is_keyed => self.expect_key(argument.value, types[0]),
                Some(at) => self.expect(argument.value, types[at as usize]),
                None => self.variadic_argument(argument.value),
            };
        }
    }

    fn variadic_argument(&mut self, expr: ExprId) -> Fact {
        let (fact, span) = (self.value(expr, Context::Variadic), self.span(expr));
        if fact.ty == TypeId::ABSENT || self.types.present(fact.ty).is_some() {
            let error = Diagnostic::error(format!("C cannot take {} after `...`", self.show(fact.ty)));
            return self.reject(span, self.unless_none(error, &[fact.ty]));
        }
        if self.types.is_str(fact.ty) { self.convert(fact, TypeId::TEXT, span, None) } else { self.decay(fact, span) }
    }

    fn spelt(&self, signature: &Signature, given: usize, name: &str) -> String {
        let (parameters, mut spelt) = (signature.parameters[given..].into(), String::new());
        self.types.write_signature(&Signature { parameters, ..*signature }, false, &mut spelt);
        format!("it is `{name}{spelt}`")
    }

    /// Reports the first, since the others tend to follow from it.
    pub fn report_mismatches(
        &mut self,
        def: Def,
        binding: &Matching,
        name: &str,
        note: Option<String>,
        call: CallSyntax,
    ) {
        let (Some(function), Some(mismatch)) = (self.decl(def).function(), binding.mismatches.first()) else { return };
        let (header, nodes) = (&function.header, self.nodes());
        let (required, count) = (header.required(), header.parameters.len());
        let (span, error) = match *mismatch {
            Mismatch::TooFew => {
                let missing = Vec::from_iter(binding.left_out(count).take_while(|&at| at < required).take(8));
                let names = Vec::from_iter(missing.iter().map(|&at| format!("`{}`", self.parameter_name(def, at))));
                let missing = format!("{} {} missing", names.join(", "), if names.len() == 1 { "is" } else { "are" });
                let at_least = if header.is_variadic || required < count { "at least " } else { "" };
                match call.arguments.len() < required {
                    true => (call.span, wrong_count(name, at_least, required, call, &format!(": {missing}"))),
                    false => (call.span, Diagnostic::error(format!("in this call of `{name}`, {missing}"))),
                }
            }
            Mismatch::Extra(_) => {
                (call.span, wrong_count(name, if required < count { "at most " } else { "" }, count, call, ""))
            }
            Mismatch::UnknownName(written) => {
                let label = nodes.label(written).unwrap_or_default();
                let error = Diagnostic::error(format!("`{name}` has no parameter `{}`", self.text(label)));
                let names = Vec::from_iter((0..count).map(|at| self.parameter_name(def, at).to_owned()));
                match self.is_variable(label) {
                    true => (label, self.how_to_assign(error.suggest(self.text(label), names), written)),
                    false => (label, error.respell(&nodes.source, label, names)),
                }
            }
            Mismatch::Repeated(written, at) => {
                let message = format!("the parameter `{}` of `{name}` is given twice", self.parameter_name(def, at));
                let (error, label) = (Diagnostic::error(message), nodes.label(written).unwrap_or_default());
                let may_assign = call.arguments.len() <= count && self.is_variable(label);
                (self.span(written), if may_assign { self.how_to_assign(error, written) } else { error })
            }
            Mismatch::AfterNamed(written) => {
                let mut error = Diagnostic::error("an argument without a name cannot follow one with a name");
                let mut named = call.arguments.iter().filter_map(|&it| Some((it, nodes.label(it)?)));
                if let Some((first, _)) = named.find(|&(_, label)| self.is_variable(label)) {
                    error = self.how_to_assign(error, first);
                }
                (self.span(written), error)
            }
        };
        self.report(span, note.into_iter().fold(error, Diagnostic::note));
        self.check_only(call.arguments);
    }

    /// `name=value`, where the callee's parameters have no names.
    pub fn misplaced_name(&mut self, argument: ExprId) -> Fact {
        let label = self.nodes().label(argument).unwrap_or_default();
        let message = format!("`{}=` names a parameter, and those of this call have no names", self.text(label));
        let error = self.how_to_assign(Diagnostic::error(message), argument);
        self.check_only(&[argument]);
        self.reject(label, error)
    }

    fn is_variable(&mut self, name: Span) -> bool {
        self.variable_type(Path { qualifier: None, name }).is_some()
    }

    /// Advice for a named argument that may be meant as an assignment.
    pub fn how_to_assign(&mut self, error: Diagnostic, argument: ExprId) -> Diagnostic {
        let (nodes, ExprKind::Named { name, value }) = (self.nodes(), self.nodes()[argument].kind) else {
            return error;
        };
        let (name, value) = (nodes[name].span, nodes.text(nodes[value].span));
        let value = if value.len() > 20 || value.contains('\n') { "..." } else { value };
        let advice = format!("an assignment needs parentheses of its own, as in `f(({} = {value}))`", self.text(name));
        match self.is_variable(name) {
            true => self.wrap_fix(error.help(advice), argument, "(", ")"),
            false => error.help(format!("give the value alone; {advice}")),
        }
    }
}

fn wrong_count(name: &str, bound: &str, count: usize, call: CallSyntax, more: &str) -> Diagnostic {
    let (wanted, found) = (counted(count, "argument"), call.arguments.len());
    Diagnostic::error(format!("`{name}` takes {bound}{wanted}, not {found}{more}"))
}
