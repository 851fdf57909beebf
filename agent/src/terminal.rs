//! Writing to the terminal. Nothing here panics, because a reader may leave at any time.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use console::style;

/// Prints what was asked for on standard output. A reader that has left, like `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// Prints a line of commentary on standard error.
pub fn say(text: impl AsRef<str>) {
    // With standard error gone there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{}", text.as_ref());
}

pub fn error(error: &anyhow::Error) {
    let label = style("error:").red().bold().for_stderr();
    say(format!("{label} {}", inert(&format!("{error:#}"))));
}

/// Text that cannot move the cursor, start a line or reorder what is around it.
pub fn inert(text: &str) -> String {
    let replace = |c| match c {
        '\t' | '\n' | '\r' | '\u{2028}' | '\u{2029}' => ' ',
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            char::REPLACEMENT_CHARACTER
        }
        c if c.is_control() => char::REPLACEMENT_CHARACTER,
        c => c,
    };
    text.chars().map(replace).collect()
}

/// A path as one word of a command that the user can paste.
pub fn path_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    shell_word(&if text.starts_with('-') { format!("./{text}") } else { text.into_owned() })
}

pub fn shell_word(text: &str) -> String {
    quoted(&inert(text))
}

/// Text as one word for the user's shell.
#[cfg(unix)]
fn quoted(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:,+@".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Text as one word for PowerShell, and for the Command Prompt too where one spelling suits both.
#[cfg(windows)]
fn quoted(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || r"_-./:+\".contains(c)) {
        return text.to_owned();
    }
    // PowerShell takes typographic quotation marks for plain ones.
    if !text.contains(['$', '`', '%', '"', '“', '”', '„']) && !text.ends_with('\\') {
        return format!("\"{text}\"");
    }
    let marks = ["'", "‘", "’", "‚", "‛"].into_iter();
    format!("'{}'", marks.fold(text.to_owned(), |text, mark| text.replace(mark, &mark.repeat(2))))
}
