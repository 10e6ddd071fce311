//! `switch`.

use rustc_hash::FxHashMap;

use super::Context;
use crate::check::Checker;
use crate::check::frame::Construct;
use crate::check::program::{StmtKind, Value};
use crate::check::types::{Type, TypeId};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{ExprId, Switch};

impl<'g> Checker<'g> {
    pub(super) fn switch(&mut self, switch: &'g Switch) -> (StmtKind, bool) {
        let (subject, span) = (self.value(switch.subject, Context::None), self.span(switch.subject));
        let mut ty = self.ty(subject);
        if !matches!(self.program.types[ty], Type::Integer(_) | Type::Enum(_) | Type::Unknown) {
            self.error(span, format!("a `switch` takes an integer or an enum, not {}", self.show(ty)));
            ty = TypeId::UNKNOWN;
        }
        let mut listed = FxHashMap::default();
        let mut completes = false;
        let ((cases, default), jumps) = self.enclosed(Construct::Switch, |this| {
            let mut arm = |this: &mut Self, block| {
                let (block, arm_completes) = this.block(block);
                completes |= arm_completes;
                block
            };
            let mut cases = Vec::new();
            for (labels, block) in &switch.cases {
                let values = labels.iter().filter_map(|&label| this.label(label, ty, &mut listed)).collect();
                cases.push((values, arm(this, block)));
            }
            (cases, switch.default.as_ref().map(|block| arm(this, block)))
        });
        let is_total = default.is_some() || self.lists_every_member(ty, &listed, span);
        (
            StmtKind::Switch { subject, cases, default: default.unwrap_or_default() },
            completes || jumps.has_break || !is_total,
        )
    }

    fn label(&mut self, label: ExprId, ty: TypeId, listed: &mut FxHashMap<u64, Span>) -> Option<u64> {
        let (node, span) = (self.expect(label, ty), self.span(label));
        let Value::Bits(value) = self.constant_value(node, label, "a `case` label")? else { return None };
        let first = *listed.entry(value).or_insert(span);
        if first != span {
            let error = Diagnostic::error(format!("the value of `{}` is listed twice", self.text(span)));
            self.report(span, error.related(self.tree().source.excerpt(first), "it is first listed here"));
        }
        Some(value)
    }

    fn lists_every_member(&mut self, ty: TypeId, listed: &FxHashMap<u64, Span>, span: Span) -> bool {
        let Type::Enum(id) = self.program.types[ty] else { return ty == TypeId::UNKNOWN };
        let it = &self.program.types.enums[id];
        let missed = it.members.iter().filter(|(_, value)| !listed.contains_key(&(i64::from(**value) as u64)));
        let missed: Vec<_> = missed.map(|(name, _)| format!("`{}.{name}`", it.name)).collect();
        if !missed.is_empty() {
            let warning = Diagnostic::warning(format!("this `switch` does not list {}", missed.join(", ")));
            self.report(span, warning.help("add a `case` for each, or a `default`"));
        }
        missed.is_empty()
    }
}
