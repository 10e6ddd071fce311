//! Puts the link settings of the packages, of pkg-config and of the environment in one order.

use anyhow::Result;
use oxc_index::{IndexVec, index_vec};

use crate::c_compiler::Settings;
use crate::cache::Inputs;
use crate::engine::plan::{Plan, ProductKind};
use crate::link::{Argument, LinkJob};
use crate::project::{Package, PackageId};
use crate::toolchain;

#[derive(Default)]
pub struct UserFlags {
    /// From `LDFLAGS`.
    pub arguments: Vec<Argument>,
    /// Whether any flag, of any origin, asks for archives.
    pub is_static: bool,
}

impl UserFlags {
    pub fn read(plan: &Plan, inputs: &mut Inputs) -> Result<Self> {
        // The JIT links nothing.
        if plan.folder.is_none() && plan.products.iter().all(|product| product.kind == ProductKind::Script) {
            return Ok(Self::default());
        }
        let mut arguments = Argument::parse(toolchain::link_flags(inputs)?);
        if !arguments.is_empty() {
            let current = std::env::current_dir()?;
            Argument::anchor(&mut arguments, &current);
        }
        let is_static = plan.packages.iter().any(|package| !package.link.pkg_config.is_empty()) && {
            let others = plan
                .packages
                .iter()
                .flat_map(flags)
                .chain(Argument::parse(toolchain::compiler_words(plan.target, inputs)));
            others.chain(arguments.clone()).any(|argument| argument.asks_for_archives())
        };
        Ok(Self { arguments, is_static })
    }
}

fn flags(package: &Package) -> Vec<Argument> {
    Argument::parse(package.link.flags.iter().map(|flag| &flag.value))
}

/// The folders of `search` and pkg-config come first, as their headers do. Then each package gives its flags, its
/// libraries and pkg-config's words, before the packages that it depends on, as archives require. `LDFLAGS` follow
/// the root's flags, and so override them.
pub fn job(plan: &Plan, used: &[(PackageId, Settings)], mut from_environment: Vec<Argument>) -> LinkJob {
    let mut job = LinkJob { base: plan.root().folder.clone(), ..LinkJob::default() };
    job.scope = plan.remote.as_ref().map(|remote| remote.scope());
    let mut lines = Vec::new();
    for (id, settings) in used {
        let package = &plan.packages[*id];
        let mut line = flags(package);
        if *id == PackageId::ROOT {
            line.append(&mut from_environment);
            line.extend(plan.libraries.iter().cloned().map(Argument::Library));
        } else {
            Argument::anchor(&mut line, &package.folder);
        }
        line.extend(package.link.libraries.iter().map(|library| Argument::Library(library.value.clone())));
        job.arguments.extend(package.link.search.iter().map(|folder| Argument::Folder(folder.into())));
        for words in &settings.link_words {
            let mut arguments = Argument::parse(&words.value);
            Argument::anchor(&mut arguments, &std::env::current_dir().unwrap_or_default());
            job.arguments.extend(arguments.extract_if(.., |argument| matches!(argument, Argument::Folder(_))));
            line.append(&mut arguments);
        }
        job.force_driver |= package.link.force_driver;
        lines.push((*id, line));
    }
    lines.retain(|(_, line)| !line.is_empty());
    if lines.len() > 1 {
        let depths = depths(&plan.packages);
        lines.sort_by_key(|(id, _)| depths[*id]);
    }
    job.arguments.extend(lines.into_iter().flat_map(|(_, line)| line));
    job
}

/// The longest way from the root to each package.
fn depths(packages: &IndexVec<PackageId, Package>) -> IndexVec<PackageId, usize> {
    let mut depths = index_vec![0; packages.len()];
    let mut waiting = std::collections::VecDeque::from([PackageId::ROOT]);
    while let Some(id) = waiting.pop_front() {
        let depth = depths[id] + 1;
        for &dependency in packages[id].dependencies.values() {
            // No way without a cycle is as long as the list.
            if depths[dependency] < depth && depth < packages.len() && dependency != PackageId::ROOT {
                depths[dependency] = depth;
                waiting.push_back(dependency);
            }
        }
    }
    depths
}
