//! The tables from which a stopped program names its calls. `stdlib/frames.pyxc` reads them.
//!
//! Each section of code has one. Numbers after the header are LEB128.
//!
//! - The header is five words: the table's size, the distance from that second word to the code, the code's size, and
//!   where the frames and the rows start.
//! - Names and paths follow, each with a final NUL.
//! - A frame stands for a function, or for one inlined copy of it: its name, its path, and the frame, line and column
//!   of the call that was inlined. Frames count from 1.
//! - A row is twice the distance from the last row's code, plus 1 if a frame follows; that frame; the change of line,
//!   zigzagged; and the column.
//!
//! The standard library's code is frame 0, or the call in the user's code that it was inlined at.

use anyhow::Result;
use gimli::leb128;
use rustc_hash::FxHashMap;

use crate::backend::code_map::{CodeMap, Inlining, InliningId, MappedSection};
use crate::backend::editor::Reference;
use crate::target::RelocationKind;
use crate::unit::sites::{Lines, RoutineId, Site, SiteId};

/// What is written for the sites is padded to a multiple of this.
pub const PADDING: usize = 256;

pub const ALIGNMENT: u64 = 4;
/// A size of 0.
pub const END: [u8; 4] = [0; 4];
const HEADER_SIZE: usize = 20;
const DISTANCE_OFFSET: usize = 4;

pub fn write(map: &CodeMap, lines: &Lines) -> Result<(Vec<u8>, Vec<Reference>)> {
    let (mut tables, mut references) = (Vec::new(), Vec::new());
    for section in &map.sections {
        let offset = tables.len() + DISTANCE_OFFSET;
        references.push(Reference { offset, kind: RelocationKind::Distance, section: section.index, addend: 0 });
        let (texts, offsets, frames, numbers) = Default::default();
        tables.extend(TraceWriter { map, lines, texts, offsets, frames, numbers }.write(section)?);
    }
    Ok((tables, references))
}

#[derive(Clone, Copy, Default, PartialEq)]
struct TracePosition {
    frame: u32,
    line: u32,
    column: u32,
}

struct TraceWriter<'a> {
    map: &'a CodeMap,
    lines: &'a Lines<'a>,
    texts: Vec<u8>,
    offsets: FxHashMap<&'a str, u32>,
    frames: Vec<[u32; 5]>,
    numbers: FxHashMap<(RoutineId, Option<InliningId>), u32>,
}

fn push(bytes: &mut Vec<u8>, number: u32) {
    bytes.extend_from_slice(leb128::write::Leb128::unsigned(number.into()).bytes());
}

impl<'a> TraceWriter<'a> {
    fn write(mut self, section: &MappedSection) -> Result<Vec<u8>> {
        let (mut rows, mut offset, mut last) = (Vec::new(), 0, TracePosition::default());
        let mut add_row = |at: u32, place: TracePosition, is_final: bool| {
            let is_same_line = (place.frame, place.line) == (last.frame, last.line);
            if is_same_line && (place.column == 0 || place.column == last.column) && !is_final {
                return;
            }
            push(&mut rows, (at - offset) << 1 | u32::from(place.frame != last.frame));
            if place.frame != last.frame {
                push(&mut rows, place.frame);
            }
            let change = place.line.wrapping_sub(last.line).cast_signed();
            push(&mut rows, (change << 1 ^ change >> 31).cast_unsigned());
            push(&mut rows, place.column);
            (offset, last) = (at, place);
        };
        let mut code_size = 0;
        for function in &section.functions {
            for row in &function.rows {
                add_row(function.start + row.offset, self.place(row.site, row.inlining, function.site), false);
            }
            code_size = function.start + function.size;
        }
        add_row(code_size, TracePosition::default(), true);

        let mut table = [&[0; HEADER_SIZE], &self.texts[..]].concat();
        let frames = table.len();
        self.frames.as_flattened().iter().for_each(|&number| push(&mut table, number));
        let size = (table.len() + rows.len()).next_multiple_of(PADDING);
        let header = [u32::try_from(size)?, 0, code_size, frames as u32, table.len() as u32];
        table[..HEADER_SIZE].copy_from_slice(header.map(u32::to_le_bytes).as_flattened());
        table.extend(rows);
        table.resize(size, 0);
        Ok(table)
    }

    /// The innermost place that is the user's. `function` is a site of the function that holds the code.
    fn place(&mut self, site: Option<SiteId>, inlining: Option<InliningId>, function: SiteId) -> TracePosition {
        let unknown = inlining.is_none().then(|| Site { line: 0, column: 0, ..self.lines.sites[function] });
        let site = site.map(|site| self.lines.sites[site]).or(unknown);
        let Some(Site { routine, line, column }) = site.filter(|site| !self.lines.routines[site.routine].is_library)
        else {
            return self.call_of(inlining, function);
        };
        if let Some(&frame) = self.numbers.get(&(routine, inlining)) {
            return TracePosition { frame, line, column };
        }
        let (lines, call) = (self.lines, self.call_of(inlining, function));
        let named = &lines.routines[routine];
        let (name, path) = (self.text(&named.name), self.text(&lines.paths[named.file]));
        self.frames.push([name, path, call.frame, call.line, call.column]);
        self.numbers.insert((routine, inlining), self.frames.len() as u32);
        TracePosition { frame: self.frames.len() as u32, line, column }
    }

    fn call_of(&mut self, inlining: Option<InliningId>, function: SiteId) -> TracePosition {
        let Some(Inlining { call, outer }) = inlining.map(|id| self.map.inlinings[id]) else {
            return TracePosition::default();
        };
        crate::syntax::with_stack(|| self.place(call, outer, function))
    }

    fn text(&mut self, text: &'a str) -> u32 {
        *self.offsets.entry(text).or_insert_with(|| {
            let offset = HEADER_SIZE + self.texts.len();
            self.texts.extend(text.bytes().chain([0]));
            offset as u32
        })
    }
}
