//! Calls and constructions.

use super::builder::Elaborator;
use super::program::{FunctionId, NodeId, NodeKind};
use crate::analysis::{BoundArgument, Call, Callee, DefaultValue, Intrinsic, Meaning};
use crate::syntax::ast::ExprId;
use crate::types::{Type, TypeId};

/// A call's arguments.
#[derive(Default)]
pub struct Operands {
    /// If there are any, they do all the work, and the values can be evaluated at any time after them.
    pub steps: Vec<NodeId>,
    pub values: Vec<NodeId>,
}

impl Elaborator<'_> {
    pub fn call(&mut self, call: &Call, ty: TypeId) -> NodeId {
        let (declared, arguments) = (self.declared, &call.arguments[..]);
        let parameters = |function: FunctionId| &declared.functions[function].signature.parameters[..];
        let (steps, last) = match call.callee {
            Callee::Function(function) => {
                let (callee, operands) = (self.function(function), self.arguments(call, parameters(function)));
                (operands.steps, self.call_node(callee, operands.values, ty))
            }
            Callee::Pointer(pointer) => {
                let (mut callee, mut steps) = (self.expr(pointer), Vec::new());
                let signature = self.types.signature(self.ty(callee)).expect("a callee is a function pointer");
                let operands = self.arguments(call, &signature.parameters);
                if !operands.steps.is_empty() {
                    callee = self.remember(callee, &mut steps);
                }
                ([steps, operands.steps].concat(), self.call_node(callee, operands.values, ty))
            }
            Callee::Method { function, object } => {
                let calls = self.calls;
                let operands = self.arguments(call, &parameters(function)[1..]);
                return self.call_method(function, object, operands, self.calls > calls);
            }
            Callee::Object(construction) => {
                let operands = self.arguments(call, construction.init.map_or(&[], |init| &parameters(init)[1..]));
                (operands.steps, self.construct(construction, operands.values, ty))
            }
            Callee::Fields => return self.structure(arguments, ty),
            Callee::Cast => {
                let operand = self.expr(arguments[0].value);
                return self.cast(operand, ty);
            }
            Callee::Print => return self.print(arguments),
            Callee::Format(parts) => return self.format_string(parts),
            Callee::Len => return self.array_length(arguments[0].value),
            Callee::Assert => return self.assert(arguments[0].value, arguments.get(1).map(|message| message.value)),
            Callee::Intrinsic(Intrinsic::VisitFields) => {
                return self.visit_fields(arguments[0].value, arguments[1].value);
            }
            Callee::Intrinsic(intrinsic) => {
                let arguments = Vec::from_iter(arguments.iter().map(|it| self.expr(it.value)));
                return self.intrinsic(intrinsic, &arguments, ty);
            }
            Callee::Range => unreachable!("`range` stands only in a `for`"),
        };
        self.after(steps, last)
    }

    pub fn function(&mut self, function: FunctionId) -> NodeId {
        self.wanted.function(function);
        self.leaf(NodeKind::Function(function), self.declared.functions[function].ty, self.span)
    }

    fn call_node(&mut self, callee: NodeId, arguments: Vec<NodeId>, result: TypeId) -> NodeId {
        self.calls += 1;
        self.node(NodeKind::Call(callee, arguments.into()), result)
    }

    /// There is an argument for each parameter.
    pub fn call_function(&mut self, function: FunctionId, arguments: &[NodeId]) -> NodeId {
        let (callee, signature) = (self.function(function), &self.declared.functions[function].signature);
        let arguments =
            arguments.iter().zip(&signature.parameters).map(|(&node, &ty)| self.convert(node, ty)).collect();
        self.call_node(callee, arguments, signature.result)
    }

    /// For `work` that makes one call, which changes nothing.
    pub fn harmlessly(&mut self, work: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        let node = work(self);
        self.calls -= 1;
        node
    }

    fn structure(&mut self, arguments: &[BoundArgument], ty: TypeId) -> NodeId {
        let part = |argument: &BoundArgument| {
            let field =
                argument.parameter.and_then(|at| self.types.field(ty, at)).expect("each argument is for a field");
            (field.position, self.expect(argument.value, field.ty))
        };
        let parts = arguments.iter().map(part).collect();
        self.node(NodeKind::Aggregate { parts, is_full: false }, ty)
    }

    /// They are evaluated as written, with the defaults last, and given in the order of the parameters.
    fn arguments(&mut self, call: &Call, parameters: &[TypeId]) -> Operands {
        let written = call.arguments.iter().map(|it| (it.value, it.parameter.map(|at| parameters[at as usize])));
        let positions = call.arguments.iter().map(|it| it.parameter.unwrap_or(u32::MAX));
        let computed = call.defaults.iter().filter(|it| matches!(it.1, DefaultValue::Computed(_))).map(|it| it.0);
        let Operands { mut steps, mut values } = self.operands_before(written, computed.clone().next().is_some());
        let is_reordered = !positions.clone().chain(computed).is_sorted();
        if !is_reordered && call.defaults.is_empty() {
            return Operands { steps, values };
        } else if is_reordered && steps.is_empty() {
            values = values.into_iter().map(|value| self.remember(value, &mut steps)).collect();
        }
        let mut placed = Vec::from_iter(positions.zip(values));
        for &(at, default) in &call.defaults {
            let value = self.default_value(default, parameters[at as usize]);
            let is_settled = matches!(default, DefaultValue::Constant(_)) || !is_reordered && steps.is_empty();
            placed.push((at, if is_settled { value } else { self.remember(value, &mut steps) }));
        }
        placed.sort_by_key(|&(at, _)| at);
        Operands { steps, values: placed.into_iter().map(|(_, value)| value).collect() }
    }

    fn default_value(&mut self, default: DefaultValue, ty: TypeId) -> NodeId {
        let value = match default {
            DefaultValue::Computed(function) => self.call_function(function, &[]),
            DefaultValue::Constant(fact) => match fact.meaning {
                Meaning::Text(text) => self.node(NodeKind::Text(self.declared.texts[text].clone()), fact.ty),
                _ => self.node(NodeKind::Constant(fact.constant().expect("any other default is computed")), fact.ty),
            },
        };
        self.convert(value, ty)
    }

    /// Each with the type that it must have, or else it gets C's default promotions.
    pub fn operands(&mut self, all: impl ExactSizeIterator<Item = (ExprId, Option<TypeId>)> + Clone) -> Operands {
        self.operands_before(all, false)
    }

    /// `is_followed` if a default is computed after the last.
    fn operands_before(
        &mut self,
        all: impl ExactSizeIterator<Item = (ExprId, Option<TypeId>)> + Clone,
        is_followed: bool,
    ) -> Operands {
        let points_into_item = |this: &Self, (expr, ty): (ExprId, Option<TypeId>)| {
            let fact = this.fact(expr);
            fact.is_stored
                && matches!(this.types[fact.ty], Type::Array(..))
                && ty.is_none_or(|ty| this.types.pointee(ty).is_some())
        };
        let followed = all.len().saturating_sub(usize::from(!is_followed));
        let may_dangle = all.clone().take(followed).any(|operand| points_into_item(self, operand));
        let mut operands = Operands { steps: Vec::new(), values: Vec::with_capacity(all.len()) };
        for operand @ (expr, ty) in all {
            let is_late = may_dangle && points_into_item(self, operand);
            let node = if is_late { self.lasting(expr, &mut operands.steps).place } else { self.expr(expr) };
            let node = if let Some(ty) = ty { self.convert(node, ty) } else { self.promoted(node) };
            operands.values.push(if may_dangle && !is_late { self.remember(node, &mut operands.steps) } else { node });
        }
        operands
    }

    fn promoted(&mut self, node: NodeId) -> NodeId {
        let node = self.decay(node);
        match self.types.representation(self.ty(node)) {
            Some(integer) if integer.size < 4 => self.cast(node, TypeId::integer(4, integer.is_signed)),
            None if self.types.is_str(self.ty(node)) => self.cast(node, TypeId::TEXT),
            None if self.ty(node) == TypeId::FLOAT32 => self.cast(node, TypeId::FLOAT64),
            _ => node,
        }
    }

    /// Adds to `steps` all the work of `operands`.
    pub fn settle(&mut self, operands: Operands, steps: &mut Vec<NodeId>) -> Vec<NodeId> {
        if operands.steps.is_empty() {
            return operands.values.into_iter().map(|value| self.remember(value, steps)).collect();
        }
        steps.extend(operands.steps);
        operands.values
    }

    /// The object is evaluated before `operands`, which may change a collection if `may_call`.
    pub fn call_method(&mut self, method: FunctionId, object: ExprId, operands: Operands, may_call: bool) -> NodeId {
        if self.needs_guard(object) || may_call && self.is_stored_object(object) || !operands.steps.is_empty() {
            let mut steps = Vec::new();
            let (receiver, values) = (self.lasting_receiver(object, &mut steps), self.settle(operands, &mut steps));
            let call = self.invoke(method, receiver, &values);
            return self.sequence(steps, call);
        }
        let object = self.expr(object);
        let receiver = self.receiver(object);
        self.invoke(method, receiver, &operands.values)
    }

    /// A method that takes a key, which is evaluated before the object, as an array's index is.
    pub fn lookup(&mut self, method: FunctionId, object: ExprId, key: ExprId) -> NodeId {
        let (mut steps, fact, calls) = (Vec::new(), self.fact(object), self.calls);
        let mut key = self.expect(key, self.declared.functions[method].signature.parameters[1]);
        let may_be_replaced =
            self.types.pointee(fact.ty).is_some() || self.calls > calls && self.types.is_handle(fact.ty);
        if !matches!(fact.meaning, Meaning::Local(_) | Meaning::Global(_)) || may_be_replaced {
            key = self.remember(key, &mut steps);
        }
        // Only a class as a key, or in a search, brings in code of the program's own.
        let is_harmless = self.is_of_collection(method) && self.types.is_inert(self.ty(key));
        let call = |this: &mut Self| {
            this.call_method(method, object, Operands { steps: Vec::new(), values: vec![key] }, false)
        };
        let call = if is_harmless { self.harmlessly(call) } else { call(self) };
        self.after(steps, call)
    }
}
