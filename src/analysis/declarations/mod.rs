//! Declarations, of this module or any other, each worked out when first asked for.

mod constant;
mod default;
mod foreign;
mod function;
mod general;
mod generic;
mod lookup;
mod method;
mod module;
mod offer;
mod record;
mod resolve;
mod template;
mod traits;
mod unknown;

pub(super) use self::generic::Inference;
pub(super) use self::lookup::{Path, Resolution};
pub(super) use self::resolve::Head;
