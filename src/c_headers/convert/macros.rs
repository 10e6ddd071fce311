//! What a macro stands for. clang is the judge: it parses a few lines that use the macro, after the saved header.

use std::ffi::OsString;
use std::sync::LazyLock;

use anyhow::Context;
use clang_sys::*;
use compact_str::{CompactString, format_compact};
use regex_lite::Regex;

use super::parsed::{Parsed, checked, unsupported};
use super::types;
use crate::c_headers::clang::{Cursor, Evaluated, Translation};
use crate::c_headers::declaration::{Constant, Declaration, Type};
use crate::diagnostic::Diagnostic;

/// Each line of the function is one question, and an error on it means no.
const TRIAL: &str = "#define __pyxc_quote(...) #__VA_ARGS__
#define __pyxc_expand(...) __pyxc_quote(__VA_ARGS__)
void __pyxc_trial(void) {
    const char *__pyxc_text = __pyxc_expand(NAME);
    __auto_type __pyxc_value = NAME;
    static __auto_type __pyxc_fixed = NAME;
    __auto_type __pyxc_place = &(NAME);
    unsigned long __pyxc_address = (unsigned long)(NAME);
}
";

static SUFFIXED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b\d[[:xdigit:]xX]*[uUlL]+\b").expect("it is valid"));

impl Parsed {
    /// `None` if the name means what it would without the macro.
    pub(super) fn expand(&mut self, name: &str) -> Result<Option<Declaration>, Diagnostic> {
        let tokens = self.macros.get(name).map(|&position| self.translation.tokens(position)).unwrap_or_default();
        let body: Vec<_> = tokens.iter().skip(1).map(CompactString::as_str).collect();
        // Most macros are too plain to be worth the milliseconds of a trial.
        if body == [name] && self.values.contains_key(name) {
            return Ok(None);
        } else if name == "NULL" && body.concat() == "((void*)0)" {
            return Ok(Some(Declaration::Constant(Constant::Null)));
        } else if let Some(constant) = literal(&body) {
            return Ok(Some(Declaration::Constant(constant)));
        }
        let trial = self.try_out(name)?;
        let Some(function) = trial.declarations().find(|cursor| cursor.name() == "__pyxc_trial") else {
            return Ok(None);
        };
        let problems = trial.problems();
        let statements = function.children().into_iter().flat_map(Cursor::children);
        let variables: Vec<_> = statements.flat_map(Cursor::children).collect();
        let answer = |question: &str| {
            let line = TRIAL.lines().position(|line| line.contains(question))? as u32 + 1;
            let variable = variables.iter().copied().find(|variable| variable.name() == question);
            variable.filter(|_| problems.iter().all(|problem| problem.line != line))
        };
        let meaning = self.meaning(name, answer).map(checked);
        Ok(Some(meaning.unwrap_or_else(|| unsupported("it is a macro that stands for no constant or variable"))))
    }

    /// The macros that stand for a path of members, in order of name. POSIX's `sa_handler` and `st_mtime` are such.
    pub(super) fn member_macros(&self) -> &[(CompactString, Vec<CompactString>)] {
        let path = |(name, &position): (&CompactString, &usize)| {
            let body = self.translation.tokens(position).into_iter().skip(1).collect::<Vec<_>>();
            let is_path = body.len() > 2 && body.iter().skip(1).step_by(2).all(|token| token == ".");
            is_path.then(|| (name.clone(), body.into_iter().step_by(2).collect()))
        };
        self.member_macros.get_or_init(|| {
            let mut paths: Vec<_> = self.macros.iter().filter_map(path).collect();
            paths.sort();
            paths
        })
    }

    fn try_out(&mut self, name: &str) -> Result<Translation, Diagnostic> {
        const FILE: &str = "header.pch";
        let folder = match &self.saved {
            Some(folder) => folder,
            None => {
                let folder = tempfile::tempdir().context("cannot create a temporary folder")?;
                self.translation.save(&folder.path().join(FILE))?;
                self.saved.insert(folder)
            }
        };
        let mut arguments = self.dialect.arguments.iter().map(OsString::from).collect::<Vec<_>>();
        arguments.extend(["-include-pch".into(), folder.path().join(FILE).into()]);
        let text = TRIAL.replace("NAME", name);
        Translation::parse(&self.libclang, "/pyxc/macro.c", text.as_bytes(), &arguments, 0)
    }

