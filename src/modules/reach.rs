//! Whether one module passes another's exports on, through a chain of imports of one form.

use std::sync::OnceLock;

use petgraph::graph::{DiGraph, NodeIndex};

use super::graph::Graph;
use super::module::{ImportTarget, ModuleId};
use crate::syntax::ast::ImportRequest;

/// The transitive closure, worked out for 64 imported modules at a time and only when one of them is asked about.
pub struct Reach {
    /// For each module, its cycle. A cycle's number is above those of the cycles that it imports.
    cycle_of: Vec<u32>,
    /// Between cycles, in order of the importer.
    edges: Vec<(u32, u32)>,
    columns: Vec<OnceLock<Vec<u64>>>,
}

impl Reach {
    pub fn new(graph: &Graph, passes_on: fn(&ImportRequest) -> bool) -> Self {
        let mut imports = DiGraph::<(), ()>::new();
        (0..graph.id_count()).for_each(|_| _ = imports.add_node(()));
        for (id, module) in graph.visible() {
            for (request, resolved) in module.summary().imports.iter().zip(&module.imports) {
                if let (true, ImportTarget::Module(imported)) = (passes_on(request), resolved.target) {
                    imports.add_edge(NodeIndex::new(id.index()), NodeIndex::new(imported.index()), ());
                }
            }
        }
        // Unlike Tarjan's, this one does not recurse, so a long chain is safe.
        let cycles = petgraph::algo::kosaraju_scc(&imports);
        let mut cycle_of = vec![0; graph.id_count()];
        for (cycle, members) in (0..).zip(&cycles) {
            members.iter().for_each(|member| cycle_of[member.index()] = cycle);
        }
        let edge =
            |edge: &petgraph::graph::Edge<()>| (cycle_of[edge.source().index()], cycle_of[edge.target().index()]);
        let mut edges: Vec<_> = imports.raw_edges().iter().map(edge).collect();
        edges.sort_unstable();
        Self { cycle_of, edges, columns: (0..cycles.len().div_ceil(64)).map(|_| OnceLock::new()).collect() }
    }

    pub fn reaches(&self, importer: ModuleId, imported: ModuleId) -> bool {
        let (from, to) = (self.cycle_of[importer.index()] as usize, self.cycle_of[imported.index()] as usize);
        let column = || {
            let mut bits = vec![0; self.columns.len() * 64];
            (0..64).for_each(|bit| bits[to / 64 * 64 + bit] = 1 << bit);
            self.edges.iter().for_each(|&(from, to)| bits[from as usize] |= bits[to as usize]);
            bits
        };
        from >= to && self.columns[to / 64].get_or_init(column)[from] >> (to % 64) & 1 == 1
    }
}
