//! The agent's modules use each other in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

type Uses = BTreeMap<String, BTreeSet<String>>;

fn source_under(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| source_under(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

/// The first name of every path that starts at the crate's root, also in `crate::{a, b::c}`.
fn named_in(source: &str) -> BTreeSet<String> {
    let first_name = |path: &str| {
        path.trim_start().chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect()
    };
    let paths = source.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.map(first_name).collect()
}

/// Removes modules that use none of the others, or that none uses, until only circles are left.
fn circles(mut uses: Uses) -> Uses {
    loop {
        let before = uses.clone();
        uses.retain(|name, used| {
            used.retain(|other| other != name && before.contains_key(other));
            !used.is_empty() && before.values().any(|used| used.contains(name))
        });
        if uses == before {
            return uses;
        }
    }
}

#[test]
fn no_module_is_in_a_circle() {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap();
    let mut uses = Uses::new();
    for path in entries.map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        uses.entry(name).or_default().extend(named_in(&source_under(&path)));
    }
    assert!(uses["commands"].contains("args"));
    assert_eq!(circles(uses), Uses::new(), "these modules use each other in a circle");
}

#[test]
fn a_circle_is_found() {
    let sources =
        [("a", "use crate::{b, d};"), ("b", "crate::a::f()"), ("c", "use crate::a;"), ("d", "")];
    let uses = sources.map(|(name, source)| (name.to_owned(), named_in(source)));
    assert_eq!(circles(uses.into()).into_keys().collect::<Vec<_>>(), ["a", "b"]);
}