    fn meaning<'t>(&self, name: &str, answer: impl Fn(&str) -> Option<Cursor<'t>>) -> Option<Declaration> {
        let value = answer("__pyxc_value")?;
        let expression = value.initialiser()?;
        let core = strip(expression, &[]);
        if core.kind() == CXCursor_DeclRefExpr {
            return Some(self.declaration(core.referenced()));
        }
        let ty = types::convert(expression.ty()).unqualified();
        let text = strip(answer("__pyxc_text")?.initialiser()?, &[]).name();
        let constant = match (&ty, value.evaluate()) {
            (Type::Unsupported(_), _) => return Some(Declaration::Type(ty)),
            (_, Some(_)) if let Some(refusal) = self.refusal_within(expression) => return Some(refusal),
            (_, Some(Evaluated::Integer(value))) => {
                Some(integer(value, &ty, has_cast(expression) || SUFFIXED.is_match(&text)))
            }
            (_, Some(Evaluated::Float(value))) => Some(Constant::Float { value, fallback: Some(ty.clone()) }),
            (Type::Pointer(pointee), None) => match answer("__pyxc_address").and_then(Cursor::evaluate) {
                Some(Evaluated::Integer(0)) if **pointee == Type::Void => Some(Constant::Null),
                Some(Evaluated::Integer(address)) => {
                    Some(Constant::Pointer { address: address as u64, ty: ty.clone() })
                }
                _ if **pointee == (Type::Integer { size: 1, signed: true }) => string(expression).map(Constant::Text),
                _ => None,
            },
            _ => None,
        };
        if let Some(constant) = constant {
            return Some(Declaration::Constant(constant));
        }

        let label = format!("macro_{name}");
        let place = answer("__pyxc_place").filter(|_| core.kind() != CXCursor_CompoundLiteralExpr);
        match place.and_then(Cursor::initialiser).map(|address| types::convert(address.ty().pointee())) {
            Some(Type::Function(_)) => None,
            Some(ty) => Some(Declaration::Variable { location: self.shim(&label, name.into(), &text), ty }),
            // Only the linker knows an address such as `&object`, so the shim holds a copy of the value.
            None => answer("__pyxc_fixed").map(|_| {
                let copy = format_compact!("*({{ static __auto_type __pyxc_copy = {name}; &__pyxc_copy; }})");
                Declaration::Variable { location: self.shim(&label, copy, &text), ty }
            }),
        }
    }
}

/// The value of a body that is one `int` without a suffix, or one string without escapes.
fn literal(body: &[&str]) -> Option<Constant> {
    let (sign, token) = match body {
        [token] | ["(", token, ")"] => (1, token),
        ["(", "-", token, ")"] => (-1, token),
        _ => return None,
    };
    if let Some(text) = token.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        return (sign > 0 && text.is_ascii() && !text.contains('\\')).then(|| Constant::Text(text.into()));
    }
    let value = match token.strip_prefix("0x") {
        Some(digits) => i32::from_str_radix(digits, 16),
        None => i32::from_str_radix(token, if token.starts_with('0') { 8 } else { 10 }),
    };
    Some(Constant::Integer { value: (sign * value.ok()?).into(), fallback: None })
}

fn integer(value: i128, ty: &Type, keeps_type: bool) -> Constant {
    match ty {
        Type::Integer { .. } if keeps_type => Constant::Integer { value, fallback: Some(ty.clone()) },
        _ => Constant::Integer { value, fallback: None },
    }
}

/// Looks through parentheses, implicit conversions, and nodes of the kinds in `also`.
fn strip<'t>(mut expression: Cursor<'t>, also: &[CXCursorKind]) -> Cursor<'t> {
    while [CXCursor_ParenExpr, CXCursor_UnexposedExpr].iter().chain(also).any(|&kind| kind == expression.kind()) {
        match expression.children()[..] {
            [inner] => expression = inner,
            [.., inner] if also.contains(&expression.kind()) => expression = inner,
            _ => break,
        }
    }
    expression
}

fn has_cast(expression: Cursor) -> bool {
    expression.kind() == CXCursor_CStyleCastExpr || expression.children().into_iter().any(has_cast)
}

/// libclang's evaluator stops at the first NUL, so the bytes come from the literal as clang prints it.
fn string(expression: Cursor) -> Option<Vec<u8>> {
    let literal =
        Some(strip(expression, &[CXCursor_CStyleCastExpr])).filter(|core| core.kind() == CXCursor_StringLiteral);
    let printed = literal?.name();
    let mut rest = printed.trim_start_matches("u8").strip_prefix('"')?.strip_suffix('"')?.bytes();
    let mut text = Vec::new();
    while let Some(byte) = rest.next() {
        text.push(match byte {
            b'\\' => match rest.next()? {
                digit @ b'0'..=b'3' => {
                    [digit, rest.next()?, rest.next()?].iter().fold(0, |sum, digit| sum * 8 + digit % 8)
                }
                letter => b"abtnvfr".iter().position(|&known| known == letter).map_or(letter, |at| 7 + at as u8),
            },
            plain => plain,
        });
    }
    Some(text)
}
