//! Brings an object together with its lines, which no object's key holds.

use std::borrow::Cow;

use anyhow::{Context, Result};

use super::records::ModuleJob;
use super::stage::Stage;
use super::translate::{Instancing, Translated};
use crate::analysis::Aliases;
use crate::backend;
use crate::cache::{Key, PYXC_BUILD};
use crate::diagnostic::display_path;
use crate::modules::{Detail, ModuleId, library};
use crate::sites::{self, Destination};
use crate::unit::sites::{Lines, SiteFile, SiteTable, Surroundings};
use crate::unit::{Linking, run_time};

impl Stage<'_> {
    /// A project's paths start at its manifest, so that its folder does not matter. Others are as in a diagnostic.
    fn path_of(&self, module: ModuleId) -> Cow<'_, str> {
        let module = &self.names.graph[module];
        match self.pipeline.plan.folder {
            Some(_) => module.identity.path.as_str().into(),
            None => display_path(module.file.path()).into(),
        }
    }

    fn surroundings<'s>(&'s self, own: ModuleId, table: &'s SiteTable) -> Result<Surroundings<'s>> {
        const LOST: &str = "a declaration that was borrowed is gone";
        let path = |file: &'s SiteFile| match file {
            SiteFile::Own => Some(self.path_of(own)),
            SiteFile::Borrowed(tag) => Some(self.path_of(self.names.module_tagged(*tag)?)),
            SiteFile::Library(path) => Some(path.as_str().into()),
        };
        let line = |&(tag, anchor)| self.names.graph[self.names.module_tagged(tag)?].summary().line_of(anchor);
        Ok(Surroundings {
            paths: table.files.iter().map(path).collect::<Option<_>>().context(LOST)?,
            anchor_lines: table.anchors.iter().map(line).collect::<Option<_>>().context(LOST)?,
        })
    }

    pub fn lines<'s>(&'s self, module: ModuleId, table: &'s SiteTable) -> Result<Lines<'s>> {
        table.read(self.surroundings(module, table)?)
    }

    /// Stands for an object once it is placed.
    pub fn placed_key(&self, object: Key, module: ModuleId, table: &SiteTable) -> Result<Key> {
        Ok(Key::of(&(object, table.digest, self.surroundings(module, table)?)))
    }

    pub fn place(&self, object: &[u8], key: Key, module: ModuleId, table: &SiteTable) -> Result<Vec<u8>> {
        let name = self.pipeline.plan.is_for_jit.then(|| format!("{}{key}", crate::jit::TRACES_PREFIX));
        let destination = name.as_deref().map_or(Destination::Linker, Destination::Jit);
        let placed = sites::place(object, &self.lines(module, table)?, destination);
        placed.with_context(|| format!("cannot write the lines of `{}`", self.names.graph[module].identity.label()))
    }

    /// Makes sure that the run-time's object is at hand. Its source is part of pyxc, so its key needs no Unit.
    pub fn run_time(&self, options: &backend::CodegenOptions) -> Option<Key> {
        let (pipeline, plan) = (self.pipeline, self.pipeline.plan);
        // It runs once, so it is not worth optimising, or starting LLVM for.
        let options = super::plan::unoptimised(options);
        let key =
            Key::of(&(PYXC_BUILD, backend::llvm_version(), "run-time", &options, plan.is_for_jit, plan.detail.debug));
        let object = match self.objects.get(key) {
            Some(object) => object,
            None => {
                let aliases = Aliases { only: Some(run_time::EXPORTS.map(Into::into).into()), ..Aliases::default() };
                let job = ModuleJob { module: library::STOPS, aliases: Some(aliases), linking: Linking::Program };
                let Translated { record, mut units, .. } =
                    self.lower_with(&job, Detail::default(), false, Instancing::Copies)?;
                run_time::seal(&mut units[0], plan.is_for_jit);
                let object = pipeline.accept(backend::compile(&units[0], &options))?;
                let object = pipeline.accept(self.place(&object, key, job.module, &record.sites[0]))?;
                let object = if plan.detail.debug { pipeline.accept(backend::add_printers(&object))? } else { object };
                pipeline.store.put(key, &object);
                object
            }
        };
        self.objects.keep(key, object);
        Some(key)
    }
}
