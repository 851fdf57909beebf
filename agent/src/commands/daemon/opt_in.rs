//! What the daemon measures only when it is asked to, because the host has other work to do.

use trustbench_measure::Profile;

use crate::catalog::METRICS;
use crate::commands::run::RunArgs;

/// Extending PCR 16 could spoil a quote of Keylime's, and a throttled SEV-SNP guest can lose its
/// key until it restarts.
const RISKY: [&str; 2] = ["tpm.pcr-extend", "snp.generate"];

pub fn metrics() -> impl Iterator<Item = &'static str> {
    METRICS.keys().map(String::as_str).filter(|name| RISKY.contains(name) || is_long(name))
}

/// The full profile is a request for the long metrics, but not for the risky ones.
pub fn restrain(run: &mut RunArgs, include: &[String]) {
    let is_asked_for = |name: &str| {
        include.iter().chain(&run.only).any(|asked| asked == name)
            || run.profile == Profile::Full && is_long(name)
    };
    let (asked, left_out): (Vec<_>, _) = metrics().partition(|name| is_asked_for(name));
    run.forgo_long_commands = !asked.into_iter().any(is_long);
    run.left_out = left_out;
}

/// Making an RSA key holds a slow chip for 19 s.
fn is_long(metric: &str) -> bool {
    metric.starts_with("tpm.") && metric.ends_with(".rsa-2048")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_full_profile_asks_for_long_commands_but_not_for_risks() {
        let mut run = RunArgs { profile: Profile::Full, ..RunArgs::default() };
        restrain(&mut run, &[]);
        assert_eq!(run.left_out, ["snp.generate", "tpm.pcr-extend"]);
        assert!(!run.forgo_long_commands);
    }
}
