//! A body's statements, as blocks and jumps.

use oxc_index::index_vec;

use super::ranges::Ranges;
use super::state::{FunctionLowering, Lowering};
use crate::elaborate::program::{Arm, FunctionId, Loop, NodeId, Stmt, StmtKind};
use crate::syntax::with_stack;
use crate::types::TypeId;
use crate::unit::builder::FunctionBuilder;
use crate::unit::{BlockId, Function, Instruction, SymbolId};

impl<'a> Lowering<'a> {
    pub(super) fn function(&mut self, id: FunctionId, symbol: SymbolId) {
        let function = &self.program.functions[id];
        let Some(body) = &self.program.bodies[id] else { return };
        let convention = self.abi.convention(&function.signature, &[]);
        let sites = self.begin_sites(function, &body.home);
        let mut lowering = FunctionLowering {
            scopes: self.describe_function(function, &body.home, &sites),
            sites,
            ranges: Ranges::new(&self.program.types, body),
            unit: self,
            body,
            code: FunctionBuilder::new(body.nodes.len() + 16),
            locals: index_vec![None; body.locals.len()],
            result: convention.result.clone(),
            result_scalars: convention.signature.results.iter().map(|&(scalar, _)| scalar).collect(),
            result_address: None,
            current: None,
            operand: None,
            deferred: Vec::new(),
            shared_return: None,
            breaks: Vec::new(),
            continues: Vec::new(),
        };
        let parameter_names = lowering.receive_parameters(&convention);
        lowering.block(&body.statements);
        if function.signature.result != TypeId::NONE {
            // Analysis has seen that no path ends here.
            lowering.code.end(Instruction::Unreachable);
        }
        lowering.code.end(Instruction::Return([None; 2]));
        lowering.finish_returns();
        let function = lowering.code.finish(symbol, parameter_names, lowering.scopes.map(|scopes| scopes.debug));
        let site = Some(lowering.sites.header);
        self.builder.unit.functions.push(Function { site, ..function });
    }
}

impl<'a> FunctionLowering<'_, 'a> {
    pub fn block(&mut self, statements: &'a [Stmt]) {
        let (pending, scope) = (self.deferred.len(), self.enter_scope(statements));
        for statement in statements {
            if self.code.is_open {
                with_stack(|| self.statement(statement));
            }
        }
        self.run_deferred(pending);
        self.leave_scope(scope);
    }

    fn statement(&mut self, statement: &'a Stmt) {
        if !matches!(statement.kind, StmtKind::Block(_) | StmtKind::Defer(_) | StmtKind::If { .. } | StmtKind::Loop(_))
        {
            self.position(statement.span.start);
        }
        match &statement.kind {
            StmtKind::Evaluate(node) | StmtKind::Prepare(node) => self.evaluate(*node),
            StmtKind::Declare(local, value) => {
                let address = self.local(*local);
                self.describe_variable(*local, None);
                match value {
                    Some(value) => self.initialise(address, *value),
                    None => self.zero(address, self.body.locals[*local].ty),
                }
            }
            StmtKind::Zero(target) => {
                let address = self.address(*target);
                self.zero(address, self.ty(*target));
            }
            StmtKind::Block(block) => self.block(block),
            StmtKind::If { arms, otherwise } => self.if_statement(arms, otherwise),
            StmtKind::Loop(it) => self.repeat(it),
            StmtKind::Switch { subject, cases, default, is_full } => {
                self.switch(statement.span.start, *subject, cases, (!is_full).then_some(default))
            }
            StmtKind::Break => self.leave(self.breaks[self.breaks.len() - 1]),
            StmtKind::Continue => self.leave(self.continues[self.continues.len() - 1]),
            StmtKind::Return(value) => self.return_statement(*value),
            StmtKind::Defer(block) => self.defer(block),
        }
    }

    fn if_statement(&mut self, arms: &'a [Arm], otherwise: &'a [Stmt]) {
        if arms.is_empty() {
            return self.block(otherwise);
        }
        let end = self.code.block();
        for (index, arm) in arms.iter().enumerate() {
            let is_last = index + 1 == arms.len() && otherwise.is_empty();
            let (then, next) = (self.code.block(), if is_last { end } else { self.code.block() });
            self.position(arm.span.start);
            self.branch(arm.condition, then, next);
            self.arm(then, &arm.body, end);
            if !is_last {
                self.code.start(next);
            }
        }
        self.block(otherwise);
        self.code.start(end);
    }

    fn arm(&mut self, block: BlockId, statements: &'a [Stmt], end: BlockId) {
        if self.code.start(block) {
            self.block(statements);
            self.code.end(Instruction::Jump(end));
        }
    }

    fn repeat(&mut self, it: &'a Loop) {
        let [test, body, end] = [(); 3].map(|_| self.code.block());
        let step = it.step.map(|node| (node, self.code.block()));
        let run_test = |this: &mut Self| {
            if this.code.start(test) {
                this.position(it.test_span.start);
                this.branch(it.test, body, end);
            }
        };
        if it.tests_first {
            run_test(self);
        }
        let next = step.map_or(test, |(_, block)| block);
        self.breaks.push(self.exit(end));
        self.continues.push(self.exit(next));
        self.ranges.loops.push(it);
        self.arm(body, &it.body, next);
        self.ranges.loops.pop();
        self.breaks.pop();
        self.continues.pop();
        if let Some((node, _)) = step.filter(|&(_, block)| self.code.start(block)) {
            self.position(it.test_span.start);
            self.evaluate(node);
            self.code.end(Instruction::Jump(test));
        }
        if !it.tests_first {
            run_test(self);
        }
        self.code.start(end);
    }

    /// Without `otherwise`, the arms list every member of an enum.
    fn switch(&mut self, header: u32, node: NodeId, arms: &'a [(Vec<u64>, Vec<Stmt>)], otherwise: Option<&'a [Stmt]>) {
        let scalar = self.scalar(node);
        let mask = u64::MAX >> (64 - 8 * scalar.size());
        let (subject, default, end) = (self.value(node), self.code.block(), self.code.block());
        let blocks: Vec<_> = arms.iter().map(|_| self.code.block()).collect();
        let labels =
            arms.iter().enumerate().flat_map(|(arm, (values, _))| values.iter().map(move |it| (it & mask, arm)));
        self.dispatch((subject, scalar), labels.collect(), &blocks, default);
        self.breaks.push(self.exit(end));
        arms.iter().zip(blocks).for_each(|((_, statements), block)| self.arm(block, statements, end));
        if let Some(otherwise) = otherwise {
            self.arm(default, otherwise, end);
        } else if self.code.start(default) {
            self.stop_at_stray_value(header, (node, subject));
        }
        self.breaks.pop();
        self.code.start(end);
    }
}
