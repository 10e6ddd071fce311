//! `switch`.

use rustc_hash::FxHashMap;

use crate::analysis::analyser::Analyser;
use crate::analysis::declared::Value;
use crate::analysis::flow::Flow;
use crate::analysis::frame::{Construct, Context};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{ExprId, Switch};
use crate::types::{Type, TypeId};

impl<'g> Analyser<'g> {
    pub fn switch(&mut self, switch: &'g Switch) -> bool {
        let (subject, span) = (self.value(switch.subject, Context::None).ty, self.span(switch.subject));
        let is_suited = matches!(self.types[subject], Type::Integer(_) | Type::Enum(_));
        if !is_suited && !self.types.is_open(subject) {
            self.refuse_as_number(subject, span, "a `switch` takes an integer or an enum".into());
        }
        let (ty, mut listed) = (if is_suited { subject } else { TypeId::UNKNOWN }, FxHashMap::default());
        let (before, mut after) = (self.frame.flow.clone(), Flow::default());
        let (completes, jumps) = self.enclosed(Construct::Switch, |this| {
            let mut completes = false;
            for (labels, block) in &switch.cases {
                labels.iter().for_each(|&label| this.label(label, ty, &mut listed));
                completes |= this.block(block);
                after.join(std::mem::replace(&mut this.frame.flow, before.clone()));
            }
            switch.default.as_ref().is_some_and(|block| this.block(block)) || completes
        });
        let is_total = switch.default.is_some() || self.lists_every_member(ty, &listed, span);
        if is_total && switch.default.is_none() {
            self.frame.flow = Flow::default();
        }
        [after, jumps.at_breaks].into_iter().for_each(|flow| self.frame.flow.join(flow));
        completes || jumps.has_break || !is_total
    }

    fn label(&mut self, label: ExprId, ty: TypeId, listed: &mut FxHashMap<u64, Span>) {
        let (fact, span) = (self.expect(label, ty), self.span(label));
        let Some(Value::Bits(value)) = self.constant_value(fact, label, "a `case` label") else { return };
        let first = *listed.entry(value).or_insert(span);
        if first != span {
            let error = Diagnostic::error(format!("the value of `{}` is listed twice", self.text(span)));
            self.report(span, error.related(self.nodes().source.excerpt(first), "it is first listed here"));
        }
    }

    fn lists_every_member(&mut self, ty: TypeId, listed: &FxHashMap<u64, Span>, span: Span) -> bool {
        let Type::Enum(id) = self.types[ty] else { return ty == TypeId::UNKNOWN };
        let it = &self.types.enums[id];
        let missed =
            Vec::from_iter(it.missing_from(listed.keys().copied()).iter().map(|name| format!("`{}.{name}`", it.name)));
        if !missed.is_empty() {
            let warning = Diagnostic::warning(format!("this `switch` does not list {}", missed.join(", ")));
            self.report(span, warning.help("add a `case` for each, or a `default`"));
        }
        missed.is_empty()
    }
}
