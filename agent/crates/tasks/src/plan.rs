//! Which series each profile runs, and for how long.

use std::time::Duration;

use trustbench_measure::{Budget, Profile, Series, Step};

pub const UNLOCK: &str = "task.unlock";
pub const SYSTEMD_UNLOCK: &str = "task.unlock-systemd";
pub const UNLOCK_BASELINE: &str = "task.unlock-baseline";
pub const ATTESTED: &str = "task.attested-handshake";
pub const ATTESTED_BASELINE: &str = "task.attested-handshake-baseline";
pub const HTTPS: &str = "task.tls-tpm-key";
pub const HTTPS_BASELINE: &str = "task.tls-tpm-key-baseline";

pub fn plan(profile: Profile) -> Vec<Step> {
    // Clients that are queueing when time runs out still get their signatures. Fifty take ten
    // seconds on a slow chip, which only `full` can afford.
    let (ranked, swept, baseline, concurrencies): (_, _, _, &[u64]) = match profile {
        Profile::Quick => (budget(50, 500), budget(50, 500), budget(200, 100), &[1]),
        Profile::Standard => {
            (budget(200, 3000), budget(200, 600), budget(1000, 400), &[1, 2, 5, 10, 25])
        }
        Profile::Full => {
            (budget(500, 10_000), budget(500, 10_000), budget(2000, 1000), &[1, 2, 5, 10, 25, 50])
        }
    };
    let step = |series, budget| Step { series, budget };
    let mut steps = vec![
        step(Series::new(SYSTEMD_UNLOCK), ranked),
        step(Series::new(UNLOCK), ranked),
        step(Series::new(UNLOCK_BASELINE), baseline),
        step(Series::new(ATTESTED).with("attester", "tpm"), ranked),
        step(Series::new(ATTESTED).with("attester", "tdx"), ranked),
        step(Series::new(ATTESTED_BASELINE), baseline),
    ];
    for &concurrency in concurrencies {
        let series = |metric| Series::new(metric).with("concurrency", concurrency);
        steps.push(step(series(HTTPS), if concurrency == 1 { ranked } else { swept }));
        steps.push(step(series(HTTPS_BASELINE), baseline));
    }
    steps
}

fn budget(samples: u32, milliseconds: u64) -> Budget {
    Budget { warmup: samples / 50, samples, time: Duration::from_millis(milliseconds) }
}
