//! A small project that can be edited in every way that matters to a build.
//!
//! A module spells its uses of another the same whatever that one declares, so an edit changes what an importer
//! means without changing its text. That is when a build can go stale.

use std::collections::BTreeMap;

use fastrand::Rng;

const COUNT: usize = 7;
const INTEGERS: [&str; 3] = ["int16", "int32", "int"];

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    Qualified,
    As,
    Names,
    Star,
    Submodule,
    Relative,
    Reexport,
}

const FORMS: [Form; 8] =
    [Form::Plain, Form::Qualified, Form::As, Form::Names, Form::Star, Form::Submodule, Form::Relative, Form::Reexport];

#[derive(Clone, Copy, Default, PartialEq)]
enum Fault {
    #[default]
    None,
    Syntax,
    Body,
    Signature,
    GenericBody,
    Unexported,
    Deleted,
}

const FAULTS: [Fault; 6] =
    [Fault::Syntax, Fault::Body, Fault::Signature, Fault::GenericBody, Fault::Unexported, Fault::Deleted];

#[derive(Clone, Default)]
struct Module {
    imports: BTreeMap<usize, Form>,
    /// One for each thing that an edit can change: see `text`.
    knobs: [usize; 24],
    is_in_second_root: bool,
    is_package: bool,
    /// A file of the same name, with other numbers, in the first root.
    is_shadowed: bool,
    fault: Fault,
}

#[derive(Clone)]
pub struct Model {
    modules: [Module; COUNT],
    /// What `pkg/__init__.pyxc` holds, if it exists.
    init: Option<usize>,
}

impl Model {
    pub fn new(rng: &mut Rng) -> Self {
        let mut model = Self { modules: Default::default(), init: None };
        for _ in 0..2 * COUNT {
            model.modules[rng.usize(..COUNT)].imports.insert(rng.usize(1..COUNT), Form::Plain);
        }
        model
    }

    pub fn edit(&mut self, rng: &mut Rng) {
        let (module, other) = (&mut self.modules[rng.usize(..COUNT)], rng.usize(1..COUNT));
        match rng.usize(..24) {
            0..=2 => drop(module.imports.insert(other, FORMS[rng.usize(..FORMS.len())])),
            3 | 4 => drop(module.imports.remove(&other)),
            5 => module.is_in_second_root ^= true,
            6 => module.is_package ^= true,
            7 => module.is_shadowed ^= true,
            8 | 9 | 11 => module.fault = FAULTS[rng.usize(..FAULTS.len())],
            10 => self.init = rng.bool().then(|| rng.usize(1..2 * COUNT)),
            _ => module.knobs[rng.usize(..module.knobs.len())] = rng.usize(..3),
        }
    }

    pub fn files(&self) -> BTreeMap<String, String> {
        let mut files = BTreeMap::from([("lib/keep.txt".into(), String::new()), ("src/main.pyxc".into(), MAIN.into())]);
        files.extend(COMMON.map(|(name, text)| (format!("src/{name}.pyxc"), text.into())));
        for (at, module) in self.modules.iter().enumerate().filter(|(_, module)| module.fault != Fault::Deleted) {
            let root = if module.is_in_second_root { "lib" } else { "src" };
            files.insert(
                format!("{root}/pkg/m{at}{}.pyxc", if module.is_package { "/__init__" } else { "" }),
                module.text(at),
            );
            if module.is_shadowed {
                let shadow = Module { knobs: module.knobs.map(|knob| (knob + 1) % 2), ..module.clone() };
                files.insert(format!("src/pkg/m{at}.pyxc"), shadow.text(at));
            }
        }
        files.extend(
            self.init.map(|at| ("src/pkg/__init__.pyxc".into(), format!("print({at})\nexport def m{at}(): pass\n"))),
        );
        files
    }
}

const MAIN: &str = "import pkg.m0\ndef main(): print(run0())\n";

/// What a module's own global may hide, and two `impl`s of one method, of which a direct import wins.
const COMMON: [(&str, &str); 4] = [
    (
        "base",
        "export var shade: float64 = 2.5\nexport class Shared:\n    n: int\nexport trait Sided:\n    def side() -> int\n",
    ),
    ("side0", "import base\nexport impl Sided for Shared:\n    def side() -> int: return 10\n"),
    ("side1", "import base\ntype Other = Shared\nexport impl Sided for Other:\n    def side() -> int: return 20\n"),
    ("sides", "import side0\nimport side1\n"),
];

/// Turns `parts` round by `knob` places, or for 2, about.
fn rearranged(mut parts: Vec<String>, knob: usize) -> String {
    match knob {
        1 => parts.rotate_left(1),
        2 => parts.reverse(),
        _ => {}
    }
    parts.concat()
}

