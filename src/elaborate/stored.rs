//! Places inside the items of a `List` or `Dict`, which move when the collection grows.
//!
//! No address of such a place is kept across a call. Its keys and its collection are evaluated in their turn, and the
//! item is looked up anew wherever it is used. A method that runs on an item cannot do that, so the program stops if
//! the collection has changed when the method returns.

use super::builder::Elaborator;
use super::program::{FunctionId, NodeId};
use crate::analysis::{Known, Meaning};
use crate::modules::library;
use crate::syntax::ast::{ExprId, ExprKind};
use crate::types::TypeId;

/// Nodes that can be evaluated any number of times.
#[derive(Clone, Copy)]
pub struct Lasting {
    pub place: NodeId,
    /// The innermost one that the place lies in.
    collection: Option<NodeId>,
}

/// What a method is called on.
#[derive(Clone, Copy)]
pub struct Receiver {
    pointer: NodeId,
    guard: Option<Guard>,
}

#[derive(Clone, Copy)]
struct Guard {
    collection: NodeId,
    changes: FunctionId,
    unchanged: FunctionId,
}

impl Elaborator<'_> {
    /// Adds to `steps` the evaluation of all that a stored place is made of.
    pub fn lasting(&mut self, expr: ExprId, steps: &mut Vec<NodeId>) -> Lasting {
        let (syntax, fact) = (self.syntax, self.fact(expr));
        if !fact.is_stored {
            let collection = self.expr(expr);
            return Lasting { place: self.remember(collection, steps), collection: None };
        }
        let expr = &syntax[syntax.without_parentheses(expr)];
        self.at(expr.span, |this| match (expr.kind, fact.meaning) {
            (ExprKind::Member(whole, _), Meaning::Field(at)) => {
                let whole = this.lasting(whole, steps);
                // An object does not move with its handle.
                let collection = whole.collection.filter(|_| !this.types.is_handle(this.ty(whole.place)));
                Lasting { place: this.field(whole.place, at), collection }
            }
            (ExprKind::Index(object, inside), Meaning::Ref(function)) => {
                let key = this.expect(syntax[inside][0], this.declared.functions[function].signature.parameters[1]);
                let (key, whole) = (this.remember(key, steps), this.lasting(object, steps));
                let receiver = this.guarded(object, whole);
                let pointer = this.invoke(function, receiver, &[key]);
                let collection = if this.is_of_collection(function) { Some(whole.place) } else { whole.collection };
                Lasting { place: this.dereference(pointer), collection }
            }
            (ExprKind::Index(array, inside), _) => {
                let index = this.expect(syntax[inside][0], TypeId::INT);
                let (index, whole) = (this.remember(index, steps), this.lasting(array, steps));
                Lasting { place: this.element(whole.place, index), ..whole }
            }
            _ => unreachable!("a stored place is an item, or a field or an element of one"),
        })
    }

    pub fn is_of_collection(&self, function: FunctionId) -> bool {
        self.declared.functions[function].origin.def().is_some_and(|def| def.module == library::COLLECTIONS)
    }

    /// Whether a method of `object` would get a pointer into a collection.
    pub fn is_stored_object(&self, object: ExprId) -> bool {
        let fact = self.fact(object);
        fact.is_stored && self.types.pointee(fact.ty).is_none()
    }

    pub fn needs_guard(&self, object: ExprId) -> bool {
        self.is_stored_object(object) && self.implied(object, Known::Changes).is_some()
    }

    fn guarded(&mut self, object: ExprId, lasting: Lasting) -> Receiver {
        let guard = lasting.collection.zip(self.implied(object, Known::Changes)).map(|(collection, changes)| Guard {
            collection,
            changes,
            unchanged: self.implicit(object, Known::Unchanged),
        });
        Receiver { guard, ..self.receiver(lasting.place) }
    }

    /// For one call, which evaluates it.
    pub fn receiver(&mut self, object: NodeId) -> Receiver {
        let pointer = match self.types.pointee(self.ty(object)) {
            Some(pointee) if self.types.is_handle(pointee) => {
                let handle = self.dereference(object);
                self.made(handle)
            }
            Some(_) => object,
            None if self.types.is_handle(self.ty(object)) => self.made(object),
            None => self.address_of(object),
        };
        Receiver { pointer, guard: None }
    }

    /// For calls that come after other steps.
    pub fn lasting_receiver(&mut self, object: ExprId, steps: &mut Vec<NodeId>) -> Receiver {
        if self.is_stored_object(object) {
            let lasting = self.lasting(object, steps);
            return self.guarded(object, lasting);
        }
        let object = self.expr(object);
        let pointer = self.receiver(object).pointer;
        Receiver { pointer: self.remember(pointer, steps), guard: None }
    }

    /// Calls a method. If the receiver is a lasting one, `arguments` are remembered.
    pub fn invoke(&mut self, method: FunctionId, receiver: Receiver, arguments: &[NodeId]) -> NodeId {
        let call = self.call_function(method, &[&[receiver.pointer], arguments].concat());
        let Some(guard) = receiver.guard else { return call };
        let mut steps = Vec::new();
        // The method may well assign another collection to the variable.
        let handle = self.remember(guard.collection, &mut steps);
        let before = self.call_function(guard.changes, &[handle]);
        let before = self.remember(before, &mut steps);
        let check = self.call_function(guard.unchanged, &[handle, before]);
        if self.ty(call) == TypeId::NONE {
            steps.push(call);
            return self.sequence(steps, check);
        }
        let result = self.remember(call, &mut steps);
        steps.push(check);
        self.sequence(steps, result)
    }
}
