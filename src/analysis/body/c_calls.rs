//! What the compiler knows of C's own functions: which give memory that is not zeroed, copy bytes, or take a format.

use crate::analysis::analyser::Analyser;
use crate::analysis::c_format::Direction;
use crate::analysis::declared::Origin;
use crate::analysis::facts::{Call, Callee, Fact, Meaning};
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::library;
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::{Type, TypeId};

/// What a C function does that the compiler looks at.
#[derive(Clone, Copy, PartialEq)]
enum Duty {
    Allocates,
    Copies,
    /// With the position of the format, which `...` follows.
    Formats(Direction, usize),
}

const DUTIES: [(&str, Duty); 20] = {
    use {Direction::*, Duty::*};
    [
        ("malloc", Allocates),
        ("realloc", Allocates),
        ("reallocarray", Allocates),
        ("aligned_alloc", Allocates),
        ("memalign", Allocates),
        ("valloc", Allocates),
        ("memcpy", Copies),
        ("memmove", Copies),
        ("printf", Formats(Print, 0)),
        ("fprintf", Formats(Print, 1)),
        ("dprintf", Formats(Print, 1)),
        ("sprintf", Formats(Print, 1)),
        ("asprintf", Formats(Print, 1)),
        ("syslog", Formats(Print, 1)),
        ("errx", Formats(Print, 1)),
        ("warnx", Formats(Print, 0)),
        ("snprintf", Formats(Print, 2)),
        ("scanf", Formats(Scan, 0)),
        ("fscanf", Formats(Scan, 1)),
        ("sscanf", Formats(Scan, 1)),
    ]
};

impl Analyser<'_> {
    /// `fact` is that of any call, whose arguments are analysed.
    #[inline]
    pub fn check_c_call(&mut self, fact: Fact, span: Span) {
        let Some((name, duty, call)) = self.duty_of(fact) else { return };
        let arguments = call.arguments.clone();
        match duty {
            // Its declaration may give the result any type.
            Duty::Allocates => self.refuse_uncleared(name, fact.ty, span),
            Duty::Copies => {
                let types = Vec::from_iter(arguments.iter().filter_map(|it| Some(self.settled(it.value)?.ty)));
                if let Some(held) = types.into_iter().find_map(|ty| self.counted_behind(ty, span)) {
                    let message = format!("`{name}` copies the handles in {} without counting them", self.show(held));
                    self.report(
                        span,
                        Diagnostic::warning(message).help("assign the values one by one, or use a `List`"),
                    );
                }
            }
            Duty::Formats(direction, at) => {
                let signature = match call.callee {
                    Callee::Function(function) => Some(self.declared.functions[function].signature.clone()),
                    Callee::Pointer(callee) => self.settled(callee).and_then(|it| self.types.signature(it.ty)),
                    _ => None,
                };
                if signature.is_some_and(|it| it.is_variadic && it.parameters.len() == at + 1)
                    && let Some(format) = arguments.iter().find(|it| it.parameter == Some(at as u32))
                    && let Some(rest) = arguments.get(at + 1..)
                {
                    self.check_format(direction, format.value, &Vec::from_iter(rest.iter().map(|it| it.value)));
                }
            }
        }
    }

    /// The library looks after its own calls.
    fn duty_of(&self, fact: Fact) -> Option<(&'static str, Duty, &Call)> {
        let Meaning::Call(call) = fact.meaning else { return None };
        let call = &self.frame.facts.calls[call];
        let name = match call.callee {
            _ if library::contains(self.frame.env.module) => return None,
            Callee::Function(function) if self.declared.functions[function].origin == Origin::Foreign => {
                // The C library's headers rename `scanf` after the standard that it follows.
                let symbol = self.declared.functions[function].name.as_str();
                symbol.strip_prefix("__isoc").and_then(|rest| rest.split_once('_')).map_or(symbol, |(_, name)| name)
            }
            Callee::Pointer(callee) if matches!(self.settled(callee)?.meaning, Meaning::Shimmed(_)) => self
                .text(if let ExprKind::Member(_, name) = self.nodes()[callee].kind { name } else { self.span(callee) }),
            _ => return None,
        };
        DUTIES.iter().find(|(known, _)| *known == name).map(|&(name, duty)| (name, duty, call))
    }

    /// `value` becomes a `to`, by a conversion or a cast.
    pub fn check_new_pointer(&mut self, value: ExprId, to: TypeId) {
        let to = self.types.present(to).unwrap_or(to);
        if self.types.pointee(to).is_none_or(|pointee| self.types.is_number(pointee) || pointee == TypeId::NONE) {
            return;
        }
        for (expr, fact) in self.pointer_sources(value) {
            if let Some((name, Duty::Allocates, _)) = self.duty_of(fact) {
                self.refuse_uncleared(name, to, self.span(expr));
            }
        }
    }

    fn refuse_uncleared(&mut self, allocator: &str, pointer: TypeId, span: Span) {
        let Some(held) = self.counted_behind(pointer, span) else { return };
        let message =
            format!("memory from `{allocator}` is not zeroed, so it cannot hold the handles in {}", self.show(held));
        let help = format!(
            "use `calloc(count, sizeof({0}))`, or a `List[{0}]`, which grows and frees its items",
            self.types.name(held)
        );
        self.report(span, Diagnostic::error(message).help(help));
    }

    /// What a pointer or an array leads to, if that holds handles.
    fn counted_behind(&mut self, ty: TypeId, span: Span) -> Option<TypeId> {
        let (Type::Pointer(held) | Type::Array(held, _)) = self.types[ty] else { return None };
        let mut inner = held;
        while let Type::Array(part, _) | Type::Optional(part) = self.types[inner] {
            inner = part;
        }
        // A C struct holds none, and may have no layout.
        self.record_def(self.types.record(inner)?)?;
        self.extent(inner, span)?;
        self.types.holds_handles(held).then_some(held)
    }
}
