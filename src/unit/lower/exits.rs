//! Leaving blocks, and the deferred statements that run on the way.
//!
//! A deferred statement has one copy for the end of its block, and one for each place that jumps lead to past it.
//! All the jumps to one place share a chain of those copies, so their cost is a sum and not a product.

use smallvec::SmallVec;

use super::state::{Deferred, Exit, FunctionLowering, SharedReturn};
use crate::elaborate::program::Stmt;
use crate::unit::{BlockId, Instruction, Layout, Scalar, ValueId};

impl<'a> FunctionLowering<'_, 'a> {
    pub fn defer(&mut self, statements: &'a [Stmt]) {
        self.deferred.push(Deferred { statements, copies: SmallVec::new() });
    }

    pub fn exit(&self, target: BlockId) -> Exit {
        Exit { target, deferred: self.deferred.len() }
    }

    pub fn leave(&mut self, exit: Exit) {
        if !self.code.is_open {
            return;
        }
        let next = match self.deferred[exit.deferred..].last_mut() {
            None => exit.target,
            Some(Deferred { copies, .. }) => match copies.iter().find(|(taken, _)| taken.target == exit.target) {
                Some(&(_, copy)) => copy,
                None => {
                    let copy = self.code.block();
                    copies.push((exit, copy));
                    copy
                }
            },
        };
        self.code.end(Instruction::Jump(next));
    }

    /// At the end of a block, before which `keep` were pending.
    pub fn run_deferred(&mut self, keep: usize) {
        let mut pending: Vec<_> = self.deferred[keep..].iter().map(|deferred| deferred.statements).collect();
        while let Some(statements) = pending.pop() {
            self.block(statements);
        }
        if self.deferred[keep..].iter().all(|deferred| deferred.copies.is_empty()) {
            return self.deferred.truncate(keep);
        }
        let end = self.code.block();
        self.code.end(Instruction::Jump(end));
        while self.deferred.len() > keep
            && let Some(Deferred { statements, copies }) = self.deferred.pop()
        {
            for (exit, copy) in copies {
                self.code.start(copy);
                self.block(statements);
                self.leave(exit);
            }
        }
        self.code.start(end);
    }

    pub fn return_values(&mut self, values: &[ValueId]) {
        if self.deferred.is_empty() {
            return self.code.end(Instruction::Return([values.first().copied(), values.get(1).copied()]));
        }
        let shared = self.shared_return.get_or_insert_with(|| {
            let keep = |&scalar: &Scalar| {
                (scalar, self.code.temporary(Layout { size: scalar.size().into(), align: scalar.size() }))
            };
            SharedReturn { results: self.result_scalars.iter().map(keep).collect(), target: self.code.block() }
        });
        for (&(_, address), &value) in shared.results.iter().zip(values) {
            self.code.emit(Instruction::Store(address, value));
        }
        let target = shared.target;
        self.leave(Exit { target, deferred: 0 });
    }

    /// After the rest of the function.
    pub fn finish_returns(&mut self) {
        if let Some(shared) = self.shared_return.take().filter(|shared| self.code.start(shared.target)) {
            let load = |&(scalar, address)| self.code.emit(Instruction::Load(scalar, address));
            let values: Vec<_> = shared.results.iter().map(load).collect();
            self.return_values(&values);
        }
    }
}
