//! Places an object: writes the lines of its sites into it, for traces and for a debugger.
//!
//! Invariant: the result depends only on the object and the lines. It differs from the object only in sections that
//! hold no code, and their sizes seldom change with the lines, so the link step can patch a comment in.

mod dwarf;
mod traces;

use anyhow::Result;

use crate::backend::code_map::CodeMap;
use crate::backend::editor::Editor;
use crate::unit::run_time::TRACES_SECTION;
use crate::unit::sites::Lines;

#[derive(Clone, Copy)]
pub enum Destination<'a> {
    Linker,
    /// It gathers no sections, so the object's traces need this name.
    Jit(&'a str),
}

pub fn place(object: &[u8], lines: &Lines, destination: Destination) -> Result<Vec<u8>> {
    let (elf, map) = CodeMap::detach(object)?;
    let mut editor = Editor::new(elf)?;
    let (mut tables, references) = traces::write(&map, lines)?;
    if let Destination::Jit(_) = destination {
        tables.extend(traces::END);
    }
    let section = editor.add_loaded(TRACES_SECTION, traces::ALIGNMENT);
    editor.fill(section, tables, &references)?;
    match destination {
        Destination::Linker => dwarf::write(&mut editor, &map, lines)?,
        Destination::Jit(name) => editor.add_symbol(name, section),
    }
    Ok(editor.finish())
}
