//! Random statements.

use super::place::Place;
use super::program::Generator;
use super::types::{Step, Type};
use crate::twin::{Twin, twin};

/// By here, the same objects have died in both languages.
pub const CHECKPOINT: &str = "--";

impl Generator {
    pub fn statements(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            while self.statement(depth).is_none() {}
            if self.scope.is_settled {
                self.line(twin!("print(\"{CHECKPOINT}\")"));
            }
        }
    }

    fn body(&mut self, depth: u32) {
        let count = self.random.u32(1..3);
        self.statements(count, depth - 1);
    }

    /// `None` if what it chose has nothing to work on.
    fn statement(&mut self, depth: u32) -> Option<()> {
        match self.random.u32(..if depth == 0 { 13 } else { 22 }) {
            0..5 => self.simple().map(|line| self.line(line))?,
            5..7 => {
                let ty = self.some_type();
                let ty = if self.random.u32(..4) == 0 { ty.optional() } else { ty };
                let value = self.expression(&ty, 2);
                self.declare(&ty, &value);
            }
            7 => self.place(1, |_| true).map(|place| self.print(&place))?,
            8 => {
                let (line, name, block) = (self.simple()?, self.name("defer"), &self.scope.block);
                self.line(twin!("defer {line}", "{block}.{name} = lambda: {line:#}"));
            }
            9 => self.change_collection()?,
            10 => self.use_what_has_settled()?,
            11 => self.narrow_from_here()?,
            12 => self.use_optional_field()?,
            13..15 => self.branch(depth),
            15..17 => {
                let condition = self.condition(1);
                self.block(twin!("if {condition}:", "if {condition:#}:"), Self::jump);
            }
            17..20 => self.for_loop(depth)?,
            _ => self.while_loop(depth),
        }
        Some(())
    }

    /// One that is an expression in Python.
    fn simple(&mut self) -> Option<Twin> {
        Some(match self.random.u32(..8) {
            0..3 => {
                let target = self.target(1, |_| true)?;
                target.assign(&self.expression(&target.ty, 2))
            }
            3..5 => {
                let target = self.target(1, |ty| matches!(ty, Type::Int | Type::Str | Type::Leaf))?;
                let amount = self.expression(&target.ty, 2);
                target.add(&match target.ty {
                    Type::Int => twin!("{amount} & 15", "{amount:#} & 15"),
                    Type::Str => twin!("cut({amount})", "cut({amount:#})"),
                    _ => amount,
                })
            }
            5 => {
                let ty = self.some_type();
                let value = self.expression(&ty, 2);
                twin!("same[{ty}]({value})", "{value:#}")
            }
            _ => {
                let place = self.place(1, |it| matches!(it.ty, Type::List(_) | Type::Dict(_) | Type::Set(_)))?;
                match (&place.ty, self.random.bool()) {
                    (Type::List(item), true) => place.call("append", [self.expression(item, 2)]),
                    (Type::List(item), false) => place.call("insert", [twin!("1"), self.expression(item, 1)]),
                    (Type::Set(item), adds) => {
                        place.call(if adds { "add" } else { "discard" }, [self.expression(item, 1)])
                    }
                    (Type::Dict(value), true) => {
                        let key = self.random.choice(["\"k\"", "\"ka\"", "cut(\"k\") + \"home\""]).unwrap();
                        place.then(Step::Item(key), (**value).clone()).assign(&self.expression(value, 2))
                    }
                    _ => place.call("update", [self.expression(&place.ty, 1)]),
                }
            }
        })
    }

    fn declare(&mut self, ty: &Type, value: &Twin) -> Place {
        let (name, block) = (self.name("v"), &self.scope.block);
        self.line(twin!("var {name}: {ty} = {value}", "{block}.{name} = {value:#}"));
        self.add_variable(&name, ty)
    }

    /// As much of it as can be printed.
    pub fn print(&mut self, place: &Place) {
        let mut places = Vec::new();
        place.add_within(&mut places);
        let values = Twin::list(places.iter().filter(|it| it.ty.is_printable()).take(2).map(Place::read));
        self.line(twin!("print({values})", "print({values:#})"));
    }

    fn only_if(&mut self, condition: Twin, line: Twin) {
        self.line(twin!("if {condition}: {line}", "if {condition:#}: {line:#}"));
    }

    /// In ways that need a test first.
    fn change_collection(&mut self) -> Option<()> {
        let place = self.target(0, |ty| matches!(ty, Type::List(_) | Type::Str))?;
        let (whole, choice) = (place.read(), self.random.u32(..6));
        let is_long = twin!("len({whole}) > 1", "len({whole:#}) > 1");
        let is_short = twin!("len({whole}) < 9", "len({whole:#}) < 9");
        let Type::List(item) = &place.ty else {
            let more = if choice == 0 { whole.clone() } else { self.expression(&place.ty, 1) };
            let line = if choice < 4 {
                place.add(&more)
            } else {
                place.assign(&twin!("{whole} + {more}", "{whole:#} + {more:#}"))
            };
            self.only_if(is_short, line);
            return Some(());
        };
        match choice {
            0 => self.only_if(is_long, place.call("pop", [])),
            1 => self.only_if(is_long, place.call("pop", [twin!("0")])),
            2 if item.has_equality() => {
                self.only_if(is_long, place.call("remove", [twin!("{whole}[-1]", "{whole:#}[-1]")]))
            }
            3 => {
                let more = self.typed(&place.ty, 0);
                self.only_if(is_short, place.call("extend", [more]));
            }
            4 => {
                let (list, value) = (self.declare(&place.ty, &whole), self.expression(item, 1));
                let value = self.declare(item, &value);
                self.line(list.call("clear", []));
                self.line(list.call("append", [value.read()]));
            }
            _ if matches!(**item, Type::Int | Type::Str | Type::Leaf) => self.line(place.call("sort", [])),
            _ => self.line(place.call("reverse", [])),
        }
        Some(())
    }

    /// What depends on which objects are alive.
    fn use_what_has_settled(&mut self) -> Option<()> {
        self.scope.is_settled.then_some(())?;
        if let Some(weak) = self.place(0, |it| it.ty == Type::Weak).filter(|_| self.random.bool()) {
            let node = self.declare(&Type::Node.optional(), &weak.call("get", [])).read();
            self.line(twin!("print({node} is None)", "print({node:#} is None)"));
            return Some(());
        }
        let function = self.functions.iter().find(|it| it.result.is_none())?.clone();
        let argument = |(_, ty): &(String, Type)| match self.place(0, |it| it.ty == *ty && it.is_chain()) {
            Some(place) => place.read(),
            None => {
                let value = self.expression(ty, 0);
                self.declare(ty, &value).read()
            }
        };
        let (name, arguments) = (function.name, Twin::list(function.parameters.iter().map(argument)));
        self.line(twin!("{name}({arguments})", "{name}({arguments:#})"));
        Some(())
    }

    /// By an early exit, an assignment, or both an assignment and an `assert`.
    fn narrow_from_here(&mut self) -> Option<()> {
        let local = self.optional_local()?;
        let Type::Optional(inner) = &local.ty else { return None };
        let (is_absent, value) = (self.test(&local, false), self.typed(inner, 1));
        match self.random.u32(..4) {
            0 => self.block(twin!("if {is_absent}:", "if {is_absent:#}:"), Self::jump),
            1 => self.line(local.assign(&value)),
            2 => self.only_if(is_absent, local.assign(&value)),
            _ => {
                let (ty, is_present) = (&local.ty, self.test(&local, true));
                self.line(local.assign(&twin!("same[{ty}]({value})", "{value:#}")));
                self.line(twin!("assert {is_present}", "assert {is_present:#}"));
            }
        }
        self.narrow(&local);
        Some(())
    }

    /// At once, since any call may empty it.
    fn use_optional_field(&mut self) -> Option<()> {
        let place = self.target(0, |ty| matches!(ty, Type::Optional(_))).filter(Place::is_chain)?;
        let (Type::Optional(inner), test) = (&place.ty, self.test(&place, true)) else { return None };
        self.block(twin!("if {test}:", "if {test:#}:"), |this| {
            if matches!(**inner, Type::Int | Type::Str) {
                let amount = this.expression(inner, 0);
                this.line(place.add(&if **inner == Type::Int {
                    twin!("1")
                } else {
                    twin!("cut({amount})", "cut({amount:#})")
                }));
            }
            this.declare(inner, &place.read());
            this.statements(1, 0);
        });
        Some(())
    }

    fn branch(&mut self, depth: u32) {
        let local = self.optional_local().filter(|_| self.random.bool());
        let is_present = self.random.bool();
        let condition = if let Some(local) = &local { self.test(local, is_present) } else { self.condition(2) };
        let second = if self.random.u32(..3) == 0 { self.condition(0) } else { twin!("") };
        let second = if second.pyxc.is_empty() { twin!("else:") } else { twin!("elif {second}:", "elif {second:#}:") };
        for (header, is_narrowed) in
            [(twin!("if {condition}:", "if {condition:#}:"), is_present), (second, !is_present)]
        {
            self.block(header, |this| {
                local.iter().filter(|_| is_narrowed).for_each(|local| this.narrow(local));
                this.body(depth);
            });
        }
    }

    fn jump(&mut self) {
        if self.random.bool() {
            self.statements(1, 0);
        }
        match self.random.u32(..5) {
            0..2 if self.scope.is_in_loop => self.line(twin!("break")),
            2..4 if self.scope.is_in_loop => self.line(twin!("continue")),
            _ => self.leave(),
        }
    }

    pub fn leave(&mut self) {
        let value = self.scope.result.clone().map_or(twin!(""), |ty| self.expression(&ty, 2));
        self.line(twin!("return {value}", "return {value:#}"));
    }

    fn round(&mut self, depth: u32) {
        self.scope.is_in_loop = true;
        self.line(twin!("if is_spent(): break"));
        self.body(depth);
    }

    fn for_loop(&mut self, depth: u32) -> Option<()> {
        let has_items = |it: &Place| match it.ty {
            Type::Array(_) => it.is_in_memory(),
            _ => matches!(it.ty, Type::List(_) | Type::Dict(_) | Type::Set(_)),
        };
        let place = self.place(2, has_items)?;
        let (whole, located) = (place.read(), place.located());
        // The body may add keys, so a `Dict` or `Set` is copied.
        let (ty, items) = match &place.ty {
            // A whole item is read as a value, and a part of one is walked where it lies.
            Type::Array(item) if matches!(place.steps.last(), Some(Step::Item(_))) => (&**item, whole),
            Type::Array(item) => (&**item, twin!("{located}", "{located:#}.elements()")),
            Type::Dict(_) if self.random.bool() => (&Type::Str, twin!("{whole}.copy()", "{whole:#}.copy()")),
            Type::Dict(value) => (&**value, twin!("{whole}.copy().values()", "{whole:#}.copy().values()")),
            Type::Set(item) => (&**item, twin!("{whole}.copy()", "{whole:#}.copy()")),
            Type::List(item) => (&**item, whole),
            _ => unreachable!(),
        };
        let name = self.name("v");
        let header = twin!("for {name} in {items}:", "for round in rounds(\"{name}\", {items:#}):");
        self.block_with(header, "round", |this| {
            // A subject's temporaries last to the end of the loop, where CPython's do not.
            this.scope.is_settled &= place.is_chain() && matches!(place.ty, Type::List(_));
            this.add_variable(&name, ty);
            this.scope.variables.last_mut().unwrap().is_assignable = !ty.is_value() && !matches!(ty, Type::Optional(_));
            this.round(depth);
        });
        Some(())
    }

    fn while_loop(&mut self, depth: u32) {
        if self.random.bool() {
            let condition = self.condition(1);
            return self.block(twin!("while {condition}:", "while {condition:#}:"), |this| this.round(depth));
        }
        let first = self.expression(&Type::Node.optional(), 1);
        let node = self.declare(&Type::Node.optional(), &first);
        let test = self.test(&node, true);
        self.block(twin!("while {test}:", "while {test:#}:"), |this| {
            this.narrow(&node);
            // In a block of its own, so that no `defer` meets the end of the chain.
            this.block(twin!("if True:"), |this| this.round(depth));
            this.line(node.assign(&node.then(Step::OfObject("next"), node.ty.clone()).read()));
        });
    }
}
