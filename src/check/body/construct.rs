//! `T(...)`: a struct from its fields, or an object through its `__init__`.

use rustc_hash::FxHashSet;

use super::Context;
use super::call::Site;
use super::collection::Probe;
use crate::check::Checker;
use crate::check::items::Inference;
use crate::check::program::{NodeId, NodeKind};
use crate::check::types::{RecordId, Shape, TypeId};
use crate::diagnostic::{Diagnostic, Span, counted};
use crate::modules::Def;
use crate::syntax::ast::{ExprId, ExprKind, RecordKind};

impl<'g> Checker<'g> {
    /// For a struct, a probe of `name=value` that is already checked holds only the value.
    pub(super) fn construct(&mut self, ty: TypeId, arguments: Vec<Probe>, site: Site) -> NodeId {
        let Some(record) = self.program.types.record(ty) else {
            return if ty == TypeId::UNKNOWN {
                self.abandon(&arguments)
            } else {
                self.cast(ty, site.arguments, site.span)
            };
        };
        match self.stack_extent(ty, site.span).and(self.program.types.records[record].shape.clone()) {
            None => self.abandon(&arguments),
            Some(_) if self.program.types.records[record].kind == RecordKind::Class => {
                self.object(ty, record, arguments, site.span)
            }
            Some(shape) => self.structure(ty, record, &shape, arguments, site),
        }
    }

    /// The field that an argument names, and its value.
    fn labelled(&self, argument: ExprId) -> Option<(Span, ExprId)> {
        let ExprKind::Assign { op: None, target, value } = self.tree()[argument].kind else { return None };
        self.tree().as_name(target).map(|_| (self.span(target), value))
    }

    fn structure(&mut self, ty: TypeId, record: RecordId, shape: &Shape, arguments: Vec<Probe>, site: Site) -> NodeId {
        let is_union = self.program.types.records[record].kind == RecordKind::Union;
        let (mut parts, mut given, mut has_labels) = (Vec::new(), FxHashSet::default(), false);
        for (at, (&written, probe)) in site.arguments.iter().zip(arguments).enumerate() {
            let label = self.labelled(written);
            let probe = Probe { expr: label.map_or(written, |(_, value)| value), ..probe };
            let found = match label {
                Some((name, _)) => shape.fields.get_full(self.text(name)).ok_or_else(|| {
                    let error = Diagnostic::error(format!("{} has no field `{}`", self.show(ty), self.text(name)));
                    error.suggest(self.text(name), shape.fields.keys())
                }),
                None if has_labels => {
                    Err(Diagnostic::error("a value without a field's name cannot follow one with a name"))
                }
                None => shape.fields.get_index(at).map(|(name, field)| (at, name, field)).ok_or_else(|| {
                    Diagnostic::error(format!("{} has only {}", self.show(ty), counted(shape.fields.len(), "field")))
                }),
            };
            has_labels |= label.is_some();
            let found = found.and_then(|(index, name, field)| match given.insert(index) {
                false => Err(Diagnostic::error(format!("the field `{name}` is given twice"))),
                true if is_union && at > 0 => {
                    Err(Diagnostic::error(format!("the union {} holds one field at a time", self.show(ty))))
                }
                true => Ok(field),
            });
            match found {
                Ok(field) if self.extent(field.ty, self.span(written)).is_some() => {
                    parts.push((field.position, self.settle(probe, field.ty)))
                }
                Ok(_) => {}
                Err(error) => {
                    self.report(self.span(written), error);
                    self.abandon(&[probe]);
                }
            }
        }
        self.node(NodeKind::Aggregate { parts: parts.into(), is_full: false }, ty)
    }

    pub(super) fn object(&mut self, ty: TypeId, record: RecordId, arguments: Vec<Probe>, span: Span) -> NodeId {
        let name = self.program.types.name(ty);
        let Some(init) = self.special_method(record, "__init__", span) else {
            if !arguments.is_empty() && !self.has_method(record, "__init__", span) {
                self.error(span, format!("`{name}` has no `__init__`, so it takes no arguments"));
            }
            self.abandon(&arguments);
            return self.node(NodeKind::Aggregate { parts: Box::new([]), is_full: false }, ty);
        };
        let (signature, receiver) = (self.use_function(init, span), self.invalid());
        let arguments = self.arguments(&signature, Some(receiver), arguments, &name, span);
        self.node(NodeKind::Construct(init, arguments[1..].into()), ty)
    }

    /// `Pair(1, 2.0)`, with the type arguments left out.
    pub(super) fn construct_inferred(&mut self, def: Def, site: Site<'g>) -> NodeId {
        let mut arguments = Probe::all(site.arguments);
        if let Context::Type(ty) = site.context
            && (ty == TypeId::UNKNOWN
                || self.program.types.record(ty).and_then(|record| self.record_def(record)) == Some(def))
        {
            return self.construct(ty, arguments, site);
        }
        let Some(syntax) = self.record_syntax(def) else { return self.abandon(&arguments) };
        let (tree, unknowns) = (self.tree_of(def), vec![TypeId::UNKNOWN; self.decl(def).generics.len()]);
        let init = self.find_method(def, "__init__", site.span).filter(|&init| self.decl(init).generics.is_empty());
        let env = init.and_then(|init| self.function_env(init, &[])).unwrap_or_else(|| self.record_env(def, &unknowns));
        let patterns: Vec<_> = match init.and_then(|init| self.function_syntax(init)) {
            Some(init) => init.header.parameters.iter().map(|parameter| Some(parameter.ty)).collect(),
            None if syntax.kind == RecordKind::Class => Vec::new(),
            None => {
                let pattern = |(at, argument): (usize, &mut Probe)| match self.labelled(argument.expr) {
                    Some((name, value)) => {
                        argument.expr = value;
                        syntax
                            .fields
                            .iter()
                            .find(|field| tree.text(field.name) == self.text(name))
                            .map(|field| field.ty)
                    }
                    None => syntax.fields.get(at).map(|field| field.ty),
                };
                arguments.iter_mut().enumerate().map(pattern).collect()
            }
        };
        let mut inference = Inference { env, found: vec![None; unknowns.len()] };
        self.infer_from_arguments(&mut inference, &patterns, &mut arguments, None);
        let types = self.finish_inference(inference, def, None, site);
        let ty = types.map_or(TypeId::UNKNOWN, |types| self.record_type(def, types, site.span));
        let ty = self.of_bearable_weight(ty, site.span);
        self.construct(ty, arguments, site)
    }
}
