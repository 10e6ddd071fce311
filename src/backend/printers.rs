//! The script by which gdb shows pyxc's values. It travels inside the program, so there is no file to find.

use anyhow::Result;

use super::editor::Editor;

/// An entry of gdb's section: a byte that means Python text, a name on a line of its own, the text, and a NUL.
const ENTRY: &str = concat!("\x04pyxc-printers\n", include_str!("printers.py"), "\0");

pub fn add_printers(object: &[u8]) -> Result<Vec<u8>> {
    let mut editor = Editor::new(object)?;
    let section = editor.add_unloaded(".debug_gdb_scripts");
    editor.fill(section, ENTRY.into(), &[])?;
    Ok(editor.finish())
}
