//! Dotted version numbers, and the patterns that the table matches them with.

pub type Version = Vec<u32>;

/// Up to four numbers, and none where the text is no version.
pub fn parse(text: &str) -> Version {
    let text = text.trim();
    // Linux puts a platform number in front of an ME version: 0:18.0.5.2028.
    let dotted = match text.as_bytes() {
        [b'0'..=b'9', b':', ..] => &text[2..],
        _ => text,
    };
    let number = |part: &str| {
        let is_number = part.len() <= 5 && part.bytes().all(|byte| byte.is_ascii_digit());
        part.parse().ok().filter(|_| is_number)
    };
    let numbers: Option<Version> = dotted.split('.').map(number).collect();
    numbers.filter(|numbers| numbers.len() <= 4).unwrap_or_default()
}

pub fn format(version: &[u32]) -> String {
    version.iter().map(u32::to_string).collect::<Vec<_>>().join(".")
}

/// Whether any pattern covers the version, or `None` if it has too few numbers to tell.
pub fn matches(version: &[u32], patterns: &[String]) -> Option<bool> {
    let answer = |pattern: &String| match pattern.split_once("..") {
        Some((low, high)) => in_range(version, &parse(low), &parse(high)),
        None => has_prefix(version, pattern),
    };
    let answers: Vec<_> = patterns.iter().map(answer).collect();
    if answers.contains(&Some(true)) {
        return Some(true);
    }
    (!answers.contains(&None)).then_some(false)
}

pub fn fits(version: &[u32], patterns: &[String]) -> bool {
    matches(version, patterns) == Some(true)
}

fn has_prefix(version: &[u32], pattern: &str) -> Option<bool> {
    let wanted: Vec<_> = pattern.split('.').collect();
    if wanted.iter().zip(version).any(|(part, got)| *part != "*" && part.parse() != Ok(*got)) {
        return Some(false);
    }
    (version.len() >= wanted.len()).then_some(true)
}

fn in_range(version: &[u32], low: &[u32], high: &[u32]) -> Option<bool> {
    let padded = |filler| [version, &[filler; 4]].concat();
    let (earliest, latest) = (padded(0), padded(0xFFFF));
    if &latest[..low.len()] < low || &earliest[..high.len()] > high {
        return Some(false);
    }
    (&earliest[..low.len()] >= low && &latest[..high.len()] <= high).then_some(true)
}
