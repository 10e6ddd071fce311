//! `T(...)`: a struct from its fields, or an object through its `__init__`.

use super::binder::{Mismatch, Parameters};
use super::call::CallSyntax;
use crate::analysis::analyser::Analyser;
use crate::analysis::declarations::Inference;
use crate::analysis::facts::{Arguments, Callee, Construction, Fact, Meaning};
use crate::analysis::frame::Context;
use crate::analysis::known::Known;
use crate::diagnostic::{Diagnostic, Span, counted};
use crate::modules::Def;
use crate::syntax::ast::{ExprId, RecordKind};
use crate::types::{RecordId, Shape, Type, TypeId};

impl Analyser<'_> {
    pub fn construct(&mut self, ty: TypeId, call: CallSyntax) -> Fact {
        let Some(record) = self.types.record(ty) else {
            if !self.types.is_open(ty) {
                return self.cast(ty, call.arguments, call.span);
            }
            self.check_only(call.arguments);
            return Fact::value(ty, Meaning::Plain);
        };
        if self.types.is_str(ty) {
            return self.str_call(ty, call);
        }
        self.look_into(record);
        match self.stack_extent(ty, call.span).and_then(|_| self.shape(record, call.span)) {
            None => self.check_only(call.arguments),
            Some(_) if self.types.records[record].kind == RecordKind::Class => self.object(ty, record, call),
            Some(shape) => self.structure(ty, record, &shape, call),
        }
    }

    fn structure(&mut self, ty: TypeId, record: RecordId, shape: &Shape, call: CallSyntax) -> Fact {
        let (nodes, position_of) = (self.nodes(), |name: &str| shape.fields.get_index_of(name));
        let parameters = Parameters { position_of: Some(&position_of), ..Parameters::between(0, shape.fields.len()) };
        let binding = parameters.bind(nodes, call.arguments);
        let label = |written: ExprId| nodes.label(written);
        for mismatch in binding.mismatches {
            let (written, error) = match mismatch {
                Mismatch::TooFew => continue,
                Mismatch::Extra(written) => {
                    let fields = counted(shape.fields.len(), "field");
                    (written, Diagnostic::error(format!("{} has only {fields}", self.show(ty))))
                }
                Mismatch::UnknownName(written) => {
                    let name = label(written).unwrap_or_default();
                    let error = Diagnostic::error(format!("{} has no field `{}`", self.show(ty), self.text(name)));
                    (written, error.respell(&nodes.source, name, shape.fields.keys()))
                }
                Mismatch::Repeated(written, at) => {
                    (written, Diagnostic::error(format!("the field `{}` is given twice", shape.fields.keys()[at])))
                }
                Mismatch::AfterNamed(written) => {
                    (written, Diagnostic::error("a value without a field's name cannot follow one with a name"))
                }
            };
            self.report(self.span(written), error);
        }
        let is_union = self.types.records[record].kind == RecordKind::Union;
        for (at, (&written, argument)) in call.arguments.iter().zip(&binding.arguments).enumerate() {
            let (field, span) = (argument.parameter.map(|it| shape.fields[it as usize].ty), self.span(written));
            self.record_def(record).zip(label(written)).into_iter().for_each(|(def, name)| self.note_member(def, name));
            match field {
                Some(_) if is_union && at > 0 => {
                    self.error(span, format!("the union {} holds one field at a time", self.show(ty)));
                    self.check_only(&[written])
                }
                Some(field) if self.extent(field, span).is_some() => self.expect(argument.value, field),
                _ => self.check_only(&[written]),
            };
        }
        self.call_fact(Callee::Fields, binding.arguments, ty)
    }

    fn object(&mut self, ty: TypeId, record: RecordId, call: CallSyntax) -> Fact {
        let (name, construction) = (self.types.name(ty), self.construction(record, call.span));
        let (callee, init) = (Callee::Object(construction), construction.init);
        if let Some(init) = init.and_then(|init| Some((self.declared.functions[init].origin.def()?, init))) {
            return self.pass_declared(init, &name, call, callee, ty);
        } else if !call.arguments.is_empty() && !self.has_method(record, Known::Init.name(), call.span) {
            self.error(call.span, format!("`{name}` has no `__init__`, so it takes no arguments"));
        }
        self.check_only(call.arguments);
        self.call_fact(callee, Arguments::new(), ty)
    }

    pub fn construction(&mut self, record: RecordId, span: Span) -> Construction {
        let ty = self.types.intern(Type::Record(record));
        let make = self.types.is_handle(ty).then(|| self.known_function(Known::Make, vec![ty], span)).flatten();
        Construction { make, init: self.known_method(record, Known::Init, &[], span) }
    }

    /// `Pair(1, 2.0)`, with the type arguments left out.
    pub fn construct_inferred(&mut self, def: Def, call: CallSyntax) -> Fact {
        if let Context::Type(ty) = call.context
            && (ty == TypeId::UNKNOWN || self.types.record(ty).and_then(|record| self.record_def(record)) == Some(def))
        {
            return self.construct(ty, call);
        }
        let Some(syntax) = self.decl(def).record() else { return self.check_only(call.arguments) };
        let (nodes, unknowns) = (self.inquiry.nodes(def), vec![TypeId::UNKNOWN; self.decl(def).generics.len()]);
        let init = self.find_method(def, Known::Init.name(), call.span).filter(|&it| self.decl(it).generics.is_empty());
        let env = init.and_then(|init| self.function_env(init, &[])).unwrap_or_else(|| self.record_env(def, &unknowns));
        let position_of = |name: &str| {
            syntax
                .fields
                .iter()
                .position(|field| nodes.text(field.name) == name)
                .filter(|_| syntax.kind != RecordKind::Class)
        };
        let fields = if syntax.kind == RecordKind::Class { &[][..] } else { &syntax.fields[..] };
        let declared = init.and_then(|init| self.decl(init).function()).map_or(fields, |it| &it.header.parameters);
        let binding = init.and_then(|init| self.bind_to(init, call.arguments)).unwrap_or_else(|| {
            let parameters = Parameters { position_of: Some(&position_of), ..Parameters::between(0, fields.len()) };
            parameters.bind(self.nodes(), call.arguments)
        });
        if let Some(init) = init.filter(|_| !binding.mismatches.is_empty()) {
            self.report_mismatches(init, &binding, self.name_of(def), None, call);
            return Fact::UNKNOWN;
        }
        let mut inference = Inference { env, found: vec![None; unknowns.len()] };
        self.infer_from_arguments(&mut inference, declared, &binding.arguments, None);
        let types = self.finish_inference(inference, def, None, call.context, call.span);
        let ty = types.map_or(TypeId::UNKNOWN, |types| self.record_type(def, types, call.span));
        let ty = self.of_bearable_weight(ty, call.span);
        self.construct(ty, call)
    }
}
