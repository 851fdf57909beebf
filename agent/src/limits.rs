//! How large a result may be. A test holds these to the service's.

pub const MEASUREMENTS: usize = 1_000;
pub const SAMPLES_PER_MEASUREMENT: u32 = 100_000;
pub const SAMPLES_PER_RUN: u64 = 500_000;
pub const LABEL_CHARACTERS: usize = 100;

/// The evidence holds a quote for each sample of this metric.
pub const CHAINED_METRIC: &str = "tpm.quote.ecdsa-p256";
pub const MAX_CHAIN: u32 = 1_000;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_are_the_services() {
        let source = concat!(
            include_str!("../../backend/trustbench/runs/limits.py"),
            include_str!("../../backend/trustbench/trust/messages.py"),
        );
        let theirs = |name: &str| {
            let value = source.lines().find_map(|line| line.strip_prefix(&format!("{name} = ")));
            value.unwrap().replace('_', "").parse::<u64>().unwrap()
        };
        assert_eq!(theirs("MEASUREMENTS"), MEASUREMENTS as u64);
        assert_eq!(theirs("SAMPLES_PER_MEASUREMENT"), u64::from(SAMPLES_PER_MEASUREMENT));
        assert_eq!(theirs("SAMPLES_PER_RUN"), SAMPLES_PER_RUN);
        assert_eq!(theirs("LABEL_CHARACTERS"), LABEL_CHARACTERS as u64);
        assert_eq!(theirs("MAX_CHAIN"), u64::from(MAX_CHAIN));
    }
}
