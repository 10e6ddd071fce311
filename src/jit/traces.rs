//! Tells the program's run-time where the tables of its traces are, which in an executable a linker gathers.

use anyhow::Result;

use super::Jit;
use crate::unit::run_time::{SET_TRACES, Starter, WATCH};

impl Jit {
    /// Of the objects that are linked by now.
    pub(super) fn announce_traces(&mut self) -> Result<()> {
        let set_traces = self.address(SET_TRACES)?;
        for object in self.objects.iter_mut().filter(|object| object.tracker.is_some()) {
            if let Some(name) = object.traces_name.take() {
                object.traces = Some(self.orc.lookup(&name)?);
            }
        }
        // Leaked, since another thread may be reading the last list.
        let list = Vec::from_iter(self.objects.iter().filter_map(|object| object.traces).chain([0])).leak();
        // SAFETY: this is the run-time's function, which takes a list of addresses that ends in null.
        unsafe { std::mem::transmute::<usize, extern "C" fn(*const usize)>(set_traces)(list.as_ptr()) };
        Ok(())
    }

    /// Does for an item of the REPL what `main` does for a program. Faults go on to the handlers that are there.
    pub fn prepare_for_item(&mut self) -> Result<()> {
        self.announce_traces()?;
        if !std::mem::replace(&mut self.is_watching, true) {
            let watch = self.address(WATCH)?;
            // SAFETY: this is the run-time's function, which takes an `int32`.
            unsafe { std::mem::transmute::<usize, extern "C" fn(i32)>(watch)(Starter::Repl as i32) };
        }
        Ok(())
    }
}
