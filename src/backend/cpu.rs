//! The processor that code is generated for.

use anyhow::{Result, bail};
use inkwell::targets::TargetMachine;
use serde::{Deserialize, Serialize};

use crate::target::{Architecture, Target};

/// Never the word `native`, which means different things to two machines that share a cache.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cpu {
    pub(super) name: String,
    /// In LLVM's form, `+avx2,-sse4a`, on top of what the name implies.
    pub(super) features: String,
}

/// The 64-bit processors, under the oldest supported LLVM that knows them. LLVM's C interface cannot be asked
/// about a name, and LLVM ends the process when it is given any other.
const X86_64_NAMES: [(u32, &str); 3] = [
    (
        19,
        "x86-64 x86-64-v2 x86-64-v3 x86-64-v4 nocona core2 penryn bonnell atom silvermont slm goldmont goldmont-plus \
         tremont nehalem corei7 westmere sandybridge corei7-avx ivybridge core-avx-i haswell core-avx2 broadwell \
         skylake skylake-avx512 skx cascadelake cooperlake cannonlake icelake-client rocketlake icelake-server \
         tigerlake sapphirerapids alderlake raptorlake meteorlake arrowlake arrowlake-s lunarlake gracemont \
         pantherlake sierraforest grandridge graniterapids graniterapids-d emeraldrapids clearwaterforest knl knm \
         k8 athlon64 athlon-fx opteron k8-sse3 athlon64-sse3 opteron-sse3 amdfam10 barcelona btver1 btver2 \
         bdver1 bdver2 bdver3 bdver4 znver1 znver2 znver3 znver4",
    ),
    (20, "diamondrapids znver5"),
    (22, "novalake wildcatlake"),
];

impl Cpu {
    /// Any processor of the target's architecture.
    pub fn generic(target: Target) -> Self {
        match target.architecture() {
            Architecture::X86_64 => Self::named("x86-64"),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Takes `generic`, `native` or one of LLVM's names.
    pub fn resolve(name: &str, target: Target) -> Result<Self> {
        let (kind, names) = match target.architecture() {
            Architecture::X86_64 => ("64-bit x86", &X86_64_NAMES),
        };
        match name {
            "generic" => Ok(Self::generic(target)),
            "native" => {
                super::initialize_llvm();
                Ok(Self {
                    name: TargetMachine::get_host_cpu_name().to_string(),
                    features: TargetMachine::get_host_cpu_features().to_string(),
                })
            }
            _ if known_names(names).any(|known| known == name) => Ok(Self::named(name)),
            _ => bail!(
                "`{name}` is not a {kind} processor that LLVM knows; the choices are generic, native, {}",
                known_names(names).collect::<Vec<_>>().join(", ")
            ),
        }
    }

    fn named(name: &str) -> Self {
        Self { name: name.to_owned(), features: String::new() }
    }
}

fn known_names(names: &[(u32, &'static str)]) -> impl Iterator<Item = &'static str> {
    let (major, _, _) = inkwell::support::get_llvm_version();
    names.iter().filter(move |(since, _)| *since <= major).flat_map(|(_, names)| names.split(' '))
}
