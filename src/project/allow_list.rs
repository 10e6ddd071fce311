//! What a git dependency may pass to the C compiler, the linker and pkg-config.
//!
//! Options such as `-fplugin=`, `-B`, `-specs=`, `-Wl,--plugin` and `@FILE` run code or write files, and tools gain
//! new ones, so only what is known to be harmless passes. No value may start with `-` or `@`: the compiler driver
//! hands values to its subprocesses as arguments of their own.

use regex_lite::Regex;

use super::model::Package;
use crate::diagnostic::Diagnostic;

const DEFINE: &str = r"[A-Za-z_]\w*(\([\w ,.]*\))?(=.*)?";
const LIBRARY: &str = r":?\w[\w+.-]*";
/// A name with `.pc` at its end is read as a file, which could hold any flag.
const PKG_CONFIG: &str = r"\w[\w+-]*(\.\d[\w+-]*)*( +(=|!=|<=?|>=?) +\d[\w.+-]*)?";

const COMPILER_AND_LINKER: &[&str] = &[
    r"-O([0-3gsz]|fast)?",
    r"-g([0-3]|gdb[0-3]?|dwarf(-[2-5])?)?",
    r"-pthread",
    r"-f(no-)?(pic|PIC|pie|PIE|openmp(-simd)?|fast-math|exceptions)",
    r"-f(no-)?sanitize=[a-z][a-z,-]*",
    r"-m(arch|tune|fpmath)=\w[\w+.-]*",
    r"-m(no-)?(64|s?sse[\d.]*a?|avx\w*|aes|bmi2?|f16c|fma|lzcnt|pclmul|popcnt|sha|crc32|cx16|red-zone)",
];

const COMPILER: &[&str] = &[
    r"-U[A-Za-z_]\w*",
    r"-I[\w./].*",
    r"-std=[a-z][a-z\d:]*",
    r"-(w|ansi|pedantic(-errors)?|pipe)",
    // Without a comma, since `-Wa,`, `-Wl,` and `-Wp,` pass on anything.
    r"-W[a-z][\w+=-]*",
    r"-f(no-)?(asynchronous-unwind-tables|builtin(-\w+)?|common|(data|function)-sections|finite-math-only|freestanding)",
    r"-f(no-)?(gnu89-inline|inline(-functions)?|math-errno|ms-extensions|omit-frame-pointer|plt|rounding-math)",
    r"-f(no-)?(semantic-interposition|short-enums|(un)?signed-char|stack-clash-protection|stack-protector(-\w+)?)",
    r"-f(no-)?(strict-(aliasing|overflow)|trapping-math|trapv|tree-vectorize|unroll-loops|unwind-tables|wrapv)",
    r"-f(cf-protection|excess-precision|fp-contract|tls-model|visibility)=[a-z][a-z-]*",
];

const LINKER: &[&str] = &[
    r"-L[\w./].*",
    r"-(rdynamic|s|static|static-libgcc|static-libstdc\+\+|static-pie|pie|no-pie)",
    r"-Wl(,(--(no-)?(as-needed|gc-sections|export-dynamic|whole-archive)|--no-undefined|--(start|end)-group|-E|-O\d|-B(static|dynamic|symbolic(-functions)?)|-z,(relro|now|defs|origin|noexecstack)|--?rpath[=,][\w./$][^,]*))+",
];

/// An error for each setting of `package` that is not on the list.
pub fn check(package: &Package) -> Vec<Diagnostic> {
    let Package { name, c, link, .. } = package;
    let (define, library) = (format!("-D{DEFINE}"), format!("-l{LIBRARY}"));
    let rules = [
        ("C flag", &c.flags, [COMPILER_AND_LINKER, COMPILER, &[&define]].concat()),
        ("definition", &c.defines, vec![DEFINE]),
        ("link flag", &link.flags, [COMPILER_AND_LINKER, LINKER, &[&library]].concat()),
        ("library", &link.libraries, vec![LIBRARY]),
        ("pkg-config name", &link.pkg_config, vec![PKG_CONFIG]),
    ];
    let mut errors = Vec::new();
    for (kind, settings, patterns) in rules.into_iter().filter(|(_, settings, _)| !settings.is_empty()) {
        let allowed = Regex::new(&format!("^({})$", patterns.join("|"))).expect("the patterns are valid");
        errors.extend(settings.iter().filter(|setting| !allowed.is_match(&setting.value)).map(|setting| {
            setting
                .error(format!("the git dependency `{name}` may not use the {kind} `{}`", setting.value))
                .note("it is not on the allow-list, and some options of the C tools run code during the build")
                .help("if you trust it, add `trust-flags = true` to its entry in your own `[dependencies]`")
        }));
    }
    errors
}
