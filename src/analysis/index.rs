//! What an editor asks about a file, by position. A build does not make one.

use std::collections::BTreeMap;

use compact_str::CompactString;

use super::declared::Declared;
use super::facts::{Callee, Construction, Facts, Meaning};
use crate::diagnostic::Span;
use crate::modules::{Def, ImportTarget, Inquiry};
use crate::syntax::Nodes;
use crate::types::{TypeId, Types};

#[derive(Default)]
pub struct Index {
    pub types: BTreeMap<Span, TypeId>,
    pub definitions: BTreeMap<Span, Definition>,
    pub calls: BTreeMap<Span, PlacedCall>,
    /// From a local name's declaration to where it can be used.
    pub scopes: BTreeMap<Span, Span>,
}

pub struct PlacedCall {
    pub callee: Callee,
    /// Each with the parameter that it is for.
    pub arguments: Vec<(Span, Option<u32>)>,
}

pub enum Definition {
    /// A variable, parameter or constant of a body, with its declaration.
    Local(Span),
    Declaration(Def),
    /// A field or an enum's member, with its name in the declaration.
    Member(Def, Span),
    TypeParameter,
    Module(ImportTarget),
    C(CompactString),
    BuiltIn,
}

impl Index {
    pub(super) fn add(&mut self, nodes: &Nodes, facts: &Facts) {
        for (expr, fact) in facts.iter() {
            self.types.insert(nodes[expr].span, fact.ty);
            if let Meaning::Call(call) = fact.meaning {
                let call = &facts.calls[call];
                let arguments = call.arguments.iter().map(|it| (nodes[it.value].span, it.parameter));
                self.calls.insert(nodes[expr].span, PlacedCall { callee: call.callee, arguments: arguments.collect() });
            }
        }
    }

    /// `--emit analysis`: a line for each finding, in the order of the text.
    pub fn dump(&self, inquiry: &Inquiry, types: &Types, declared: &Declared) -> String {
        let source = &inquiry.own_tree().source;
        let position = |nodes: &Nodes, offset| {
            let at = nodes.source.line_column(offset);
            format!("{}:{}", at.line, at.column)
        };
        let here = |offset| position(inquiry.own_tree(), offset);
        let there = |def: Def, name: Span| {
            format!("{}:{}", inquiry.identity(def.module).label(), position(inquiry.nodes(def), name.start))
        };
        let definitions = self.definitions.iter().map(|(span, definition)| {
            let definition = match *definition {
                Definition::Local(name) => here(name.start),
                Definition::Declaration(def) => there(def, inquiry.decl(def).name),
                Definition::Member(def, name) => there(def, name),
                Definition::TypeParameter => "a type parameter".into(),
                Definition::Module(ImportTarget::Module(id)) => format!("the module {}", inquiry.identity(id).label()),
                Definition::Module(_) => "a header".into(),
                Definition::C(ref name) => format!("C's {name}"),
                Definition::BuiltIn => "built in".into(),
            };
            (*span, format!("is {definition}"))
        });
        let calls = self.calls.iter().map(|(span, PlacedCall { callee, arguments })| {
            let callee = match *callee {
                Callee::Function(function)
                | Callee::Method { function, .. }
                | Callee::Object(Construction { init: Some(function), .. }) => {
                    declared.functions[function].name.to_string()
                }
                Callee::Pointer(_) => "a pointer".into(),
                Callee::Object(_) => "object".into(),
                other => format!("{other:?}").to_lowercase(),
            };
            let arguments = arguments.iter().map(|(span, parameter)| match parameter {
                Some(parameter) => format!("{parameter}: {}", &source[*span]),
                None => source[*span].to_owned(),
            });
            (*span, format!("calls {callee}({})", Vec::from_iter(arguments).join(", ")))
        });
        let typed = self.types.iter().map(|(span, ty)| (*span, format!("has type {}", types.name(*ty))));
        let scopes =
            self.scopes.iter().map(|(span, it)| (*span, format!("is seen in {}-{}", here(it.start), here(it.end))));
        let mut findings: Vec<_> = definitions.chain(typed).chain(calls).chain(scopes).collect();
        findings.sort_by_key(|(span, _)| *span);
        let line = |(span, finding): (Span, String)| {
            format!("{}\t{}\t{finding}\n", here(span.start), source[span].lines().next().unwrap_or_default())
        };
        findings.into_iter().map(line).collect()
    }
}
