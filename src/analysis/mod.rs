//! Applies every rule of the language to one module, and keeps what it finds beside the syntax.
//!
//! Invariant: a declaration is known without its body. Names, signatures, layouts and bodies are each worked
//! out when first asked for, so import cycles need no special case and no module waits for another.
//!
//! Each analysis has tables of its own and learns of other modules only through an [`Inquiry`]. So it takes no
//! lock, its ids do not depend on other threads, and the questions that it asked are all that it depends on.

mod analyser;
mod body;
mod c_format;
mod declarations;
mod declared;
mod facts;
mod flow;
mod format_spec;
mod frame;
mod index;
mod known;
mod lint;
mod memos;
mod options;
mod report;

use self::analyser::Analyser;
pub use self::analyser::Analysis;
pub use self::declared::{Constant, Declared, Function, FunctionId, Global, GlobalId, Offer, Origin, Sharing, Value};
pub use self::facts::{
    BoundArgument, Call, Callee, Construction, DefaultValue, Fact, Facts, Home, Local, LocalId, Meaning, TopLevel,
};
pub use self::facts::{Formatting, PrintOption, Specification};
pub use self::format_spec::FormatSpec;
pub use self::known::{Intrinsic, Known};
pub use self::options::{Aliases, AnalysisOptions};
use crate::modules::{Detail, Inquiry};
use crate::syntax::DeferredBodies;

/// `deferred` are the module's bodies that its tree lacks.
pub fn analyse<'g>(
    inquiry: Inquiry<'g>,
    deferred: &'g DeferredBodies,
    options: AnalysisOptions<'g>,
) -> (Analysis<'g>, Inquiry<'g>) {
    let (analysis, mut inquiry) = analyse_once(inquiry, deferred, options);
    if analysis.is_clean || !options.detail.inlines && !analysis.is_endless {
        return (analysis, inquiry);
    }
    // Inlining must never fail a module, as a borrowed body could by bringing in a rival C struct. And where an
    // endless family of instances is caught must not depend on which of them other threads have compiled.
    inquiry.start_again();
    let is_compiled = options.is_compiled.map(|_| &(|_: &str| false) as _);
    analyse_once(
        inquiry,
        deferred,
        AnalysisOptions { detail: Detail { inlines: false, ..options.detail }, is_compiled, ..options },
    )
}

fn analyse_once<'g>(
    inquiry: Inquiry<'g>,
    deferred: &'g DeferredBodies,
    options: AnalysisOptions<'g>,
) -> (Analysis<'g>, Inquiry<'g>) {
    let mut analyser = Analyser::new(inquiry, deferred, options);
    let top_level = analyser.module();
    let is_endless = analyser.memos.instantiation_is_endless;
    let Analyser { inquiry, types, declared, bodies, initial_values, index, diagnostics, has_failed, .. } = analyser;
    let is_clean = !has_failed && !inquiry.is_spoilt();
    (Analysis { types, declared, bodies, top_level, initial_values, diagnostics, is_clean, is_endless, index }, inquiry)
}
