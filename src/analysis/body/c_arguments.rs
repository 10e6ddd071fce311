//! Whether the arguments of `printf`, `scanf` and their kin fit a literal format.

use crate::analysis::analyser::Analyser;
use crate::analysis::c_format::{self, Demanded, Direction, Placeholder};
use crate::analysis::facts::Fact;
use crate::diagnostic::{Diagnostic, Span, counted};
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::{Type, TypeId};

enum Fit {
    Good,
    /// An integer where one of this many bytes is wanted.
    OtherWidth(u8),
    OtherKind,
}

/// A format, and where it is written.
#[derive(Clone, Copy)]
struct LiteralFormat<'a> {
    text: &'a str,
    span: Span,
}

impl Analyser<'_> {
    pub fn check_format(&mut self, direction: Direction, format: ExprId, arguments: &[ExprId]) {
        let (nodes, written) = (self.nodes(), self.nodes()[self.nodes().without_parentheses(format)]);
        let ExprKind::String(text) = written.kind else { return };
        let format = LiteralFormat { text: nodes.string(text), span: written.span };
        let Some(placeholders) = c_format::placeholders(format.text.as_bytes(), direction) else { return };
        let wanted = placeholders.iter().map(|it| it.argument.saturating_add(1)).max().unwrap_or(0);
        if wanted != arguments.len() {
            let (takes, given) = (counted(wanted, "argument"), arguments.len());
            let error = Diagnostic::error(format!("this format takes {takes}, not {given}"));
            let help = match placeholders.iter().find(|it| it.argument >= given) {
                Some(lacking) => {
                    format!("give a value for `{}`; a plain `%` is written `%%`", &format.text[lacking.text.clone()])
                }
                None => "remove each argument that has no conversion, or add one for it".into(),
            };
            return self.report(format.span, error.help(help));
        }
        for placeholder in &placeholders {
            let argument = arguments[placeholder.argument];
            let fact = self.settled(argument).filter(|fact| fact.ty != TypeId::NONE);
            if let Some(diagnostic) = fact.and_then(|fact| self.misfit(format, placeholder, fact)) {
                self.report(self.span(argument), diagnostic);
            }
        }
    }

    fn misfit(&self, format: LiteralFormat, placeholder: &Placeholder, argument: Fact) -> Option<Diagnostic> {
        let (ty, spelt) = (argument.ty, &format.text[placeholder.text.clone()]);
        let behind = if let Type::Pointer(it) | Type::Array(it, _) = self.types[ty] {
            Some(self.types.erased(it))
        } else {
            None
        };
        if self.types.is_open(behind.unwrap_or(ty)) || ty == TypeId::ABSENT || self.types.present(ty).is_some() {
            return None;
        }
        let (fit, subject) = match (placeholder.is_written, behind) {
            (false, _) => (self.fit_of_value(placeholder.demanded, ty, behind), Some(ty)),
            (true, Some(target)) => (self.fit_of_target(placeholder.demanded, target), Some(target)),
            (true, None) => (if ty == TypeId::NULL { Fit::Good } else { Fit::OtherKind }, None),
        };
        let mismatch = || format!("`{spelt}` takes {}, not {}", described(placeholder), self.show(ty));
        let size = match fit {
            Fit::Good => return None,
            Fit::OtherKind => {
                let (error, better) =
                    (Diagnostic::error(mismatch()), subject.and_then(|it| self.conversion_for(it, placeholder)));
                return Some(match better {
                    Some(better) => error.help(format!("for {}, write `%{better}`", self.show(ty))),
                    None if self.types.is_str(ty) => error.help("a `str` cannot be changed: read into an `int8` array"),
                    None if subject.is_none() => error.help("`addr(...)` gives a pointer to a variable"),
                    None => error.help("pass its fields one by one, or use `print`"),
                });
            }
            Fit::OtherWidth(size) => size,
        };
        let (bits, integer) = (8 * u32::from(size), self.types.representation(subject?)?);
        let is_signed = !matches!(placeholder.demanded, Demanded::Integer { is_signed: false, .. });
        // A negative number may well be shown in hexadecimal.
        let range = -(1_i128 << (bits - 1))..1 << (bits - u32::from(is_signed));
        let value = argument.constant().filter(|_| !placeholder.is_written).map(|bits| integer.value(bits));
        let diagnostic = match value.filter(|value| !range.contains(value)) {
            Some(value) => Diagnostic::error(format!("{value} does not fit `{spelt}`, which takes {bits} bits")),
            None => Diagnostic::warning(mismatch()),
        };
        if let Demanded::FixedInteger { .. } = placeholder.demanded {
            let advice = if placeholder.is_written { "read into a variable of the type" } else { "cast it to" };
            return Some(diagnostic.help(format!("{advice} `int{bits}`")));
        }
        let length = length_for(if placeholder.is_written { integer.size } else { integer.size.max(4) });
        let (start, letter) = (&format.text[placeholder.text.start..placeholder.length], &spelt[spelt.len() - 1..]);
        let better = format!("{start}{length}{letter}");
        let edit = self.span_in(format, placeholder).map(|span| self.nodes().source.replace(span, &better));
        Some(diagnostic.help(format!("write `{better}`")).fix(format!("write `{better}`"), edit))
    }

    /// `behind` is what a pointer or an array leads to.
    fn fit_of_value(&self, demanded: Demanded, ty: TypeId, behind: Option<TypeId>) -> Fit {
        let suits = match demanded {
            Demanded::Integer { size, .. } | Demanded::FixedInteger { size } => {
                // Anything narrower than C's `int` is passed as one.
                return match self.integer_size(ty) {
                    Some(actual) if actual.max(4) == size.max(4) => Fit::Good,
                    Some(_) => Fit::OtherWidth(size),
                    None => Fit::OtherKind,
                };
            }
            Demanded::Float { size } => ty.is_float() && size == 8,
            Demanded::Text => ty == TypeId::NULL || self.types.is_str(ty) || behind.is_some_and(|it| self.is_bytes(it)),
            Demanded::Pointer => ty == TypeId::NULL || self.types.is_handle(ty) || behind.is_some(),
        };
        if suits { Fit::Good } else { Fit::OtherKind }
    }

    fn fit_of_target(&self, demanded: Demanded, target: TypeId) -> Fit {
        let target = self.innermost_element(target);
        let suits = match (demanded, self.integer_size(target)) {
            _ if matches!(self.types[target], Type::None | Type::Unsupported(_)) => true,
            (Demanded::Integer { size, .. } | Demanded::FixedInteger { size }, Some(actual)) => {
                return if actual == size { Fit::Good } else { Fit::OtherWidth(size) };
            }
            (Demanded::Integer { .. } | Demanded::FixedInteger { .. }, None) => false,
            (Demanded::Float { size }, _) => matches!((size, target), (4, TypeId::FLOAT32) | (8, TypeId::FLOAT64)),
            (Demanded::Text, _) => self.is_bytes(target),
            (Demanded::Pointer, _) => self.types.pointee(target).is_some(),
        };
        if suits { Fit::Good } else { Fit::OtherKind }
    }

    fn innermost_element(&self, mut ty: TypeId) -> TypeId {
        while let Type::Array(element, _) = self.types[ty] {
            ty = element;
        }
        self.types.erased(ty)
    }

    fn is_bytes(&self, ty: TypeId) -> bool {
        let ty = self.innermost_element(ty);
        ty == TypeId::NONE || self.types.integer(ty).is_some_and(|integer| integer.size == 1)
    }

    fn integer_size(&self, ty: TypeId) -> Option<u8> {
        let is_integer = matches!(self.types[ty], Type::Integer(_) | Type::Bool | Type::Enum(_));
        self.types.representation(ty).filter(|_| is_integer).map(|integer| integer.size)
    }

    /// The length and the letter that print or read a `ty`.
    fn conversion_for(&self, ty: TypeId, placeholder: &Placeholder) -> Option<String> {
        let is_written = placeholder.is_written;
        if let Some(size) = self.integer_size(ty) {
            let letter = if self.types.integer(ty).is_some_and(|it| !it.is_signed) { 'u' } else { 'd' };
            return Some(format!("{}{letter}", length_for(if is_written { size } else { size.max(4) })));
        }
        let conversion = match self.types[ty] {
            Type::Float64 if is_written => "lf",
            Type::Float32 | Type::Float64 => "f",
            _ if !is_written && (self.types.is_str(ty) || self.is_c_text(ty)) => "s",
            Type::Pointer(_) | Type::Array(..) | Type::Null => "p",
            _ => return None,
        };
        Some(conversion.into())
    }

    /// Where a conversion stands in the source, if no escape hides it. In an instance, a fix might not suit the others.
    fn span_in(&self, format: LiteralFormat, placeholder: &Placeholder) -> Option<Span> {
        const LONGEST_FORMAT: usize = 4096;
        let (source, spelt) = (self.text(format.span), &format.text[placeholder.text.clone()]);
        (source.len() <= LONGEST_FORMAT && self.frame.env.demand.is_none()).then_some(())?;
        (source.matches('%').count() == format.text.matches('%').count()).then_some(())?;
        let (at, _) = source.match_indices('%').nth(format.text[..placeholder.text.start].matches('%').count())?;
        let start = format.span.start as usize + at;
        source[at..].starts_with(spelt).then(|| (start..start + spelt.len()).into())
    }
}

fn length_for(size: u8) -> &'static str {
    match size {
        1 => "hh",
        2 => "h",
        4 => "",
        _ => "l",
    }
}

fn described(placeholder: &Placeholder) -> String {
    let what = match placeholder.demanded {
        Demanded::Integer { size, .. } | Demanded::FixedInteger { size } => format!("an integer of {} bits", 8 * size),
        Demanded::Float { size: 16 } => "a `long double`".into(),
        Demanded::Float { size } if placeholder.is_written => format!("a `float{}`", 8 * size),
        Demanded::Float { .. } => "a float".into(),
        Demanded::Text if placeholder.is_written => "bytes".into(),
        Demanded::Text => "text".into(),
        Demanded::Pointer => "a pointer".into(),
    };
    if placeholder.is_written { format!("a pointer to {what}") } else { what }
}
