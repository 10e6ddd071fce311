//! Random expressions. Each can stand beside any operator.

use super::place::{Place, Root};
use super::program::{Function, Generator};
use super::types::Type;
use crate::twin::{Twin, twin};

const TEXTS: [&str; 8] = ["", "a", "home", "b c", " padded ", "é€", "x,y,z", "Some Words"];

/// In these, each `@` is a `str`.
const TO_TEXT: [&str; 16] = [
    "(@ + cut(@))",
    "(cut(@) + @)",
    "(cut(@) * 2)",
    "@[1:]",
    "@[:]",
    "@[::-2]",
    "(@ + \"ß\")[0]",
    "@.strip()",
    "@.rstrip(@)",
    "@.lower()",
    "@.removeprefix(@)",
    "@.center(7)",
    "cut(@).replace(@, cut(@))",
    "cut(@).join(cut(@).split())",
    "str(@)",
    "str(len(@))",
];
const TO_WORDS: [&str; 3] = ["@.split(\",\")", "@.rsplit(\" \", maxsplit=1)", "(@ + \"\\n\").splitlines()"];
const TO_NUMBER: [&str; 4] = ["@.find(@)", "@.count(@)", "int(@.endswith(@))", "int(@ in @)"];

impl Generator {
    /// One that lies in a variable, or at times in a temporary.
    pub fn place(&mut self, depth: u32, suits: impl Fn(&Place) -> bool) -> Option<Place> {
        let mut roots = Vec::from_iter(self.scope.variables.iter().map(|it| it.place.clone()));
        self.random.shuffle(&mut roots);
        if depth > 0 && self.random.u32(..4) == 0 {
            let ty = self.some_type();
            let value = self.typed(&ty, depth - 1);
            // A variable with parentheses around it would still be that variable.
            let value = twin!("same[{ty}]({value})", "{value:#}");
            roots.insert(0, Place { root: Root::Temporary(value), steps: Vec::new(), ty });
        }
        roots.into_iter().find_map(|root| {
            let mut places = Vec::new();
            root.add_within(&mut places);
            places.retain(&suits);
            self.random.choice(places)
        })
    }

    pub fn target(&mut self, depth: u32, suits: impl Fn(&Type) -> bool) -> Option<Place> {
        let fixed = self.scope.variables.iter().filter(|it| !it.is_assignable);
        let fixed = Vec::from_iter(fixed.map(|it| it.place.read().pyxc));
        let is_fixed = |place: &Place| fixed.iter().any(|it| place.read().pyxc.starts_with(it));
        self.place(depth, |place| suits(&place.ty) && place.is_writable() && !is_fixed(place))
    }

    /// For a place that wants no type.
    pub fn typed(&mut self, ty: &Type, depth: u32) -> Twin {
        if matches!(ty, Type::Int | Type::Bool | Type::Str | Type::Leaf | Type::Pair | Type::Box | Type::Node) {
            return self.expression(ty, depth);
        } else if let Some(place) = self.place(depth, |it| it.ty == *ty && !matches!(ty, Type::Optional(_))) {
            return place.read();
        }
        let value = self.expression(ty, depth);
        twin!("same[{ty}]({value})", "{value:#}")
    }

    pub fn expression(&mut self, ty: &Type, depth: u32) -> Twin {
        let found = match self.random.u32(..if depth == 0 { 4 } else { 16 }) {
            0 => None,
            1..5 => self.place(depth, |place| place.ty == *ty).map(|place| place.read()),
            5..9 => self.call(ty, depth - 1),
            9 => {
                let condition = self.condition(depth - 1);
                let [yes, no] = [(); 2].map(|()| self.expression(ty, depth - 1));
                Some(twin!("({yes} if {condition} else {no})", "({yes:#} if {condition:#} else {no:#})"))
            }
            10 => self.unwrapped(ty, depth - 1),
            11 => self.taken_from_collection(ty, depth - 1),
            12 => self.assignment(ty, depth - 1),
            _ => self.operation(ty, depth - 1),
        };
        found.unwrap_or_else(|| self.construction(ty, depth.saturating_sub(1)))
    }

