//! Which C the compiler in use speaks, and how to have libclang speak it too.

use super::preprocess::Preprocessed;
use crate::c_compiler::flags::Flag;
use crate::target::Target;

/// Switches that change how types are laid out or parsed, and that gcc and clang spell alike. Any other that does
/// is found out by comparing layouts.
const SHARED_SWITCHES: [&str; 11] = [
    "short-enums",
    "short-wchar",
    "pack-struct",
    "signed-char",
    "unsigned-char",
    "ms-extensions",
    "ms-bitfields",
    "gnu89-inline",
    "long-double-64",
    "long-double-80",
    "long-double-128",
];

/// What gcc has built in and clang lacks.
const GCC_PRELUDE: &str = "#define _Float32 float
#define _Float32x double
#define _Float64 double
#define _Float64x long double
#define _Float128 __float128
#define __float80 long double
#define __malloc__(...) __malloc__
";

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Gcc { major: u32 },
    Clang,
}

pub struct CompilerDialect {
    pub family: Family,
    pub target: Target,
    /// For libclang.
    pub arguments: Vec<String>,
    pub has_unsigned_bit_fields: bool,
    pub returns_records_in_memory: bool,
    pub has_microsoft_calls: bool,
}

impl CompilerDialect {
    pub fn new(header: &Preprocessed, flags: &[Flag], target: Target) -> Self {
        let family = match header.number("__clang__") {
            Some(_) => Family::Clang,
            None => Family::Gcc { major: header.number("__GNUC__").unwrap_or(0) },
        };
        let year = match header.number("__STDC_VERSION__").unwrap_or(0) / 100 {
            ..1999 => "89",
            1999 => "99",
            2000..=2017 => "17",
            _ => "2x",
        };
        let standard = format!("-std={}{year}", if header.number("__STRICT_ANSI__").is_some() { "c" } else { "gnu" });
        let fixed = [
            "-xc",
            "-target",
            target.triple(),
            &standard,
            "-undef",
            "-nostdinc",
            "-fno-trigraphs",
            "-Wno-everything",
            "-ferror-limit=0",
            "-fno-spell-checking",
            // Otherwise `malloc` would have clang's own type, in which `size_t` is lost.
            "-fno-builtin",
            // Otherwise each parse would search the machine for installations of gcc.
            "--gcc-toolchain=/dev/null",
        ];
        let switches: Vec<_> = flags.iter().filter_map(Flag::switch).collect();
        let is_shared = |switch: &&str| {
            let name = switch.strip_prefix("-f").or(switch.strip_prefix("-m")).and_then(|it| it.split('=').next());
            name.is_some_and(|name| SHARED_SWITCHES.contains(&name.trim_start_matches("no-")))
        };
        let is_on = |on: &[&str], off: &[&str]| {
            switches.iter().rfind(|it| on.contains(it) || off.contains(it)).is_some_and(|last| on.contains(last))
        };
        Self {
            family,
            target,
            arguments: fixed.into_iter().chain(switches.iter().copied().filter(is_shared)).map(String::from).collect(),
            has_unsigned_bit_fields: family != Family::Clang
                && is_on(
                    &["-funsigned-bitfields", "-fno-signed-bitfields"],
                    &["-fsigned-bitfields", "-fno-unsigned-bitfields"],
                ),
            returns_records_in_memory: family != Family::Clang
                && is_on(
                    &["-fpcc-struct-return", "-fno-reg-struct-return"],
                    &["-freg-struct-return", "-fno-pcc-struct-return"],
                ),
            has_microsoft_calls: family != Family::Clang && is_on(&["-mabi=ms"], &["-mabi=sysv"]),
        }
    }

    /// What libclang parses. The macros come last, since the code has had them expanded.
    pub fn text(&self, header: &Preprocessed) -> Vec<u8> {
        let prelude = if matches!(self.family, Family::Gcc { major: 7.. }) { GCC_PRELUDE } else { "" };
        [prelude.as_bytes(), &header.code, b"\n", &header.macros].concat()
    }
}
