//! Ctrl-C, access control and folders on Windows.

mod account;
mod acl;
mod machine;
pub mod registry;

use std::ffi::OsStr;
use std::os::windows::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, io, thread};

use trustbench_measure::interrupt;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::core::BOOL;

use crate::PROGRAM;
use account::Account;
pub use acl::{command_to_make_private, create_private_dir, is_private, private_file};
pub use machine::{firmware_uuid, host_name, installation_id, shared_tpm, smbios_table};

/// While this lives, Ctrl-C, Ctrl-Break and closing the console ask the suites to stop instead of
/// ending the process.
pub struct CaughtSignals(());

impl CaughtSignals {
    pub fn install() -> Self {
        // SAFETY: the handler is a function, which lives for ever.
        unsafe { SetConsoleCtrlHandler(Some(on_console_event), 1) };
        Self(())
    }
}

impl Drop for CaughtSignals {
    fn drop(&mut self) {
        // SAFETY: as in `install`.
        unsafe { SetConsoleCtrlHandler(Some(on_console_event), 0) };
    }
}

/// Runs on a thread of its own.
extern "system" fn on_console_event(event: u32) -> BOOL {
    interrupt::request();
    if matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT) {
        return 1;
    }
    // Windows ends the process when this returns, or after five seconds, which is time to save.
    loop {
        thread::park();
    }
}

/// Administrators share one state with the scheduled task, as root does with a service on Unix.
/// A user's is in the local profile, because a roaming one would carry the key to other machines.
pub fn default_state_dir() -> Option<PathBuf> {
    if Account::current().ok()?.is_elevated {
        return shared_state_dir();
    }
    Some(PathBuf::from(env::var_os("LOCALAPPDATA")?).join(PROGRAM))
}

fn shared_state_dir() -> Option<PathBuf> {
    Some(PathBuf::from(env::var_os("ProgramData")?).join(PROGRAM))
}

/// Makes temporary files that are as readable as any other new file.
pub fn ordinary_files() -> tempfile::Builder<'static, 'static> {
    tempfile::Builder::new()
}

/// Windows offers no such call: NTFS journals a rename itself.
pub fn sync_dir(_: &Path) {}

/// Windows has only the one resolver.
pub fn use_built_in_resolver() {}

fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

fn succeeded(outcome: BOOL) -> io::Result<()> {
    if outcome == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