    fn assignment(&mut self, ty: &Type, depth: u32) -> Option<Twin> {
        let target = self.target(0, |it| it == ty)?;
        // Its value has the type that the target was declared with.
        let is_narrowed = self.scope.narrowed.contains(&target.read().pyxc);
        let store = (!is_narrowed).then(|| target.assign(&self.expression(ty, depth)))?;
        Some(twin!("({store})", "{store:#}"))
    }

    /// Of a function whose result is, or leads to, a `ty`.
    fn call(&mut self, ty: &Type, depth: u32) -> Option<Twin> {
        let function = self.random.choice(self.functions.iter().filter(|it| it.result.is_some()).collect::<Vec<_>>());
        let function = function?.clone();
        let (name, arguments) = (&function.name, self.arguments_for(&function, depth));
        let root = Root::Temporary(twin!("{name}({arguments})", "{name}({arguments:#})"));
        let (result, mut places) = (Place { root, steps: Vec::new(), ty: function.result? }, Vec::new());
        result.add_within(&mut places);
        places.retain(|place| place.ty == *ty);
        if let Some(place) = self.random.choice(places) {
            return Some(place.read());
        }
        let (call, result, value) = (result.read(), result.ty, self.expression(ty, 0));
        Some(twin!("second[{result}, {ty}]({call}, {value})", "({call:#}, {value:#})[1]"))
    }

    /// By position, or by name from the last to the first.
    fn arguments_for(&mut self, function: &Function, depth: u32) -> Twin {
        let (is_named, mut parameters) = (self.random.u32(..3) == 0, function.parameters.clone());
        if is_named {
            parameters.reverse();
        }
        Twin::list(parameters.iter().map(|(name, ty)| {
            let value = self.expression(ty, depth);
            if is_named { twin!("{name}={value}", "{name}={value:#}") } else { value }
        }))
    }

    fn arguments(&mut self, types: &[Type], depth: u32) -> Twin {
        Twin::list(Vec::from_iter(types.iter().map(|ty| self.expression(ty, depth))))
    }

    /// A test that `optional` holds a value, or that it does not.
    pub fn test(&mut self, optional: &Place, is_present: bool) -> Twin {
        let (form, value) = (self.random.u32(..5), optional.read());
        let operator = match (form == 0, is_present != (form == 1)) {
            (true, true) => "!=",
            (true, false) => "==",
            (false, true) => "is not",
            (false, false) => "is",
        };
        let not = if form == 1 { "not " } else { "" };
        twin!("({not}{value} {operator} None)", "({not}{value:#} {operator} None)")
    }

    fn unwrapped(&mut self, ty: &Type, depth: u32) -> Option<Twin> {
        let place = self.place(0, |place| place.is_chain() && place.ty == ty.optional() && *ty != Type::Weak)?;
        let (is_present, value, other) = (self.random.bool(), place.read(), self.expression(ty, depth));
        let (test, (yes, no)) =
            (self.test(&place, is_present), if is_present { (value, other) } else { (other, value) });
        Some(twin!("({yes} if {test} else {no})", "({yes:#} if {test:#} else {no:#})"))
    }

    fn taken_from_collection(&mut self, ty: &Type, depth: u32) -> Option<Twin> {
        let holds = |it: &Place| matches!(&it.ty, Type::Dict(value) if **value == *ty || value.optional() == *ty);
        let dict = self.place(depth, holds)?;
        if dict.ty != Type::Dict(ty.clone().into()) {
            return Some(dict.call("get", [self.expression(&Type::Str, depth)]));
        }
        let method = self.random.choice(["get", "pop", "setdefault"]).unwrap();
        Some(dict.call(method, [self.other_key(), self.expression(ty, depth)]))
    }

    /// Never `"home"`.
    pub fn other_key(&mut self) -> Twin {
        let text = self.expression(&Type::Str, 0);
        let key = self.random.choice([twin!("\"k\""), twin!("(\"k\" + cut({text}))", "(\"k\" + cut({text:#}))")]);
        key.unwrap()
    }

