//! `print` and f-strings.

use super::builder::Elaborator;
use super::program::{NodeId, NodeKind};
use crate::analysis::{BoundArgument, FormatSpec, Formatting, Known, PrintOption, Specification};
use crate::syntax::ast::{ExprId, ExprKind, ExprList};
use crate::types::TypeId;

impl Elaborator<'_> {
    /// Every argument is evaluated before any is written.
    pub fn print(&mut self, arguments: &[BoundArgument]) -> NodeId {
        let count = arguments.iter().take_while(|it| it.parameter.is_none()).count();
        let is_plain = count > 0 && self.implied(arguments[0].value, Known::PrintValue).is_some();
        let known = if is_plain { Known::PrintValue } else { Known::PrintTo };
        let printers = Vec::from_iter(arguments[..count].iter().map(|it| self.implicit(it.value, known)));
        let (functions, mut steps) = (&self.declared.functions, Vec::new());
        let of_ending = |at: usize| functions[self.declared.helpers[&Known::EndPrint]].signature.parameters[at];
        let wanted = |(at, argument): (usize, &BoundArgument)| match argument.parameter {
            None => (argument.value, Some(functions[printers[at]].signature.parameters[0])),
            Some(option) => (argument.value, Some(of_ending(option.max(PrintOption::End as u32) as usize - 1))),
        };
        let wanted = Vec::from_iter(arguments.iter().enumerate().map(wanted));
        let operands = self.operands(wanted.into_iter());
        let is_single = is_plain && count == 1;
        let values = if is_single { operands.values } else { self.settle(operands, &mut steps) };
        let given = |option: PrintOption| {
            arguments.iter().position(|it| it.parameter == Some(option as u32)).map(|at| values[at])
        };
        let mut options = None;
        if !is_plain {
            let file = given(PrintOption::File).unwrap_or_else(|| {
                let stream = self.call_helper(Known::StandardOutput, &[]);
                self.remember(stream, &mut steps)
            });
            let none = self.node(NodeKind::Constant(0), TypeId::ABSENT);
            options = Some([given(PrintOption::Sep).unwrap_or(none), given(PrintOption::End).unwrap_or(none), file]);
        }
        for (at, (&value, printer)) in values.iter().zip(printers).enumerate() {
            let is_last = at + 1 == count;
            let usual = self.integer(if is_last { b'\n' } else { b' ' }.into(), TypeId::INT32);
            steps.push(match options {
                None => self.call_function(printer, &[value, usual]),
                Some([sep, end, file]) => {
                    self.call_function(printer, &[value, if is_last { end } else { sep }, file, usual])
                }
            });
        }
        if let Some([_, end, file]) = options.filter(|_| count == 0 || given(PrintOption::Flush).is_some()) {
            let flush = given(PrintOption::Flush).unwrap_or_else(|| self.integer(0, TypeId::BOOL));
            let is_empty = self.integer((count == 0).into(), TypeId::BOOL);
            steps.push(self.call_helper(Known::EndPrint, &[end, file, flush, is_empty]));
        }
        self.node(NodeKind::Sequence(steps.into()), TypeId::NONE)
    }

    fn call_helper(&mut self, known: Known, arguments: &[NodeId]) -> NodeId {
        self.call_function(self.declared.helpers[&known], arguments)
    }

    /// The parts go to a writer in this function's frame, from which one `str` is made.
    pub fn format_string(&mut self, parts: ExprList) -> NodeId {
        let pointer = self.declared.functions[self.declared.helpers[&Known::BeginText]].signature.parameters[0];
        let writer = self.temporary(self.types.pointee(pointer).expect("it takes a pointer to a writer"));
        let writer = self.address_of(writer);
        let mut steps = vec![self.call_helper(Known::BeginText, &[writer])];
        self.write_parts(writer, parts, &mut steps);
        let text = self.call_helper(Known::EndText, &[writer]);
        self.sequence(steps, text)
    }

    fn write_parts(&mut self, writer: NodeId, parts: ExprList, steps: &mut Vec<NodeId>) {
        for &part in &self.syntax[parts] {
            let step = self.at(self.syntax[part].span, |this| match this.syntax[part].kind {
                ExprKind::Field { value, spec, .. } => {
                    this.write_field(writer, value, spec, this.facts.formattings[&part])
                }
                ExprKind::String(text) => {
                    let text = this.syntax.string(text);
                    let arguments = [writer, this.string(text), this.integer(text.len() as i128, TypeId::INT)];
                    this.call_helper(Known::WriteBytes, &arguments)
                }
                kind => unreachable!("{kind:?} is no part of an f-string"),
            });
            steps.push(step);
        }
    }

    fn write_field(&mut self, writer: NodeId, value: ExprId, parts: ExprList, formatting: Formatting) -> NodeId {
        let value = self.expr(value);
        let value = formatting.convert.map_or(value, |convert| self.call_function(convert, &[value]));
        let spec = match formatting.spec {
            Specification::None => return self.call_function(formatting.write, &[writer, value]),
            Specification::Text => self.format_string(parts),
            Specification::Parsed(spec) => {
                self.parsed_spec(spec, self.declared.functions[formatting.write].signature.parameters[2])
            }
            // It is put together at the writer's end, and taken away again.
            Specification::Late(subject) => {
                let (size, mut steps) = (self.call_helper(Known::WrittenSize, &[writer]), Vec::new());
                let start = self.remember(size, &mut steps);
                self.write_parts(writer, parts, &mut steps);
                let subject = self.integer(subject as i128, TypeId::INT32);
                let spec = self.call_helper(Known::TakeSpec, &[writer, start, subject]);
                self.sequence(steps, spec)
            }
        };
        self.call_function(formatting.write, &[writer, value, spec])
    }

    fn parsed_spec(&mut self, spec: FormatSpec, ty: TypeId) -> NodeId {
        let part = |(at, value)| {
            let field = self.types.field(ty, at).expect("the library's `Spec` has these fields");
            (field.position, self.integer(value, field.ty))
        };
        let parts = (0..).zip(spec.fields()).map(part).collect();
        self.node(NodeKind::Aggregate { parts, is_full: true }, ty)
    }

    /// `visit_fields(whole, visitor)`, with the visitor's method for each field.
    pub fn visit_fields(&mut self, whole: ExprId, visitor: ExprId) -> NodeId {
        let (methods, mut steps) = (&self.facts.visits[&whole], Vec::new());
        let [whole, visitor] = [whole, visitor].map(|argument| self.expr(argument));
        let record = self.types.record(self.ty(whole)).expect("only a record has fields");
        let shape = self.types.records[record].shape.clone().expect("analysis has laid the record out");
        for ((at, name), &method) in (0..).zip(shape.fields.keys()).zip(methods) {
            let arguments = [visitor, self.string(name), self.field(whole, at)];
            steps.push(self.call_function(method, &arguments));
        }
        self.node(NodeKind::Sequence(steps.into()), TypeId::NONE)
    }
}
