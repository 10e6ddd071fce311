//! Numbers the places in a function that a trace or a debugger can name.

use super::state::{FunctionLowering, FunctionSites, Lowering};
use crate::analysis::{Function, Origin};
use crate::elaborate::program::{Home, NodeId};
use crate::modules::library;
use crate::unit::Instruction;
use crate::unit::debug::ScopeId;
use crate::unit::sites::{SiteFile, SiteId, SiteTableBuilder};

impl<'a> Lowering<'a> {
    pub(super) fn begin_sites(&mut self, function: &Function, home: &'a Home) -> FunctionSites<'a> {
        let is_library = function.origin.def().is_some_and(|def| library::contains(def.module));
        let anchor = home.anchor.map(|anchor| (home.module.tag, anchor));
        let file = self.sites.file(match anchor {
            Some((module, _)) => SiteFile::Borrowed(module),
            None if is_library => SiteFile::Library(home.module.path.as_str().into()),
            None => SiteFile::Own,
        });
        let is_silent = is_library && self.debug.is_none();
        let line = |offset| if is_silent { 0 } else { home.source.line(offset) };
        let name = match function.origin {
            _ if is_silent => "".into(),
            Origin::Initialiser => "<top level>".into(),
            _ => function.name.clone(),
        };
        self.sites.begin(name, file, anchor, anchor.map_or(0, |_| line(home.span.start)));
        let header = self.sites.add(line(home.name.start), 0);
        FunctionSites {
            header,
            file,
            source: &home.source,
            is_silent,
            line: (0, 0..0),
            column: (0, 0),
            statement: None,
        }
    }
}

impl FunctionSites<'_> {
    /// No code need belong to it.
    pub fn declaration(&self, table: &mut SiteTableBuilder, offset: u32) -> SiteId {
        table.add(self.source.line(offset), 0)
    }

    #[inline]
    fn move_to(&mut self, offset: u32) -> u32 {
        if !self.line.1.contains(&offset) {
            self.line = self.source.line_around(offset);
            self.column = (self.line.1.start, 1);
        }
        self.line.0
    }

    fn column_of(&mut self, offset: u32) -> u32 {
        let (known, column) = self.column;
        let between = self.source.text.get(known.min(offset) as usize..known.max(offset) as usize);
        let distance = between.map_or(0, |text| text.chars().count() as u32);
        self.column = (offset, if offset < known { column.saturating_sub(distance) } else { column + distance });
        self.column.1
    }
}

impl FunctionLowering<'_, '_> {
    /// What follows belongs to the statement that starts here.
    #[inline]
    pub fn position(&mut self, offset: u32) {
        let statement = Some((offset, self.scope()));
        if self.code.is_open && !self.sites.is_silent && self.sites.statement != statement {
            let line = self.sites.move_to(offset);
            self.emit_position(line, 0);
            self.sites.statement = statement;
        }
    }

    /// What follows is a call, of a function or of the run-time.
    pub fn position_call(&mut self, offset: u32) {
        if !self.sites.is_silent {
            let (line, column) = (self.sites.move_to(offset), self.sites.column_of(offset));
            self.emit_position(line, column);
            self.sites.statement = None;
        }
    }

    /// What follows reads or writes this place. A fault is reported without its column, so most need no site.
    #[inline]
    pub fn position_access(&mut self, place: NodeId) {
        let offset = self.body.nodes[place].span.start;
        if !self.sites.line.1.contains(&offset) {
            self.position(offset);
        }
    }

    fn scope(&self) -> ScopeId {
        self.scopes.as_ref().map_or(ScopeId::new(0), |scopes| scopes.current)
    }

    fn emit_position(&mut self, line: u32, column: u32) {
        let scope = self.scope();
        self.code.emit(Instruction::Position { site: self.unit.sites.add(line, column), scope });
    }
}
