//! The import graph as a tree, DOT or JSON. Nothing here recurses, so a chain may be any length.

use std::collections::{BTreeMap, VecDeque};

use indexmap::IndexSet;
use petgraph::graph::{DiGraph, NodeIndex};
use serde_json::json;

use crate::diagnostic::{Diagnostic, display_path};
use crate::modules::{Graph, ImportTarget};

/// Deeper branches go on below, or a long chain's indentation would fill megabytes.
const MAX_DEPTH: usize = 16;

pub struct Imports {
    nodes: Vec<Vertex>,
    /// Positions in `nodes`, as all indices here are.
    entries: Vec<usize>,
}

#[derive(Clone)]
struct Vertex {
    name: String,
    path: String,
    /// In source order.
    imports: Vec<usize>,
    headers: Vec<String>,
    /// The modules that all reach each other share a number.
    cycle: Option<usize>,
}

impl Imports {
    pub fn of(graph: &Graph) -> Self {
        let ids = IndexSet::<_>::from_iter(graph.closure(&graph.entries).into_iter().rev());
        let positions = |modules: IndexSet<_>| modules.iter().filter_map(|id| ids.get_index_of(id)).collect();
        let header =
            |target| if let ImportTarget::Header(id) = target { Some(&graph.headers[id].spelling) } else { None };
        let node = |module: &crate::modules::Module| Vertex {
            name: module.identity.label().into(),
            path: display_path(module.file.path()),
            imports: positions(module.imported().collect()),
            headers: IndexSet::<_>::from_iter(module.targets(|_| true).filter_map(header))
                .into_iter()
                .map(ToString::to_string)
                .collect(),
            cycle: None,
        };
        let nodes = ids.iter().map(|&id| node(&graph[id])).collect();
        let mut imports = Self { nodes, entries: positions(graph.entries.iter().copied().collect()) };
        imports.number_cycles();
        imports
    }

    fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        self.nodes.iter().enumerate().flat_map(|(from, node)| node.imports.iter().map(move |&to| (from, to)))
    }

    fn number_cycles(&mut self) {
        let graph = DiGraph::<(), (), usize>::from_edges(self.edges());
        let mut components = petgraph::algo::kosaraju_scc(&graph);
        components.retain(|members| members.len() > 1 || graph.contains_edge(members[0], members[0]));
        for (number, members) in components.into_iter().enumerate() {
            members.into_iter().map(NodeIndex::index).for_each(|member| self.nodes[member].cycle = Some(number));
        }
    }

    fn is_in_cycle(&self, from: usize, to: usize) -> bool {
        self.nodes[from].cycle.is_some() && self.nodes[from].cycle == self.nodes[to].cycle
    }

    /// Only a shortest chain of imports from an entry to the module or header `name`.
    pub fn why(&self, name: &str) -> Result<Self, Diagnostic> {
        let mut importers = vec![None; self.nodes.len()];
        let mut waiting = VecDeque::from(self.entries.clone());
        while let Some(index) = waiting.pop_front() {
            let node = &self.nodes[index];
            if node.name == name || node.headers.iter().any(|header| header == name) {
                let mut chain: Vec<usize> = std::iter::successors(Some(index), |&at| importers[at]).collect();
                chain.reverse();
                let link = |(step, &at): (usize, &usize)| Vertex {
                    imports: Vec::from_iter((at != index).then_some(step + 1)),
                    headers: Vec::from_iter((at == index && node.name != name).then(|| name.to_owned())),
                    cycle: None,
                    ..self.nodes[at].clone()
                };
                return Ok(Self { nodes: chain.iter().enumerate().map(link).collect(), entries: vec![0] });
            }
            for &import in &node.imports {
                if importers[import].is_none() && !self.entries.contains(&import) {
                    importers[import] = Some(index);
                    waiting.push_back(import);
                }
            }
        }
        let names = self.nodes.iter().map(|node| node.name.as_str());
        Err(Diagnostic::error(format!("nothing imports a module named `{name}`")).suggest(name, names))
    }

    pub fn tree(&self) -> String {
        let mut is_expanded = vec![false; self.nodes.len()];
        let mut roots = VecDeque::from(self.entries.clone());
        let mut text = String::new();
        while let Some(root) = roots.pop_front() {
            is_expanded[root] = true;
            text += &format!("{}{}\n", if text.is_empty() { "" } else { "\n" }, self.nodes[root].name);
            // Each open module, how many of its children are shown, and the lines to their left.
            let mut path = vec![(root, 0, String::new())];
            while let Some((parent, shown, margin)) = path.pop() {
                let Vertex { imports, headers, .. } = &self.nodes[parent];
                let left = imports.len() + headers.len() - shown;
                if left == 0 {
                    continue;
                }
                let (branch, below) = if left == 1 { ("└── ", "    ") } else { ("├── ", "│   ") };
                path.push((parent, shown + 1, margin.clone()));
                let Some(&child) = imports.get(shown) else {
                    text += &format!("{margin}{branch}{:?}\n", headers[shown - imports.len()]);
                    continue;
                };
                let node = &self.nodes[child];
                let mark = match std::mem::replace(&mut is_expanded[child], true) {
                    true if self.is_in_cycle(parent, child) => " (cycle)",
                    _ if node.imports.is_empty() && node.headers.is_empty() => "",
                    true => " (*)",
                    false if path.len() >= MAX_DEPTH => {
                        roots.push_back(child);
                        " (continued below)"
                    }
                    false => {
                        path.push((child, 0, format!("{margin}{below}")));
                        ""
                    }
                };
                text += &format!("{margin}{branch}{}{mark}\n", node.name);
            }
        }
        text
    }

    pub fn dot(&self) -> String {
        let quoted = |name: &str| format!("\"{}\"", name.replace('\\', r"\\").replace('"', "\\\""));
        let mut text = "digraph imports {\n    rankdir=LR;\n    node [shape=box];\n".to_owned();
        for node in &self.nodes {
            text += &format!("    {}{};\n", quoted(&node.name), if node.cycle.is_some() { " [color=red]" } else { "" });
            // In angle brackets, since `shape.h` could also be a module's name.
            for header in node.headers.iter().map(|header| quoted(&format!("<{header}>"))) {
                text += &format!("    {header} [shape=note];\n    {} -> {header};\n", quoted(&node.name));
            }
        }
        for (from, to) in self.edges() {
            let style = if self.is_in_cycle(from, to) { " [color=red, label=\"cycle\"]" } else { "" };
            text += &format!("    {} -> {}{style};\n", quoted(&self.nodes[from].name), quoted(&self.nodes[to].name));
        }
        text + "}\n"
    }

    pub fn json(&self) -> serde_json::Value {
        let names = |indices: &[usize]| Vec::from_iter(indices.iter().map(|&index| &self.nodes[index].name));
        let mut cycles = BTreeMap::<_, Vec<_>>::new();
        for node in &self.nodes {
            node.cycle.into_iter().for_each(|cycle| cycles.entry(cycle).or_default().push(&node.name));
        }
        let module = |it: &Vertex| json!({"name": it.name, "path": it.path, "imports": names(&it.imports), "headers": it.headers});
        json!({
            "entries": names(&self.entries),
            "modules": Vec::from_iter(self.nodes.iter().map(module)),
            "cycles": Vec::from_iter(cycles.into_values()),
        })
    }
}