    fn construction(&mut self, ty: &Type, depth: u32) -> Twin {
        let (opening, inside, closing) = match ty {
            Type::Int => return Twin::same(self.random.u32(..9).to_string()),
            Type::Bool => return self.condition(depth),
            Type::Str => {
                let [one, other] = [(); 2].map(|()| self.random.choice(TEXTS).unwrap());
                // A literal is not counted, so half of all text is built.
                return if self.random.bool() { twin!("\"{one}\"") } else { twin!("(cut(\"{one}\") + \"{other}\")") };
            }
            Type::Optional(_) if self.random.u32(..3) == 0 => return twin!("None"),
            Type::Optional(inner) => return self.typed(inner, depth),
            Type::Leaf => (twin!("Leaf("), self.arguments(&[Type::Str], depth), ")"),
            Type::Pair => {
                (twin!("Pair("), self.arguments(&[Type::Str, Type::Int, Type::Leaf, Type::Leaf.optional()], depth), ")")
            }
            Type::Box => (twin!("Box("), self.arguments(&[Type::Pair], depth), ")"),
            Type::Node if self.random.u32(..3) == 0 => {
                (twin!("Node(next="), self.arguments(&[ty.optional()], depth), ")")
            }
            Type::Node => (twin!("Node("), self.arguments(&[Type::Leaf, Type::Node.optional()], depth), ")"),
            Type::Weak => (twin!("Weak("), self.arguments(&[Type::Node], depth), ")"),
            Type::Dict(value) => (twin!("{{\"home\": "), self.arguments(&[(**value).clone()], depth), "}"),
            Type::List(item) | Type::Set(item) | Type::Array(item) => {
                let items = self.arguments(&[(**item).clone(), (**item).clone()], depth);
                return match ty {
                    Type::List(_) => twin!("[{items}]", "[{items:#}]"),
                    Type::Set(_) => twin!("{{{items}}}", "Set([{items:#}])"),
                    _ => twin!("[{items}]", "Array([{items:#}])"),
                };
            }
        };
        twin!("{opening}{inside}{closing}", "{opening}{inside:#}{closing}")
    }

    /// `form` is the same in both languages, with `@` for each operand.
    fn fill(&mut self, form: &str, types: &[Type], depth: u32) -> Twin {
        let mut pieces = form.split('@');
        let mut text = Twin::same(pieces.next().unwrap().into());
        for (ty, piece) in types.iter().zip(pieces) {
            let mut operand = self.typed(ty, depth);
            // pyxc looks a stored item up after its method's arguments, and CPython before them.
            if *ty == Type::Str && piece.starts_with('.') && piece.ends_with('(') && operand.pyxc.contains('[') {
                operand = twin!("same[str]({operand})", "{operand:#}");
            }
            text = twin!("{text}{operand}{piece}", "{text:#}{operand:#}{piece}");
        }
        text
    }

    fn one_of(&mut self, forms: &[(&str, &[Type])], depth: u32) -> Twin {
        let (form, types) = self.random.choice(forms).unwrap();
        self.fill(form, types, depth)
    }

    /// Of two values, the second of which may overwrite the first. CPython 3.11 takes no backslash or f-string in braces.
    fn formatted(&mut self, depth: u32) -> Option<Twin> {
        let ty = Some(self.some_type()).filter(Type::is_printable)?;
        let forms = ["cut(f'''{ @ }|{ @ :>3}''')", "f'''{ @ !r:.9}{ cut(@) }'''", "(repr(@)[-9:] + cut(@))"];
        let form = self.random.choice(forms).unwrap();
        Some(self.fill(form, &[ty, Type::Str], depth))
            .filter(|it| it.pyxc.matches("f'''").count() < 2 && !it.pyxc.contains('\\'))
    }

    fn on_text(&mut self, forms: &[&str], depth: u32) -> Twin {
        let form = self.random.choice(forms).unwrap();
        self.fill(form, &vec![Type::Str; form.matches('@').count()], depth)
    }

