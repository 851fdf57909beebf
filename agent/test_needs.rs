//! A build script that looks for what some tests need. `cargo test` can skip a test only when it
//! is compiled, so each such test has `#[cfg_attr(not(has_...), ignore = "needs ...")]`.

use std::path::{Path, PathBuf};
use std::{env, fs};

const CAP_SYS_ADMIN: u64 = 1 << 21;

pub fn main() {
    println!("cargo::rerun-if-env-changed=TRUSTBENCH_TEST_DATA");
    let data = test_data();
    println!("cargo::rustc-env=TEST_DATA={}", data.display());
    let data = data.join("dcap");
    if data.is_dir() {
        // Cargo would build again every time if it watched a path that is missing.
        println!("cargo::rerun-if-changed={}", data.display());
    }
    for (name, is_met) in [
        ("has_test_data", data.is_dir()),
        ("has_fuse", may_mount_fuse()),
        ("has_latex", is_installed("pdflatex")),
    ] {
        println!("cargo::rustc-check-cfg=cfg({name})");
        if is_met {
            println!("cargo::rustc-cfg={name}");
        }
    }
}

/// A relative path starts at the repository, as it does for the service's tests.
fn test_data() -> PathBuf {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let repository = package.ancestors().find(|dir| dir.join("agent/Cargo.lock").exists());
    let named = env::var_os("TRUSTBENCH_TEST_DATA").unwrap_or("../shared/data".into());
    repository.unwrap_or(package).join(named)
}

/// Mounting takes a capability: this process's own, or one that a set-user-ID helper can gain.
fn may_mount_fuse() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let holds = |set: &str| {
        let mask = status.lines().find_map(|line| line.strip_prefix(set));
        mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
            .is_some_and(|mask| mask & CAP_SYS_ADMIN != 0)
    };
    (holds("CapEff:") || holds("CapBnd:") && is_installed("fusermount3"))
        && fs::File::options().read(true).write(true).open("/dev/fuse").is_ok()
}

fn is_installed(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|dir| dir.join(program).is_file())
}
