//! Finds the arm of a `switch`. Very many labels on few arms are a table, since optimisers are slow over each jump.

use super::state::FunctionLowering;
use crate::unit::{BlockId, Comparison, Conversion, Instruction, Scalar, Switch, Table, ValueId};

/// Beyond the first of each arm.
const MAX_EXTRA_LABELS: usize = 512;

/// A row holds a label and the number of its arm, as two `I64`s.
const ROW_SIZE: i64 = 16;

impl FunctionLowering<'_, '_> {
    /// Each label is zero-extended, and comes with an index into `arms`.
    pub fn dispatch(
        &mut self,
        (mut subject, scalar): (ValueId, Scalar),
        mut labels: Vec<(u64, usize)>,
        arms: &[BlockId],
        default: BlockId,
    ) {
        labels.sort_unstable();
        let mut cases: Vec<_> = labels.iter().map(|&(label, arm)| (label, arms[arm])).collect();
        if labels.len() > arms.len() + MAX_EXTRA_LABELS {
            let wide = self.resize(subject, scalar, Scalar::I64, false);
            subject = self.search(wide, &labels, default);
            cases = (0..).zip(arms.iter().copied()).collect();
        }
        self.code.end(Instruction::Switch(Box::new(Switch { subject, cases, default })));
    }

    /// A binary search without a loop, which gives the number of the arm or else leaves for `default`.
    fn search(&mut self, subject: ValueId, labels: &[(u64, usize)], default: BlockId) -> ValueId {
        let bytes = labels.iter().flat_map(|&(label, arm)| [label, arm as u64]).flat_map(u64::to_le_bytes).collect();
        let table = self.data(Table { bytes, align: 8, addresses: Vec::new() });
        let (code, mut left) = (&mut self.code, labels.len() as i64);
        let mut row = code.pointer_to(table);
        while left > 1 {
            let half = left / 2;
            let middle = code.displace(row.into(), half * ROW_SIZE);
            let label = code.emit(Instruction::Load(Scalar::I64, middle));
            let is_later = code.emit(Instruction::Compare(Comparison::AboveOrEqual, subject, label));
            let index = code.emit(Instruction::Convert(Conversion::ZeroExtend, is_later, Scalar::I64));
            row = code.emit(Instruction::Offset { base: row, index, stride: half * ROW_SIZE });
            left -= half;
        }
        let (label, found) = (code.emit(Instruction::Load(Scalar::I64, row.into())), code.block());
        let condition = code.emit(Instruction::Compare(Comparison::Equal, subject, label));
        code.end(Instruction::Branch { condition, then: found, otherwise: default });
        code.start(found);
        let arm = code.displace(row.into(), 8);
        code.emit(Instruction::Load(Scalar::I64, arm))
    }
}
