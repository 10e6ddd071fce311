//! The built-in functions, `in` and `assert`. Most are calls into `stdlib/builtins.pyxc`.

use super::binder::Parameters;
use super::call::CallSyntax;
use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Callee, Fact, Meaning};
use crate::analysis::frame::Context;
use crate::analysis::known::{BuiltIn, Known};
use crate::diagnostic::Span;
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::{Type, TypeId};

const ASSERT_RULE: &str = "`assert` is a statement, with a condition and perhaps a text";

impl Analyser<'_> {
    /// `None` if there is no built-in function of that name.
    pub fn built_in_call(&mut self, name: Span, call: CallSyntax) -> Option<Fact> {
        let rule = match self.built_in(name, &[]).filter(|_| call.brackets.is_none())? {
            BuiltIn::Print => return Some(self.print(call)),
            BuiltIn::Repr => return Some(self.text_call(Known::ToRepr, call, "`repr` takes one value")),
            BuiltIn::Hex => return Some(self.text_call(Known::ToHex, call, "`hex` takes one integer")),
            BuiltIn::Len => return Some(self.len(call).unwrap_or(Fact::UNKNOWN)),
            BuiltIn::Range => "`range` can only follow `for NAME in`",
            BuiltIn::Assert => ASSERT_RULE,
            BuiltIn::Defer | BuiltIn::Null | BuiltIn::Pass => return None,
        };
        self.check_only(call.arguments);
        Some(self.fail(call.span, rule))
    }

    fn len(&mut self, call: CallSyntax) -> Option<Fact> {
        let arguments =
            self.bind_built_in(Parameters::between(1, 1), call.arguments, call.span, "`len` takes one argument")?;
        let (object, purpose) = (arguments[0].value, "measured by `len`");
        let items = self.value(object, Context::Items);
        if let Type::Array(_, length) = self.types[items.ty] {
            return Some(match items.meaning {
                Meaning::Local(_) | Meaning::Global(_) => Fact::value(TypeId::INT, Meaning::Constant(length)),
                _ => self.call_fact(Callee::Len, arguments, TypeId::INT),
            });
        }
        let record = self.receiver(object, call.span, purpose)?;
        let (function, signature) = self.protocol(record, Known::Len, 0, call.span, purpose)?;
        Some(self.call_fact(Callee::Method { function, object }, Default::default(), signature.result))
    }

    pub fn membership(&mut self, item: ExprId, items: ExprId, span: Span) -> Fact {
        let nodes = self.nodes();
        // In `x in [1, 2]`, it is the literals that adapt.
        if let ExprKind::Brackets(inside) = nodes[nodes.without_parentheses(items)].kind
            && !nodes[inside].is_empty()
            && !self.spreads(&nodes[inside])
            && let Some(probed) = self.probe(item).filter(|fact| !fact.is_literal)
        {
            let array = self.types.intern(Type::Array(probed.ty, nodes[inside].len() as u64));
            self.expect(items, array);
        }
        let (ty, purpose) = (self.value(items, Context::Items).ty, "searched with `in`");
        let function = if let Type::Array(element, _) = self.types[ty] {
            self.expect_key(item, element);
            self.known_function(Known::ArrayContains, vec![element], span)
        } else {
            let record = self.receiver(items, span, purpose);
            let method = record.and_then(|record| self.protocol(record, Known::Contains, 1, span, purpose));
            let Some((function, signature)) = method else { return self.check_only(&[item]) };
            self.expect_key(item, signature.parameters[1]);
            self.convert(self.value_fact(signature.result, Meaning::Plain), TypeId::BOOL, span, None);
            Some(function)
        };
        function.map_or(Fact::UNKNOWN, |function| Fact::value(TypeId::BOOL, Meaning::Search(function)))
    }

    /// `assert(condition, "why")`
    pub fn assert_call(&mut self, written: &[ExprId], span: Span) -> Fact {
        let Some(arguments) = self.bind_built_in(Parameters::between(1, 2), written, span, ASSERT_RULE) else {
            return Fact::UNKNOWN;
        };
        self.assert(arguments[0].value, arguments.get(1).map(|message| message.value), span);
        self.call_fact(Callee::Assert, arguments, TypeId::NONE)
    }

    pub fn assert(&mut self, condition: ExprId, message: Option<ExprId>, span: Span) {
        self.condition(condition);
        let if_true = self.fork(condition, false);
        message.into_iter().for_each(|message| _ = self.expect(message, TypeId::TEXT));
        self.frame.flow = if_true;
        let sides = self.compared_types(condition);
        let report = if sides.is_some() { Known::ReportComparison } else { Known::ReportAssertion };
        for (known, arguments) in [(report, sides.map_or(Vec::new(), Vec::from)), (Known::EndStop, Vec::new())] {
            let function = self.known_function(known, arguments, span);
            self.imply(condition, known, function);
        }
    }

    /// What the two sides of a comparison are shown as. It compares pointers by address, whatever they point at.
    fn compared_types(&self, condition: ExprId) -> Option<[TypeId; 2]> {
        let nodes = self.nodes();
        let ExprKind::Binary(op, left, right) = nodes[nodes.without_parentheses(condition)].kind else { return None };
        let fact = |expr| self.frame.facts.get(nodes.without_parentheses(expr));
        let whole = fact(condition).filter(|whole| op.is_comparison() && whole.ty == TypeId::BOOL)?;
        let shown = |side| {
            let ty = fact(side)?.ty;
            Some(match self.types[ty] {
                _ if matches!(whole.meaning, Meaning::ThreeWay { .. }) && self.is_c_text(ty) => TypeId::TEXT,
                Type::Pointer(_) | Type::Null => TypeId::ADDRESS,
                _ => ty,
            })
        };
        Some([shown(left)?, shown(right)?])
    }
}
