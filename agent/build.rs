//! Tells the agent which versions of the libraries inside its timers it was built with.

mod test_needs;

const TIMED: [&str; 5] = ["dcap-qvl", "ring", "rustls", "rustls-webpki", "ureq"];

fn main() -> std::io::Result<()> {
    test_needs::main();
    println!("cargo::rerun-if-changed=Cargo.lock");
    let lock = std::fs::read_to_string("Cargo.lock")?;
    let version_of = |name: &str| {
        let heading = format!("name = \"{name}\"");
        let line = lock.lines().skip_while(|line| *line != heading).nth(1)?;
        Some(format!("{name}={}", line.strip_prefix("version = ")?.trim_matches('"')))
    };
    let versions: Vec<_> = TIMED.into_iter().filter_map(version_of).collect();
    println!("cargo::rustc-env=TIMED_LIBRARIES={}", versions.join(","));
    Ok(())
}
