//! Which series each profile runs, and for how long.

use std::thread;
use std::time::Duration;

use trustbench_measure::{Budget, Profile, Series, Step};

pub const HANDSHAKE: &str = "tls.handshake";
pub const SINGLE: &str = "tls.single";
pub const NESTED: &str = "tls.nested";

pub const KIB: u64 = 1024;
pub const MIB: u64 = 1024 * KIB;
const BYTES: u64 = MIB;
pub const CHUNK: u64 = 16 * KIB;
const CONCURRENCIES: [u64; 4] = [2, 4, 8, 16];

/// A socket's patience and the wire format between two hosts both hold up to here.
const MAX_BYTES: u64 = 1024 * MIB;
/// One chunk is held in memory.
const MAX_CHUNK: u64 = 64 * MIB;

// What one layer costs on a server processor of about 2020, for estimates alone.
const HANDSHAKE_TIME: Duration = Duration::from_micros(600);
const WRITE_TIME: Duration = Duration::from_micros(3);
const BYTES_PER_SECOND: f64 = 1.5e9;

pub fn plan(profile: Profile) -> Vec<Step> {
    // The default series is the one that is ranked, so it gets more than the sweeps around it.
    let (ranked, swept) = match profile {
        Profile::Quick => (budget(300, 700), budget(100, 200)),
        Profile::Standard => (budget(1000, 3000), budget(320, 1000)),
        Profile::Full => (budget(2000, 6000), budget(640, 3000)),
    };
    let handshake = |concurrency: u64, budget| Step {
        series: Series::new(HANDSHAKE).with("concurrency", concurrency),
        budget,
    };
    let uploads = |bytes: u64, chunk: u64, concurrency: u64, budget| {
        [SINGLE, NESTED].map(|metric| Step {
            series: Series::new(metric)
                .with("bytes", bytes)
                .with("chunk", chunk)
                .with("concurrency", concurrency),
            budget,
        })
    };

    let mut steps = vec![handshake(1, Budget { time: ranked.time / 2, ..ranked })];
    if profile >= Profile::Standard {
        let budget = Budget { samples: ranked.samples, ..swept };
        steps.extend(CONCURRENCIES.map(|concurrency| handshake(concurrency, budget)));
    }
    steps.extend(uploads(BYTES, CHUNK, 1, ranked));
    steps.extend(uploads(64 * KIB, CHUNK, 1, swept));
    if profile >= Profile::Standard {
        steps.extend(uploads(16 * MIB, CHUNK, 1, swept));
        steps.extend(CONCURRENCIES.into_iter().flat_map(|n| uploads(BYTES, CHUNK, n, swept)));
    }
    if profile == Profile::Full {
        for chunk in [64 * KIB, 256 * KIB, MIB, 8 * MIB] {
            // A chunk larger than its payload would never be written whole.
            let bytes = if chunk > BYTES { 16 * MIB } else { BYTES };
            steps.extend(uploads(bytes, chunk, 1, swept));
        }
    }
    steps
}

pub fn budget(samples: u32, milliseconds: u64) -> Budget {
    Budget { warmup: 20, samples, time: Duration::from_millis(milliseconds) }
}

pub fn objection(series: &Series) -> Option<String> {
    let limits = [("bytes", "an upload", MAX_BYTES), ("chunk", "a chunk", MAX_CHUNK)];
    let (_, what, most) =
        limits.into_iter().find(|&(name, _, most)| series.number(name) > Some(most))?;
    Some(format!("{what} holds at most {} MiB", most / MIB))
}

pub fn sample_time(series: &Series) -> Duration {
    let number = |name, default| series.number(name).unwrap_or(default) as f64;
    let (bytes, lanes) = (number("bytes", 0), number("concurrency", 1));
    let layer = HANDSHAKE_TIME
        + WRITE_TIME.mul_f64(bytes / number("chunk", CHUNK))
        + Duration::from_secs_f64(bytes / BYTES_PER_SECOND);
    let processors = thread::available_parallelism().map_or(1, usize::from);
    let round = layer.mul_f64((lanes / processors as f64).ceil());
    match series.metric.as_str() {
        HANDSHAKE => round.div_f64(lanes),
        NESTED => round * 2,
        _ => round,
    }
}
