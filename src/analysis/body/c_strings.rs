//! Advice for code that treats a `str` as the C string that a literal can also be.

use super::str_rules::NO_NUMBER;
use crate::analysis::analyser::Analyser;
use crate::analysis::facts::Meaning;
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::{Type, TypeId};

impl Analyser<'_> {
    /// For a `str`, or an item of one, that is used as a number. `text` is where it is written.
    pub fn as_c_string(&self, error: Diagnostic, text: Option<ExprId>) -> Diagnostic {
        let whole = text.map(|text| match self.nodes()[self.nodes().without_parentheses(text)].kind {
            ExprKind::Index(whole, _) => whole,
            _ => text,
        });
        let whole = whole.filter(|&whole| self.settled(whole).is_some_and(|fact| self.types.is_str(fact.ty)));
        self.with_declared_type(error.help(NO_NUMBER), whole, "ptr[int8]")
    }

    /// Whether `from` is a collection or an array that would be a `to`, if its text were C strings.
    pub fn differs_in_text(&self, from: TypeId, to: TypeId) -> bool {
        let differ = |(&from, &to): (&TypeId, &TypeId)| {
            self.types.is_str(from) && to == TypeId::TEXT || self.differs_in_text(from, to)
        };
        match (&self.types[from], &self.types[to]) {
            (&Type::Record(one), &Type::Record(other)) if self.record_def(one) == self.record_def(other) => {
                let mut pairs = self.types.records[one].arguments.iter().zip(&self.types.records[other].arguments);
                one != other && pairs.all(|pair| pair.0 == pair.1 || differ(pair))
            }
            (Type::Array(one, _) | Type::Pointer(one), Type::Array(other, _) | Type::Pointer(other)) => {
                differ((one, other))
            }
            _ => false,
        }
    }

    pub fn as_c_strings(&self, error: Diagnostic, value: Option<ExprId>, wanted: TypeId) -> Diagnostic {
        let name = self.types.name(wanted);
        let error = error.help(format!(
            "a string whose type is inferred is a `str`, so declare the type: `var items: {name} = ...`"
        ));
        self.with_declared_type(error, value.filter(|_| self.collection_of(wanted).is_some()), &name)
    }

    /// Adds the fix that gives `variable` a type, if it is one that took its type from a literal.
    fn with_declared_type(&self, error: Diagnostic, variable: Option<ExprId>, ty: &str) -> Diagnostic {
        let edit = match variable.and_then(|it| self.settled(it)).map(|fact| fact.meaning) {
            Some(Meaning::Local(local))
                if self.frame.typed_by_literals.contains(&local) && self.frame.env.demand.is_none() =>
            {
                Some(self.nodes().source.insert(self.frame.locals[local].span.end, format!(": {ty}")))
            }
            _ => None,
        };
        error.fix(format!("declare it as `{ty}`"), edit)
    }
}
