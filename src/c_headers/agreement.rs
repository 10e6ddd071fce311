//! Has the C compiler judge what libclang believes of a header, so that the two never differ in silence.
//!
//! Each claim becomes a constant after the header's code, and the object file then holds the compiler's answer.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use compact_str::CompactString;
use object::{Object, ObjectSection, ObjectSymbol};
use serde::{Deserialize, Serialize};

use super::preprocess::Setup;
use crate::c_compiler::compile::{CSource, CompileOptions, rejects_cpu};
use crate::c_compiler::messages;
use crate::diagnostic::Diagnostic;

/// The name under which the compiler reports the claims, each on the line of its number plus one.
const FILE: &str = "<claims>";
const SYMBOL: &str = "__pyxc_claim_";

/// What is refused if a claim is false.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Subject {
    /// By its identity.
    Record(CompactString),
    Type(CompactString),
    Value(CompactString),
}

pub struct Claim {
    pub subject: Subject,
    pub belief: Belief,
}

pub enum Belief {
    /// Constant expressions, with their values.
    Numbers(Vec<(CompactString, u64)>),
    /// In a record that is otherwise zero, giving `field` this value sets just these bits.
    Bits { record: CompactString, field: CompactString, value: i8, ones: Range<u64> },
}

/// With the reason for each.
pub type Refusals = BTreeMap<Subject, String>;

/// `code` is preprocessed. The error is the compiler's own, if it does not accept the header.
pub fn judge(setup: &Setup, code: &[u8], claims: &[Claim]) -> Result<Refusals, Diagnostic> {
    let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
    let (source, object) = (scratch.path().join("claims.i"), scratch.path().join("claims.o"));
    let (mut options, mut unspeakable) = (setup.options.clone(), BTreeSet::new());
    loop {
        let mut text = format!("\n# 1 \"{FILE}\"\n");
        for (number, claim) in claims.iter().enumerate() {
            if !unspeakable.contains(&number) {
                claim.belief.write(&format!("{SYMBOL}{number}"), &mut text);
            }
            text.push('\n');
        }
        fs_err::write(&source, [code, text.as_bytes()].concat()).map_err(anyhow::Error::from)?;
        let Some(output) = compile(setup, &options, &source, &object)? else { break };
        let known = unspeakable.len();
        unspeakable.extend(output.lines().filter_map(faulty_claim).filter(|&number| number < claims.len()));
        if options.cpu.is_some() && rejects_cpu(&output) {
            options.cpu = None;
        } else if unspeakable.len() == known {
            let errors = messages::parse(&output, &setup.root).into_iter().filter(Diagnostic::is_error).collect();
            return Err(messages::failure(errors, &output, "the header"));
        }
    }
    let mut refusals = compare(claims, &fs_err::read(&object).map_err(anyhow::Error::from)?)?;
    let reason = "the C compiler and libclang read its declaration differently";
    refusals.extend(unspeakable.into_iter().map(|number| (claims[number].subject.clone(), reason.into())));
    Ok(refusals)
}

/// What the compiler said, if it failed.
fn compile(setup: &Setup, options: &CompileOptions, source: &Path, object: &Path) -> Result<Option<String>> {
    let extra = ["-fno-lto", "-fno-data-sections", "-fno-common", "-fdiagnostics-color=never", "-ftabstop=1"];
    let mut command = setup.job(options, CSource::File(source, None), &extra).command();
    let output = command.arg("-o").arg(object).output().context("cannot run the C compiler")?;
    Ok((!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned()))
}

fn faulty_claim(message: &str) -> Option<usize> {
    let (line, rest) = message.strip_prefix(FILE)?.strip_prefix(':')?.split_once(':')?;
    line.parse::<usize>().ok()?.checked_sub(1).filter(|_| rest.contains(" error: "))
}

fn compare(claims: &[Claim], object: &[u8]) -> Result<Refusals> {
    let file = object::File::parse(object).context("cannot read what the C compiler wrote")?;
    let mut refusals = Refusals::new();
    for symbol in file.symbols() {
        let number = symbol.name()?.strip_prefix(SYMBOL).and_then(|number| number.parse::<usize>().ok());
        let (Some(claim), Some(section)) = (number.and_then(|it| claims.get(it)), symbol.section_index()) else {
            continue;
        };
        // A section of zeros has no data.
        let bytes = file.section_by_index(section)?.data_range(symbol.address(), symbol.size())?.unwrap_or_default();
        if let Some(reason) = claim.belief.fault(bytes) {
            refusals.entry(claim.subject.clone()).or_insert(reason);
        }
    }
    Ok(refusals)
}

impl Belief {
    fn write(&self, symbol: &str, text: &mut String) {
        _ = match self {
            Self::Numbers(numbers) => {
                let expressions: Vec<_> = numbers.iter().map(|(expression, _)| expression.as_str()).collect();
                write!(text, "const unsigned long {symbol}[] = {{{}}};", expressions.join(", "))
            }
            Self::Bits { record, field, value, .. } => write!(text, "{record} {symbol} = {{.{field} = {value}}};"),
        };
    }

    fn fault(&self, bytes: &[u8]) -> Option<String> {
        match self {
            Self::Numbers(numbers) => {
                let found =
                    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).chain(std::iter::repeat(0));
                let ((expression, believed), found) = numbers.iter().zip(found).find(|((_, it), found)| it != found)?;
                let expression = expression.replace("__builtin_", "");
                Some(format!("`{expression}` is {found} to the C compiler and {believed} to libclang"))
            }
            Self::Bits { field, ones, .. } => {
                let set_bits = (0..).zip(bytes).filter(|(_, byte)| **byte != 0).flat_map(|(at, byte)| {
                    (0..8).filter(move |bit| byte >> bit & 1 == 1).map(move |bit: u64| 8 * at + bit)
                });
                (!set_bits.eq(ones.clone())).then(|| format!("the C compiler and libclang store `{field}` differently"))
            }
        }
    }
}
