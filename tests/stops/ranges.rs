//! A check is left out where it cannot fail, and nowhere else.

use fastrand::Rng;

use crate::support::Project;

const CASES: usize = 400;
const TYPES: [&str; 5] = ["int8", "uint8", "int32", "uint64", "int"];

#[test]
fn a_mask_a_constant_or_a_loop_saves_the_check() {
    let needless = [
        "return table[n & 7] + table[uint64(n) % 8] + table[uint8(n) >> 5] + n / 3 + n % (n & 3 | 1) + (n << (n & 63))",
        "for i in range(8): n += table[i] + table[7 - i] + (n >> i * 8)",
        "for i in range(len(table) - 1, -1, -1):\n        for j in range(i): n += table[j + 1]",
        "for var i: int32 = 1, i <= 8, 3: n += table[i - 1] + 100 / i",
        "for i in range(7, 0, -3): n += table[i] + 100 % i",
        "var at = n & 3\n    n += table[2 * at + 1]",
    ];
    let needed = ["n += table[n % 8]", "for i in range(9): n += table[i]", "n /= n | 1", "n = 1 << (n & 64)"];
    let project = Project::empty();
    for (bodies, is_checked) in [(&needless[..], false), (&needed[..], true)] {
        for body in bodies {
            project.write("one.pyxc", format!("var table: int[8]\ndef f(n: int) -> int:\n    {body}\n    return n\n"));
            let unit = project.pyxc(&["--emit", "unit", "-o", "-", "one.pyxc"]).success().stdout;
            assert_eq!(unit.contains("pyxc_stop"), is_checked, "{body}\n{unit}");
        }
    }
}

fn expression(rng: &mut Rng, ty: &str, depth: u32) -> String {
    let small = |rng: &mut Rng| format!("{ty}({})", rng.i32(-3..12));
    if depth == 0 {
        return if rng.u8(..4) == 0 {
            small(rng)
        } else {
            format!("{ty}({})", ["x", "i", "i", "kept"][rng.usize(..4)])
        };
    }
    let inner = TYPES[rng.usize(..TYPES.len())];
    let left = expression(rng, ty, depth - 1);
    match rng.u8(..10) {
        0 => format!("{ty}({})", expression(rng, inner, depth - 1)),
        1 => format!("({left} {} {})", ["/", "%"][rng.usize(..2)], rng.u8(1..12)),
        2 => format!("({left} {} {})", [">>", "<<"][rng.usize(..2)], rng.u8(..8)),
        3 => format!("({left} if x > 2 else {})", small(rng)),
        4 | 5 => format!("({left} & {})", small(rng)),
        _ => format!("({left} {} {})", ["+", "-", "*", "&", "|", "^"][rng.usize(..6)], expression(rng, ty, depth - 1)),
    }
}

fn case(rng: &mut Rng, number: usize) -> String {
    let (ty, counter) = (TYPES[rng.usize(..TYPES.len())], TYPES[rng.usize(..TYPES.len())]);
    let [start, end] = [(); 2].map(|_| match rng.u8(..6) {
        0 => format!("{counter}(x & 15)"),
        1 => format!("{counter}({})", [127, 255, -128][rng.usize(..3)]),
        _ => format!("{counter}({})", rng.i32(-1..10)),
    });
    let (test, step) = (["<", "<=", ">", ">="][rng.usize(..4)], [1, 1, -1, -1, 3, 100][rng.usize(..6)]);
    let header = match rng.bool() {
        true => format!("for i in range({start}, {end}, {})", if counter.starts_with('u') { 1 } else { step }),
        false => format!("for var i: {counter} = {start}, i {test} {end}, {counter}({step})"),
    };
    let meddling = ["pass", "pass", "pass", "i += 5", "kept = 9", "addr(kept)[0] = -1"][rng.usize(..6)];
    let depth = rng.u32(..3);
    // The operand that is no constant keeps the whole from being one, which would be refused.
    let index = format!("{} + ({ty}(x) & 0)", expression(rng, ty, depth));
    format!(
        "def case{number}(x: int):\n    var kept = x & 3\n    {header}:\n        {meddling}\n        \
         judge(int({index}))\n        sum += table[{index}]\n        if is_outside: print(\"unchecked in {number}\")\n        \
         if ++rounds > 300: return\n"
    )
}

/// Each call is made in a process of its own, and must stop at the first index that is out of range.
#[test]
fn random_indices_that_are_out_of_range_all_stop() {
    let mut rng = Rng::with_seed(15);
    let mut program = String::from_iter((0..CASES).map(|number| case(&mut rng, number)));
    program += "extern def fork() -> int32\nextern def wait(status: ptr[int32]) -> int32\nextern def exit(status: int32)\n\
        extern def backtrace(into: ptr[int], count: int32) -> int32\n\
        var table: int[8], sum: int, rounds: int, stops: int, is_outside: bool\n\
        def judge(index: int): is_outside = index < 0 or index > 7\n\
        def attempt(f: ptr[def(int)], x: int):\n    var status: int32\n    if fork() == 0:\n        f(x)\n        exit(0)\n    \
        wait(addr(status))\n    stops += int(status != 0)\n\
        def main():\n    backtrace(table, 1)\n";
    for number in 0..CASES {
        program += &format!("    attempt(case{number}, {})\n", [-1, 3, 7, 200, i64::MIN + 1][rng.usize(..5)]);
    }
    let project = Project::empty();
    project.write("many.pyxc", program + "    print(stops)\n");
    project.pyxc(&["--emit", "exe", "many.pyxc"]).success();
    let output = crate::support::run(&mut project.tool(project.path("many"))).success().stdout;
    assert!(output.trim().parse().is_ok_and(|stops: usize| (CASES / 10..CASES / 2).contains(&stops)), "{output}");
}
