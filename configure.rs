//! Names this build of pyxc for cache keys, and links it so that it starts quickly.

use std::env;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::{DirEntry, WalkDir};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// What decides pyxc's behaviour. `Cargo.toml` is left out because `cargo package` rewrites it.
const SOURCES: [&str; 3] = ["Cargo.lock", "configure.rs", "src"];

/// Libraries that each cost a process up to a millisecond to load, and the archives that stand in for them.
const ARCHIVES: [(&str, &str); 5] = [
    ("libstdc++.a", "libstdc++.a"),
    ("libgcc_s.a", "libgcc_eh.a"),
    ("libffi.a", "libffi.a"),
    ("libz.a", "libz.a"),
    ("libzstd.a", "libzstd.a"),
];

/// Moves LLVM's static constructors out of the list that runs before `main`, to between two symbols.
const CONSTRUCTORS_SCRIPT: &str = "\
SECTIONS {
  .llvm_constructors : {
    llvm_constructors_start = .;
    KEEP(*libllvm_sys-*.rlib:*(.init_array))
    llvm_constructors_end = .;
  }
} INSERT AFTER .fini_array;
";

fn main() -> Result<()> {
    println!("cargo:rustc-env=PYXC_BUILD={}", build_hash()?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    prefer_archives(&out.join("archives"))?;
    defer_llvm_constructors(&out.join("constructors.ld"))?;
    // LLVM's tables hold many pointers, which a position-independent program would relocate at every start.
    println!("cargo:rustc-link-arg=-no-pie");
    // libclang, loaded later, brings its own LLVM and C++ library, and must not bind to ours.
    println!("cargo:rustc-link-arg=-Wl,--exclude-libs,ALL");
    // See `src/jit/unwinder.rs`.
    println!("cargo:rustc-link-arg-bins=-Wl,--wrap=__register_frame,--wrap=__deregister_frame");
    // See `src/backend/llvm/allocator.rs`. A shared C++ library would go on using its own.
    if out.join("archives/libstdc++.a").exists() {
        for operator in ["_Znwm", "_ZnwmSt11align_val_t", "_ZdlPv", "_ZdlPvSt11align_val_t"] {
            println!("cargo:rustc-link-arg-bins=-Wl,--wrap={operator}");
        }
    }
    Ok(())
}

fn build_hash() -> Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    let mut add = |bytes: &[u8]| {
        hasher.update(blake3::hash(bytes).as_bytes());
    };
    for root in SOURCES {
        println!("cargo:rerun-if-changed={root}");
        for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(|entry| !is_litter(entry)) {
            let path = entry?.into_path();
            if path.is_file() {
                add(path.as_os_str().as_encoded_bytes());
                add(&fs::read(&path)?);
            }
        }
    }
    let features = env::var("CARGO_CFG_FEATURE")?;
    // Naming the default features one by one gives the same program.
    features.split(',').filter(|feature| *feature != "default").for_each(|feature| add(feature.as_bytes()));
    Ok(hasher.finalize())
}

/// An editor's swap or backup file.
fn is_litter(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    name.starts_with(['.', '#']) || name.ends_with('~')
}

/// The linker takes a library from the first folder that has it in either form, so a folder of archives wins.
fn prefer_archives(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir(folder)?;
    for (name, archive) in ARCHIVES {
        let answer = Command::new("cc").arg(format!("-print-file-name={archive}")).output()?;
        let path = PathBuf::from(String::from_utf8(answer.stdout)?.trim_end());
        // `cc` repeats the bare name of an archive that is not installed.
        if path.is_absolute() {
            std::os::unix::fs::symlink(path, folder.join(name))?;
        }
    }
    println!("cargo:rustc-link-search=native={}", folder.display());
    Ok(())
}

/// LLVM registers thousands of options before `main`, which would be most of the time of a build with nothing to do.
/// The back end runs the constructors when it first needs LLVM.
fn defer_llvm_constructors(script: &Path) -> Result<()> {
    println!("cargo:rustc-check-cfg=cfg(deferred_llvm_constructors)");
    // Rust's default linkers understand the script, but one that the user chose may not.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS")?;
    if env::var_os("RUSTC_LINKER").is_none() && !flags.contains("link") {
        fs::write(script, CONSTRUCTORS_SCRIPT)?;
        println!("cargo:rustc-link-arg-bins=-T{}", script.display());
        println!("cargo:rustc-cfg=deferred_llvm_constructors");
    }
    Ok(())
}
