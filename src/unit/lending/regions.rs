//! How often each function that a body mentions is likely to be called, for one call of the body.

use crate::elaborate::program::{Body, FunctionId, Loop, NodeKind, Stmt, StmtKind};
use crate::syntax::ast::BinaryOp;
use crate::syntax::with_stack;

/// What LLVM too assumes of a loop that it knows nothing about.
pub const ROUNDS_OF_A_LOOP: u32 = 32;

#[derive(Clone, Copy)]
pub struct Region {
    /// The product of the rounds of the loops around it.
    pub rounds: u32,
    /// Whether it is outside all branches.
    pub is_certain: bool,
}

pub struct CallSites {
    pub functions: Vec<(FunctionId, Region)>,
    pub has_loop: bool,
}

impl CallSites {
    pub fn of(body: &Body) -> Self {
        let whole = Region { rounds: 1, is_certain: true };
        let mut map = RegionMap { body, starts: vec![(0, whole)], has_loop: false };
        map.block(&body.statements, whole);
        let region_at = |offset| map.starts[map.starts.partition_point(|&(start, _)| start <= offset) - 1].1;
        let functions = body.nodes.iter().filter_map(|node| match node.kind {
            NodeKind::Function(id) | NodeKind::Construct(id, _) => Some((id, region_at(node.span.start))),
            _ => None,
        });
        Self { functions: functions.collect(), has_loop: map.has_loop }
    }
}

/// A node does not know its statement, but it does know where it stands in the text.
struct RegionMap<'a> {
    body: &'a Body,
    /// In order.
    starts: Vec<(u32, Region)>,
    has_loop: bool,
}

impl RegionMap<'_> {
    fn block(&mut self, statements: &[Stmt], region: Region) {
        let branch = Region { is_certain: false, ..region };
        for statement in statements {
            self.begin(statement, region);
            with_stack(|| match &statement.kind {
                StmtKind::If { arms, otherwise } if arms.is_empty() => self.block(otherwise, region),
                StmtKind::If { arms, otherwise } => {
                    arms.iter().map(|arm| &arm.body).chain([otherwise]).for_each(|block| self.block(block, branch));
                }
                StmtKind::Switch { cases, default, .. } => {
                    cases.iter().map(|(_, block)| block).chain([default]).for_each(|block| self.block(block, branch));
                }
                StmtKind::Block(block) | StmtKind::Defer(block) => self.block(block, region),
                StmtKind::Loop(it) => {
                    let inside = Region { rounds: region.rounds.saturating_mul(self.rounds(it)), ..region };
                    self.has_loop = true;
                    self.begin(statement, inside);
                    self.block(&it.body, inside);
                }
                _ => {}
            });
        }
    }

    fn begin(&mut self, statement: &Stmt, region: Region) {
        let latest = self.starts.last().map_or(0, |&(start, _)| start);
        self.starts.push((statement.span.start.max(latest), region));
    }

    fn rounds(&self, it: &Loop) -> u32 {
        if let (Some(_), NodeKind::Binary(BinaryOp::Less, _, limit)) = (it.step, &self.body.nodes[it.test].kind)
            && let NodeKind::Constant(limit @ 1..) = self.body.nodes[*limit].kind
        {
            return limit.try_into().unwrap_or(u32::MAX);
        }
        ROUNDS_OF_A_LOOP
    }
}
