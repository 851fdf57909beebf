//! Signals, file modes and folders on Unix.

use std::fs::{DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, io, mem, ptr};

use libc::{SA_RESTART, SIG_IGN, SIGHUP, SIGINT, SIGTERM, c_int, sigaction};
use tempfile::NamedTempFile;
use trustbench_measure::interrupt;

use crate::PROGRAM;
use crate::terminal::path_word;

/// While this lives, Ctrl-C, SIGTERM and SIGHUP ask the suites to stop instead of ending the process.
pub struct CaughtSignals(Vec<(c_int, sigaction)>);

impl CaughtSignals {
    pub fn install() -> Self {
        extern "C" fn on_signal(_: c_int) {
            interrupt::request();
        }

        let catch = |signal| {
            // SAFETY: zeroes are a valid `sigaction`, the pointers are to live locals, and the
            // handler only stores to an atomic.
            unsafe {
                let (mut action, mut previous): (sigaction, sigaction) = mem::zeroed();
                action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
                // A TPM command in flight must finish, or its answer would go to the next one.
                action.sa_flags = SA_RESTART;
                sigaction(signal, ptr::null(), &mut previous);
                let is_under_nohup = signal == SIGHUP && previous.sa_sigaction == SIG_IGN;
                if !is_under_nohup {
                    sigaction(signal, &action, ptr::null_mut());
                }
                (signal, previous)
            }
        };
        Self([SIGINT, SIGTERM, SIGHUP].map(catch).into())
    }
}

impl Drop for CaughtSignals {
    fn drop(&mut self) {
        for (signal, previous) in &self.0 {
            // SAFETY: `previous` is what the kernel gave for this signal.
            unsafe { sigaction(*signal, previous, ptr::null_mut()) };
        }
    }
}

/// Root has one state however it got there: `sudo` may keep the user's `HOME`, and a service has none.
pub fn default_state_dir() -> Option<PathBuf> {
    // SAFETY: `geteuid` has no preconditions.
    let base = if unsafe { libc::geteuid() } == 0 {
        PathBuf::from("/var/lib")
    } else {
        let chosen =
            env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
        chosen.or_else(|| Some(env::home_dir()?.join(".local/state")))?
    };
    Some(base.join(PROGRAM))
}

/// A folder that exists already keeps its mode.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A new file that only this user can open, whatever its folder allows.
pub fn private_file(dir: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(dir)
}

pub fn is_private(file: &Path) -> io::Result<bool> {
    Ok(file.metadata()?.permissions().mode() & 0o077 == 0)
}

/// What the user can run so that [`is_private`] holds.
pub fn command_to_make_private(file: &Path) -> String {
    format!("chmod 600 {}", path_word(file))
}

/// Makes temporary files that are as readable as any other new file.
pub fn ordinary_files() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(0o666));
    builder
}

/// Makes a rename in this folder survive a power cut, on file systems that offer that.
pub fn sync_dir(path: &Path) {
    let _ = File::open(path).and_then(|dir| dir.sync_all());
}

/// Keeps a static glibc from loading this host's name-service plug-ins, which were built for
/// another glibc and can crash it. Call before any thread starts.
pub fn use_built_in_resolver() {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(db: *const libc::c_char, line: *const libc::c_char) -> c_int;
        }
        // SAFETY: both arguments are C strings that live for ever.
        unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
    }
}
