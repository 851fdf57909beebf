//! Reading the files that a user names, however their editor or shell saved them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Real quotes are under 10 kB, and real collateral under 30 kB.
pub const MAX_INPUT_BYTES: u64 = 1 << 20;

/// A file that cannot be used. It names the path, so it is for the terminal only.
#[derive(Debug, thiserror::Error)]
#[error("the {role} file {path:?} {problem}")]
pub struct LoadError {
    role: &'static str,
    path: PathBuf,
    problem: String,
}

/// Reads a file and hands it to `parse`, whose error completes the sentence "the file ...".
pub fn load<T>(
    role: &'static str,
    path: &Path,
    parse: impl FnOnce(&[u8]) -> Result<T, String>,
) -> Result<T, LoadError> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes));
    match read {
        Err(error) => Err(format!("cannot be read: {error}")),
        Ok(0) => Err("is empty".to_owned()),
        Ok(size) if size as u64 > MAX_INPUT_BYTES => Err("is over the limit of 1 MiB".to_owned()),
        Ok(_) => parse(&bytes),
    }
    .map_err(|problem| LoadError { role, path: path.to_owned(), problem })
}

/// The text of a file in UTF-8, UTF-16 or UTF-32, without what editors and shells put around it.
pub fn text(bytes: &[u8]) -> Option<String> {
    let text = rlsp_yaml_parser::encoding::decode(without_appended_byte(bytes)).ok()?;
    Some(text.trim_matches(['\u{feff}', '\u{1a}', '\0']).to_owned())
}

/// `echo >>` and DOS tools end a file with one byte, even where its characters take two.
fn without_appended_byte(bytes: &[u8]) -> &[u8] {
    match bytes {
        [pairs @ .., b'\n' | 0x1a | 0] if pairs.len() % 2 == 0 => pairs,
        bytes => bytes,
    }
}

/// Makes a library's message, which may quote its input, short and safe for a terminal.
pub fn printable(message: &str) -> String {
    let plain = |letter: char| if letter.is_ascii_graphic() { letter } else { ' ' };
    message.chars().take(200).map(plain).collect()
}
