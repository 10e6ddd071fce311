//! A Unit's symbols, numbered as they are first used.

use std::rc::Rc;

use super::literal_str::str_object;
use super::state::Lowering;
use crate::analysis::Offer;
use crate::elaborate::program::{FunctionId, GlobalId};
use crate::types::TypeId;
use crate::unit::lending::Audience;
use crate::unit::linkage::{LinkName, Residence};
use crate::unit::{Alias, Contents, Data, Linkage, Symbol, SymbolId, Table};

impl Lowering<'_> {
    pub(super) fn function_symbol(&mut self, id: FunctionId) -> SymbolId {
        if let Some(&symbol) = self.functions.get(&id) {
            return symbol;
        }
        let (program, function) = (self.program, &self.program.functions[id]);
        let link = self.table.functions[id].as_ref().expect("the table has each function that is mentioned");
        let (name, linkage) = (link.symbol.clone(), self.linkage_of(link));
        let signature = self.builder.signature(&self.abi.convention(&function.signature, &[]).signature);
        // General instances for different types may be one function.
        let next = self.builder.unit.symbols.next_idx();
        let symbol = self.builder.symbol(name, linkage, Some(signature));
        self.builder.unit.symbols[symbol].returns_twice |= program.returning_twice.contains(&id);
        self.builder.unit.symbols[symbol].is_stop = link.loan == Audience::Stop;
        self.functions.insert(id, symbol);
        if symbol == next && !matches!(linkage, Linkage::Foreign | Linkage::Imported) {
            self.waiting.push_back((id, symbol));
        }
        if symbol == next && link.residence == Residence::Apart && linkage != link.linkage {
            self.needs.push(id);
        }
        symbol
    }

    fn linkage_of(&self, link: &LinkName) -> Linkage {
        let is_here = link.residence == self.residence
            && (self.residence != Residence::Apart || self.builder.unit.symbols.is_empty());
        if is_here { link.linkage } else { link.linkage_in(self.residence) }
    }

    pub(super) fn global_symbol(&mut self, id: GlobalId) -> SymbolId {
        if let Some(&symbol) = self.globals.get(&id) {
            return symbol;
        }
        let global = &self.program.globals[id];
        let link = self.table.globals[id].as_ref().expect("the table has each global that is mentioned");
        let (name, linkage) = (link.symbol.clone(), self.linkage_of(link));
        let symbol = self.builder.symbol(name, linkage, None);
        self.builder.unit.symbols[symbol].is_far =
            global.def.is_some() && self.abi.layout(global.ty).size > Symbol::MAX_NEAR_SIZE;
        self.globals.insert(id, symbol);
        if !matches!(linkage, Linkage::Foreign | Linkage::Imported) {
            self.builder.unit.data.push(Data { symbol, contents: Contents::Zeroed(self.abi.layout(global.ty)) });
            self.describe_global(global, symbol);
        }
        symbol
    }

    pub(super) fn text_symbol(&mut self, text: &Rc<[u8]>) -> SymbolId {
        *self.texts.entry(text.clone()).or_insert_with(|| self.builder.text(text))
    }

    /// A C string, or for a handle's type, the object of a `str`.
    pub(super) fn literal_symbol(&mut self, text: &Rc<[u8]>, ty: TypeId) -> SymbolId {
        if !self.program.types.is_handle(ty) {
            return self.text_symbol(text);
        }
        self.strs.get(text).copied().unwrap_or_else(|| {
            let symbol = self.table_symbol(str_object(text));
            self.strs.insert(text.clone(), symbol);
            symbol
        })
    }

    pub(super) fn table_symbol(&mut self, table: Table) -> SymbolId {
        let unit = &mut self.builder.unit;
        let symbol = unit.symbols.push(Symbol::new("".into(), Linkage::Internal, None));
        unit.data.push(Data { symbol, contents: Contents::Table(table) });
        symbol
    }

    pub(super) fn add_aliases(&mut self) {
        for (name, offer) in &self.table.aliases {
            let target = match *offer {
                Offer::Function(id) => self.function_symbol(id),
                Offer::Global(id) => self.global_symbol(id),
            };
            if matches!(self.builder.unit.symbols[target].linkage, Linkage::Internal | Linkage::Hidden) {
                self.builder.symbols.insert(name.clone(), target);
                self.builder.unit.aliases.push(Alias { name: name.clone(), target });
            } else {
                self.forward(name, target);
            }
        }
    }
}
