//! f-strings.

use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Callee, Fact, Formatting, Specification};
use crate::analysis::format_spec::{FormatSpec, Formatted};
use crate::analysis::known::Known;
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{ExprId, ExprKind, ExprList, TextConversion};
use crate::types::{Type, TypeId};

impl Analyser<'_> {
    pub fn format_string(&mut self, parts: ExprList, span: Span) -> Fact {
        self.format_parts(parts);
        self.need_struct(Known::BeginText, span);
        for known in [Known::WriteBytes, Known::EndText] {
            self.need(known, span);
        }
        let ty = self.str_type();
        self.call_fact(Callee::Format(parts), Default::default(), ty)
    }

    /// Needs a function, and the layout of the struct that its first parameter points at.
    fn need_struct(&mut self, known: Known, span: Span) -> Option<()> {
        let function = self.need(known, span)?;
        self.extent(self.types.pointee(self.declared.functions[function].signature.parameters[0])?, span).map(drop)
    }

    fn format_parts(&mut self, parts: ExprList) {
        for &part in &self.nodes()[parts] {
            if let ExprKind::Field { value, conversion, spec } = self.nodes()[part].kind {
                let ty = self.printed_operand(value, !self.nodes()[spec].is_empty());
                self.format_parts(spec);
                let formatting = self.formatting(value, ty, conversion, spec);
                self.frame.facts.formattings.extend(formatting.map(|formatting| (part, formatting)));
            }
        }
    }

    fn formatting(
        &mut self,
        value: ExprId,
        mut ty: TypeId,
        conversion: Option<TextConversion>,
        spec: ExprList,
    ) -> Option<Formatting> {
        let (span, parts) = (self.span(value), &self.nodes()[spec]);
        (!self.types.is_open(ty)).then_some(())?;
        let converter = match conversion {
            Some(TextConversion::Ascii) => Some(Known::ToAscii),
            Some(TextConversion::Repr) if !parts.is_empty() => Some(Known::ToRepr),
            Some(TextConversion::Str) if !parts.is_empty() => Some(Known::ToStr),
            _ => None,
        };
        let convert = converter.and_then(|known| self.known_function(known, vec![ty], span));
        if converter.is_some() {
            ty = self.str_type();
        }
        let record = self.types.record(ty).filter(|_| conversion.is_none());
        let (writer, spec) = if record.is_some_and(|record| self.has_method(record, Known::Format.name(), span)) {
            (Known::FormatByMethod, Specification::Text)
        } else if parts.is_empty() {
            (
                if conversion == Some(TextConversion::Repr) { Known::WriteRepr } else { Known::WriteStr },
                Specification::None,
            )
        } else {
            (Known::FormatValue, self.specification(value, ty, parts)?)
        };
        Some(Formatting { convert, write: self.known_function(writer, vec![ty], span)?, spec })
    }

    /// `None` once it is reported that the specification does not suit a `ty`.
    fn specification(&mut self, value: ExprId, ty: TypeId, parts: &[ExprId]) -> Option<Specification> {
        let (nodes, span) = (self.nodes(), self.span(parts[0]).to(self.span(parts[parts.len() - 1])));
        let inner = self.types.present(ty).unwrap_or(ty);
        let subject = match self.types[inner] {
            Type::Integer(_) | Type::Bool => Formatted::Integer,
            Type::Float32 | Type::Float64 => Formatted::Float,
            Type::Enum(_) | Type::Pointer(_) => Formatted::Text,
            _ if self.types.is_str(inner) => Formatted::Text,
            _ if self.types.is_open(inner) => return None,
            _ => {
                let error = Diagnostic::error(format!("{} takes no format specification", self.show(ty)));
                let error = error.help("`!s` before the `:` makes it text, which does");
                self.report(span, self.wrap_fix(error, value, "str(", ")"));
                return None;
            }
        };
        // An integer can only be a number or the fill, and any digit tells whether it may stand there.
        let sample = |&part: &ExprId| match nodes[part].kind {
            ExprKind::String(text) => Some(nodes.string(text)),
            ExprKind::Field { value, spec, .. } if nodes[spec].is_empty() => {
                self.types.integer(self.frame.facts.get(value)?.ty).map(|_| "1")
            }
            _ => None,
        };
        let outcome = match parts.iter().map(sample).collect::<Option<String>>() {
            Some(text) => FormatSpec::parse(&text, subject).map(Some),
            None => {
                let last = sample(&parts[parts.len() - 1]).and_then(|text| text.chars().last());
                let letter = last.filter(|&last| last == '%' || last.is_alphabetic() && last != 'z');
                letter.map_or(Ok(()), |letter| subject.check_letter(letter)).map(|()| None)
            }
        };
        match (outcome, parts) {
            (Ok(Some(spec)), &[only]) if matches!(nodes[only].kind, ExprKind::String(_)) => {
                Some(Specification::Parsed(spec))
            }
            (Ok(_), _) => {
                self.need(Known::WrittenSize, span).and(self.need(Known::TakeSpec, span))?;
                Some(Specification::Late(subject))
            }
            (Err(reason), _) => {
                self.error(span, format!("the format `{}` does not suit {}: {reason}", self.text(span), self.show(ty)));
                None
            }
        }
    }
}