impl Module {
    fn text(&self, i: usize) -> String {
        let [
            comments,
            constant,
            alias,
            member,
            padding,
            global,
            body,
            helper,
            generic,
            method,
            extension,
            extra,
            shared,
            nested,
            declaration_order,
            import_order,
            side,
            shade,
            unused_generic,
            collection,
            item,
            order,
            default,
            parameter,
        ] = self.knobs;
        let faulty = |fault, text| if self.fault == fault { text } else { "" };
        let mut imports = vec!["import sides\n".to_owned(), format!("import side{}\n", side % 2)];
        let (mut uses, mut inner, mut extensions) = (String::new(), String::new(), String::new());
        for (&j, form) in self.imports.iter().filter(|(j, _)| **j != i) {
            let (line, q) = match form {
                Form::Plain => (format!("import pkg.m{j}"), String::new()),
                Form::Qualified => (format!("import pkg.m{j}"), format!("pkg.m{j}.")),
                Form::As => (format!("import pkg.m{j} as q{j}"), format!("q{j}.")),
                Form::Names => (
                    format!(
                        "from pkg.m{j} import K{j}, E{j}, S{j}, g{j}, f{j}, pick{j}, C{j}, h{j}, via{j}, run{j}, P{j}, held{j}, opt{j}"
                    ),
                    String::new(),
                ),
                Form::Star => (format!("from pkg.m{j} import *"), String::new()),
                Form::Submodule => (format!("from pkg import m{j}"), format!("m{j}.")),
                Form::Relative => {
                    (format!("from {} import m{j}", if self.is_package { ".." } else { "." }), format!("m{j}."))
                }
                Form::Reexport => (format!("export from pkg.m{j} import *"), String::new()),
            };
            imports.push(format!("{line}\n"));
            // Each importer uses only some of the declarations, so that it depends on only those.
            let terms = [
                format!("{q}K{j} + int({q}E{j}.B)"),
                format!("sizeof({q}S{j}) + {q}g{j}"),
                format!("{q}f{j}(3)"),
                format!("{q}pick{j}(5) + {q}C{j}().get()"),
                format!("int({q}h{j} * 2)"),
                format!("{q}via{j}(Shared())"),
            ];
            uses += &format!("    total += {} + {}\n", terms[(i + j) % 6], terms[(i * j + 1) % 6]);
            uses += &format!("    total += {q}opt{j}({})\n", ["", "a=5", "7, 8"][(i + 2 * j) % 3]);
            uses += &[
                String::new(),
                format!("    total += {q}held{j}(P{i}()) + {q}held{j}({q}P{j}())\n"),
                format!("    var ps{j} = [{q}P{j}(), {q}P{j}()]\n    ps{j}.sort()\n    total += len(ps{j})\n"),
            ][(collection + j) % 3];
            if j > i {
                uses += &format!("    total += {q}run{j}()\n");
                inner += &format!("    inner{j}: {q}S{j}\n").repeat(nested % 2);
                if extension > 0 && (i + j).is_multiple_of(3) {
                    extensions += &format!(
                        "trait Has{j}:\n    def more{i}() -> int\nexport impl Has{j} for {q}C{j}:\n    def more{i}() -> int: return {extension}\n"
                    );
                    uses += &format!("    total += {q}C{j}().more{i}()\n");
                }
            }
        }
        let export = if self.fault == Fault::Unexported { "" } else { "export " };
        let declarations = vec![
            format!("export var h{i} = shade\n"),
            ["var shade: int = 7\n", "var shade: int16 = 8\n", ""][shade].to_owned(),
            format!("export const K{i} = {constant} + sizeof(T{i})\n"),
            format!("type T{i} = {}\n", INTEGERS[alias]),
            format!("export enum E{i}: A = {member}, B\n"),
            format!("export struct S{i}:\n    padding: int8[{}]\n    value: T{i}\n{inner}", padding * 4 + 1),
            format!("export var g{i} = T{i}({global})\n"),
            format!("def helper() -> int: return {helper} + g{i}\n"),
            format!(
                "{export}def f{i}(x: T{i}{}) -> T{i}: return x + {body}{}{}\n",
                faulty(Fault::Signature, ", y: Unknown"),
                faulty(Fault::Body, " + True"),
                faulty(Fault::Syntax, " + (]"),
            ),
            format!(
                "export def pick{i}[T](x: T) -> T:\n{}{}    return x + T(helper()) + {generic}{}\n",
                if comments == 2 { "    # Its users count lines from its header.\n" } else { "" },
                if generic == 2 { "    assert x > 0\n" } else { "" },
                faulty(Fault::GenericBody, " + x.field"),
            ),
            // Modules' instances of the library's generics are shared or not, as these layouts agree or differ.
            format!(
                "export class P{i}:\n    x: {}\n    def __lt__(other: P{i}) -> bool: return self.x {} other.x\n",
                ["int", "float", "int32"][item],
                ["<", ">", "<="][order]
            ),
            format!(
                "export def held{i}[T](x: T) -> int: return len({})\n",
                ["[x]", "{1: x}", "[sizeof(T)]"][collection]
            ),
            // A caller compiles the defaults, which may use what is private, and knows the parameters by name.
            format!("def unseen() -> int: return {helper}\n"),
            format!(
                "export def opt{i}({}: int = {}, {}: int = 1) -> int: return 3 * a + b\n",
                ["a", "b", "a"][parameter],
                ["4", "unseen()", "\n    9 / (unseen() + 1)"][default],
                ["b", "a", "b"][parameter],
            ),
            format!("export def via{i}[T](x: T) -> int: return x.side()\n"),
            format!(
                "export class C{i}:\n    n: int\n    def get() -> {}: return {method}\n{extensions}",
                INTEGERS[method]
            ),
            format!(
                "class Box[T]:\n    item: Shared\n    def get() -> int: return self.{}\n",
                ["item.n", "itme", "item.m"][unused_generic]
            ),
        ];
        let mut text = "# A comment.\n".repeat(comments);
        text += &(rearranged(imports, import_order) + &rearranged(declarations, declaration_order));
        text += ["", "def idle(): pass\n", "export def extra(): pass\n"][extra];
        // It hides the built-in one from whoever sees it, near or far, until a second makes it ambiguous.
        if shared == 2 && i % 3 == 2 {
            text += &format!("export def len(_: int[2]) -> int: return {i}\n");
        }
        text + &format!(
            "export def run{i}() -> int:\n    var pair: int[2]\n    var total = len(pair)\n{uses}    return total\n"
        )
    }
}