    fn operation(&mut self, ty: &Type, depth: u32) -> Option<Twin> {
        use Type::{Box, Dict, Int, Leaf, List, Set, Str};
        let (method, receiver, argument) = match ty {
            Int if self.random.bool() => ("write", Box, Str),
            Leaf if self.random.bool() => ("exchange", Box, Leaf),
            Leaf if self.random.bool() => ("renamed", Leaf, Str),
            Leaf => return Some(self.fill("(@ + @)", &[Leaf, Leaf], depth)),
            Int if self.random.bool() => return Some(self.on_text(&TO_NUMBER, depth)),
            Int => {
                let sized = self.place(depth, |it| matches!(it.ty, Str | List(_) | Dict(_) | Set(_)))?.ty;
                return Some(self.one_of(&[("len(@)", &[sized]), ("((@ + @) & 255)", &[Int, Int])], depth));
            }
            Str if self.random.u32(..3) == 0 => return self.formatted(depth),
            Str => return Some(self.on_text(&TO_TEXT, depth)),
            List(item) if **item == Str && self.random.bool() => return Some(self.on_text(&TO_WORDS, depth)),
            List(item) if self.random.bool() => {
                let (first, rest) = (self.expression(item, depth), self.typed(ty, depth));
                return Some(twin!("[{first}, *{rest}]", "[{first:#}, *{rest:#}]"));
            }
            Dict(_) if self.random.bool() => return Some(self.fill("{**@, **@}", &[ty.clone(), ty.clone()], depth)),
            List(_) | Dict(_) | Set(_) => return Some(self.fill("@.copy()", std::slice::from_ref(ty), depth)),
            _ => return None,
        };
        let object = self.target(depth, |it| *it == receiver)?;
        Some(object.call(method, [self.expression(&argument, depth)]))
    }

    pub fn condition(&mut self, depth: u32) -> Twin {
        use Type::{Bool, Dict, Int, Leaf, List, Node, Optional, Set, Str};
        match (self.random.u32(..if depth == 0 { 4 } else { 7 }), self.some_type()) {
            (0, ty) if ty.has_equality() => self.fill("(@ == @)", &[ty.clone(), ty], depth),
            (1, ty @ Optional(_)) => self.fill("(@ is None)", &[ty], depth),
            (1 | 2, ref ty @ (List(ref item) | Set(ref item))) if item.has_equality() => {
                self.fill("(@ in @)", &[(**item).clone(), ty.clone()], depth)
            }
            (1 | 2, ty @ Dict(_)) => self.fill("(@ not in @)", &[Str, ty], depth),
            (1 | 2, ty @ (Leaf | Node)) => self.fill("(@ is not @)", &[ty.clone(), ty], depth),
            (4, _) => self.fill("(@ and @)", &[Bool, Bool], depth - 1),
            (5, _) => self.fill("(@ or not @)", &[Bool, Bool], depth - 1),
            (6, _) if let Some(local) = self.optional_local() => {
                let (outer, is_and) = (self.scope.clone(), self.random.bool());
                let (test, operator) = (self.test(&local, is_and), if is_and { "and" } else { "or" });
                self.narrow(&local);
                let rest = self.condition(depth - 1);
                self.scope = outer;
                twin!("({test} {operator} {rest})", "({test:#} {operator} {rest:#})")
            }
            _ => self.one_of(&[("(@ < @)", &[Int, Int]), ("(@ <= @)", &[Str, Str]), ("(@ > @)", &[Leaf, Leaf])], depth),
        }
    }

    /// One that no call can empty.
    pub fn optional_local(&mut self) -> Option<Place> {
        let locals = self.scope.variables.iter().filter(|it| !it.is_global && matches!(it.place.ty, Type::Optional(_)));
        self.random.choice(locals.collect::<Vec<_>>()).map(|it| it.place.clone())
    }

    /// For the rest of the scope, the variable has the type that it holds.
    pub fn narrow(&mut self, local: &Place) {
        let variable = self.scope.variables.iter_mut().find(|it| it.place.read().pyxc == local.read().pyxc).unwrap();
        if let Type::Optional(inner) = &local.ty {
            variable.place.ty = (**inner).clone();
        }
        self.scope.narrowed.push(local.read().pyxc);
    }
}
