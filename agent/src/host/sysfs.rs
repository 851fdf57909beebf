//! Reads the small files of /proc and /sys, any of which may be missing.

use std::fs;
use std::path::{Path, PathBuf};

use crate::terminal::inert;

pub fn entries(dir: PathBuf) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// A file's first line. Firmware strings hold any bytes, and often nothing but spaces.
pub fn line(path: impl AsRef<Path>) -> Option<String> {
    let bytes = fs::read(path).ok()?;
    let text = inert(String::from_utf8_lossy(&bytes).lines().next()?.trim());
    (!text.is_empty()).then_some(text)
}
