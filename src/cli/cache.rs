//! The commands that look after the cache.

use std::io::{self, Write};

use anyhow::Result;
use bytesize::ByteSize;
use clap::Subcommand;

use crate::cache::{Store, Tally};

#[derive(Debug, Subcommand)]
pub enum CacheCommand {
    /// Print the cache's folder, which PYXC_CACHE_DIR sets
    Dir,
    /// Show how much the cache holds, and its limit
    Stats,
    /// Remove the least recently used entries until the cache fits its limit
    Trim {
        /// The size to fit, such as 500MB [default: PYXC_CACHE_SIZE, or else 2GiB]
        #[arg(long)]
        size: Option<ByteSize>,
    },
    /// Check every entry against its checksum, and remove the damaged ones
    Verify,
    /// Remove every entry and git checkout
    Clear,
}

impl CacheCommand {
    pub fn run(self) -> Result<()> {
        let store = Store::open()?;
        if let Some(notice) = store.notice() {
            writeln!(io::stderr(), "note: {notice}")?;
        }
        let folder = store.root().display();
        let report = match self {
            Self::Dir => folder.to_string(),
            Self::Stats => {
                let Tally { entries, bytes } = store.stats();
                let (size, limit) = (ByteSize(bytes), ByteSize(Store::limit()?));
                format!("folder   {folder}\nentries  {entries}\nsize     {size}\nlimit    {limit}")
            }
            Self::Trim { size } => {
                let limit = size.map_or_else(Store::limit, |size| Ok(size.as_u64()))?;
                removal(&store, store.trim(limit)?)
            }
            Self::Verify => {
                let (sound, damaged) = store.verify()?;
                format!("Sound: {}\nDamaged and removed: {}", describe(sound), describe(damaged))
            }
            Self::Clear => removal(&store, store.clear()?),
        };
        Ok(writeln!(io::stdout(), "{report}")?)
    }
}

fn removal(store: &Store, removed: Tally) -> String {
    format!("Removed: {}\nLeft: {}", describe(removed), describe(store.stats()))
}

fn describe(Tally { entries, bytes }: Tally) -> String {
    format!("{entries} {} ({})", if entries == 1 { "entry" } else { "entries" }, ByteSize(bytes))
}
