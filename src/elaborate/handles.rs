//! Objects, optionals and `str`, as far as they are not plain calls. Their counting comes later.

use super::builder::Elaborator;
use super::program::{NodeId, NodeKind};
use crate::analysis::{Construction, Intrinsic, Known, Meaning};
use crate::c_headers::declaration::Access;
use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::types::{Position, TypeId};

impl Elaborator<'_> {
    pub fn construct(
        &mut self,
        Construction { make, init }: Construction,
        arguments: Vec<NodeId>,
        ty: TypeId,
    ) -> NodeId {
        match (make, init) {
            (Some(make), None) => self.harmlessly(|this| this.call_function(make, &[])),
            (Some(make), Some(init)) => {
                let (object, mut steps) = (self.call_function(make, &[]), Vec::new());
                let object = self.remember(object, &mut steps);
                steps.push(self.call_function(init, &[&[object], &arguments[..]].concat()));
                self.sequence(steps, object)
            }
            (None, Some(init)) => {
                self.wanted.function(init);
                self.calls += 1;
                self.node(NodeKind::Construct(init, arguments.into()), ty)
            }
            (None, None) => self.zero(ty),
        }
    }

    pub fn zero(&mut self, ty: TypeId) -> NodeId {
        let empty = NodeKind::Aggregate { parts: Box::new([]), is_full: false };
        self.node(if self.types.is_aggregate(ty) { empty } else { NodeKind::Constant(0) }, ty)
    }

    /// The object of a method of a `ref class` has been looked at by the caller.
    pub fn is_self(&self, node: NodeId) -> bool {
        matches!(*self.kind(node), NodeKind::Local(local) if local.index() == 0 && self.locals[local].name == "self")
    }

    /// A handle whose object is about to be used. The library's classes look for themselves.
    pub fn made(&mut self, handle: NodeId) -> NodeId {
        let is_library = self.types.record(self.ty(handle)).is_some_and(|record| self.types.is_library(record));
        if is_library || self.is_self(handle) || matches!(self.kind(handle), NodeKind::Present(_)) {
            return handle;
        }
        self.node(NodeKind::Present(handle), self.ty(handle))
    }

    /// Between types of which one is a `str` or an optional. `None` if neither is.
    pub fn convert_specially(&mut self, node: NodeId, to: TypeId) -> Option<NodeId> {
        let from = self.ty(node);
        if let Some(inner) = self.types.present(to).filter(|_| self.types.present(from).is_none()) {
            return Some(if from == TypeId::ABSENT {
                let (effects, none) = (Vec::from_iter((!self.is_constant(node)).then_some(node)), self.zero(to));
                self.after(effects, none)
            } else {
                let value = self.convert(node, inner);
                self.wrap(value, to)
            });
        }
        let helper = match *self.kind(node) {
            _ if self.types.is_str(to) => Known::FromC,
            NodeKind::Text(_) => return None,
            _ if self.types.is_str(from) => Known::BytesOf,
            _ => return None,
        };
        let converted = self.harmlessly(|this| this.call_function(this.declared.helpers[&helper], &[node]));
        Some(self.convert(converted, to))
    }

    fn wrap(&mut self, mut value: NodeId, optional: TypeId) -> NodeId {
        if let Some(flag) = self.types.presence_flag(optional) {
            let parts = [(Position { offset: 0, bits: None }, value), (flag, self.integer(1, TypeId::BOOL))];
            return self.node(NodeKind::Aggregate { parts: parts.into(), is_full: false }, optional);
        }
        // A zeroed `str` is `""`, and must not become `None`.
        if self.types.is_str(self.ty(value)) && !self.is_constant(value) {
            let (mut steps, empty) = (Vec::new(), self.node(NodeKind::Text([].into()), self.ty(value)));
            let text = self.remember(value, &mut steps);
            let is_zero = self.is_none(text);
            let text = self.choose(is_zero, empty, text);
            value = self.sequence(steps, text);
        }
        self.node(NodeKind::Convert(value), optional)
    }

    /// Of an optional or a handle.
    fn is_none(&mut self, node: NodeId) -> NodeId {
        let Some(position) = self.types.presence_flag(self.ty(node)) else {
            let null = self.zero(self.ty(node));
            return self.binary(BinaryOp::Equal, node, null);
        };
        let flag = self.node(NodeKind::Field(node, position), TypeId::BOOL);
        self.unary(UnaryOp::Not, flag)
    }

    /// `left is right`
    pub fn identity(&mut self, left: NodeId, right: NodeId) -> NodeId {
        let (none, other) = if self.ty(left) == TypeId::ABSENT { (left, right) } else { (right, left) };
        if self.ty(none) != TypeId::ABSENT {
            return self.binary(BinaryOp::Equal, left, right);
        }
        let mut steps = Vec::from_iter((!self.is_constant(none)).then_some(none));
        let answer = if self.types.present(self.ty(other)).is_some() {
            self.is_none(other)
        } else {
            steps.push(other);
            self.integer((self.ty(other) == TypeId::ABSENT).into(), TypeId::BOOL)
        };
        self.after(steps, answer)
    }

    /// `place += more`, on text. What nothing but the place holds can grow where it is.
    pub fn append_text(&mut self, place: NodeId, more: NodeId, has_calls: bool, mut steps: Vec<NodeId>) -> NodeId {
        // The old value is read first, and a call may assign another.
        let old = has_calls.then(|| self.remember(place, &mut steps));
        let (more, text) = (self.remember(more, &mut steps), self.temporary(self.ty(place)));
        if let Some(old) = old {
            steps.push(self.assign(place, old));
            let nothing = self.zero(self.ty(old));
            steps.push(self.assign(old, nothing));
        }
        let (moved, pointer) = (self.adopt(place), self.address_of(text));
        steps.push(self.initialise(text, moved));
        steps.push(self.call_function(self.declared.helpers[&Known::AppendText], &[pointer, more]));
        let moved = self.adopt(text);
        steps.push(self.initialise(place, moved));
        self.sequence(steps, place)
    }

    /// One that is no constant. `stdlib/intrinsics.pyxc` says what each does.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[NodeId], ty: TypeId) -> NodeId {
        let first = arguments[0];
        match intrinsic {
            Intrinsic::MemberName => self.member_name(first),
            Intrinsic::HeaderOf | Intrinsic::HandleTo => self.node(NodeKind::Convert(first), ty),
            Intrinsic::Adopt => {
                let handle = self.node(NodeKind::Convert(first), ty);
                self.adopt(handle)
            }
            Intrinsic::Take => {
                let place = self.dereference(first);
                self.adopt(place)
            }
            Intrinsic::Put => {
                let target = self.dereference(first);
                let value = self.convert(arguments[1], self.ty(target));
                self.initialise(target, value)
            }
            Intrinsic::Drop | Intrinsic::DropFields => {
                let places = if intrinsic == Intrinsic::Drop {
                    vec![self.dereference(first)]
                } else {
                    self.counted_fields(first)
                };
                let places = Vec::from_iter(places.into_iter().filter(|&place| self.holds_handles(place)));
                let steps = places.into_iter().map(|place| self.node(NodeKind::Release(place), TypeId::NONE)).collect();
                self.node(NodeKind::Sequence(steps), TypeId::NONE)
            }
            Intrinsic::Load | Intrinsic::FetchAdd => {
                let atomic = self.types.qualify(ty, Access::Atomic.into());
                let target = self.node(NodeKind::Dereference(first), atomic);
                arguments
                    .get(1)
                    .map_or(target, |&amount| self.update(target, BinaryOp::Add, amount, Meaning::Operands(ty), true))
            }
            Intrinsic::CompareExchange => {
                let [expected, new] = [1, 2].map(|at| self.convert(arguments[at], ty));
                self.node(NodeKind::CompareExchange { pointer: first, expected, new }, ty)
            }
            _ => unreachable!("{intrinsic:?} is a constant"),
        }
    }

    pub fn adopt(&mut self, value: NodeId) -> NodeId {
        if self.holds_handles(value) { self.node(NodeKind::Adopt(value), self.ty(value)) } else { value }
    }

    /// Stores without letting go of what was there.
    pub fn initialise(&mut self, target: NodeId, value: NodeId) -> NodeId {
        let kind = match self.holds_handles(target) {
            true => NodeKind::Initialise { target, value },
            false => NodeKind::Sequence([self.assign(target, value)].into()),
        };
        self.node(kind, TypeId::NONE)
    }
}
