//! `print`, and the REPL's echo.

use super::call::CallSyntax;
use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Arguments, BoundArgument, Callee, Fact, PrintOption};
use crate::analysis::frame::Context;
use crate::analysis::known::Known;
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::{Type, TypeId};

const OPTIONS: [(&str, PrintOption); 4] =
    [("sep", PrintOption::Sep), ("end", PrintOption::End), ("file", PrintOption::File), ("flush", PrintOption::Flush)];

impl Analyser<'_> {
    /// An option's `parameter` is its `PrintOption`, and a value has none.
    pub fn print(&mut self, call: CallSyntax) -> Fact {
        let nodes = self.nodes();
        let is_named = |&argument: &ExprId| matches!(nodes[argument].kind, ExprKind::Named { .. });
        let (values, options) = call.arguments.split_at(call.arguments.iter().take_while(|it| !is_named(it)).count());
        let printer = if options.is_empty() { Known::PrintValue } else { Known::PrintTo };
        let mut arguments = Arguments::new();
        for &value in values {
            let is_c_text = matches!(nodes[value].kind, ExprKind::String(text) if !nodes.string(text).contains('\0'));
            let ty =
                if is_c_text { self.value(value, Context::Variadic).ty } else { self.printed_operand(value, false) };
            let function = self.known_function(printer, vec![ty], self.span(value));
            self.imply(value, printer, function);
            arguments.push(BoundArgument { value, parameter: None });
        }
        for &written in options {
            let option = self.print_option(written, &arguments[values.len()..]);
            arguments.extend(option);
        }
        if call.arguments.is_empty() {
            let function = self.known_function(Known::PrintNothing, Vec::new(), call.span);
            return function.map_or(Fact::UNKNOWN, |it| self.call_fact(Callee::Function(it), arguments, TypeId::NONE));
        } else if !options.is_empty() {
            self.need(Known::StandardOutput, call.span);
            self.need(Known::EndPrint, call.span);
        }
        self.call_fact(Callee::Print, arguments, TypeId::NONE)
    }

    fn print_option(&mut self, written: ExprId, earlier: &[BoundArgument]) -> Option<BoundArgument> {
        let (nodes, span) = (self.nodes(), self.span(written));
        let ExprKind::Named { name, value } = nodes[written].kind else {
            self.check_only(&[written]);
            self.error(span, "an argument without a name cannot follow one with a name");
            return None;
        };
        let (name_span, name) = (self.span(name), self.text(self.span(name)));
        let Some(&(_, option)) = OPTIONS.iter().find(|(known, _)| *known == name) else {
            self.check_only(&[written]);
            let error = Diagnostic::error(format!("`print` has no parameter `{name}`"));
            let error = error.respell(&nodes.source, name_span, OPTIONS.map(|(known, _)| known));
            let error = error.note("it has `sep`, `end`, `file` and `flush`");
            let error = if error.fixes.is_empty() { self.how_to_assign(error, written) } else { error };
            self.report(name_span, error);
            return None;
        };
        let parameter = Some(option as u32);
        if earlier.iter().any(|other| other.parameter == parameter) {
            self.error(name_span, format!("`{name}` is given twice"));
        }
        match option {
            PrintOption::Sep | PrintOption::End => {
                let text = self.str_type();
                let optional = self.types.optional(text);
                self.expect(value, optional);
            }
            PrintOption::Flush => _ = self.expect(value, TypeId::BOOL),
            PrintOption::File if nodes.is_none(value) => return None,
            PrintOption::File => {
                let ty = self.value(value, Context::None).ty;
                // A C header's `FILE` is a struct.
                let is_stream = |it| it == TypeId::NONE || self.types.record(it).is_some() || self.types.is_open(it);
                if !self.types.pointee(ty).is_some_and(is_stream) && !self.types.is_open(ty) {
                    let message = format!("`file` takes a `ptr[FILE]`, such as `stderr`, not {}", self.show(ty));
                    self.error(self.span(value), message);
                }
            }
        }
        Some(BoundArgument { value, parameter })
    }

    pub fn echo(&mut self, expr: ExprId, ty: TypeId) {
        let is_silent = matches!(self.types[ty], Type::None | Type::Null | Type::Absent | Type::Pointer(_));
        let is_assignment =
            matches!(self.nodes()[self.nodes().without_parentheses(expr)].kind, ExprKind::Assign { .. });
        if !is_silent && !is_assignment {
            let function = self.known_function(Known::Echo, vec![ty], self.span(expr));
            self.imply(expr, Known::Echo, function);
        }
    }
}
