//! What the suite reports for verification, against dcap-qvl called directly.
//!
//! Each round takes a short block of samples from every contender, in an order that rotates and
//! reverses. A ratio is the median over rounds of the ratio within a round, so that a slow spell
//! of the machine falls on both sides.

#[path = "../tests/real/mod.rs"]
mod real;

use std::hint::black_box;
use std::time::{Duration, Instant};

use dcap_qvl::verify::QuoteVerifier;
use trustbench_dcap::{Config, DcapSuite, OwnQuote};
use trustbench_measure::{Budget, Collected, Profile, Suite};

const ROUNDS: usize = 200;
const BLOCK: Budget = Budget { warmup: 3, samples: 15, time: Duration::from_secs(60) };

/// Takes one block of samples, in microseconds.
type Contender = Box<dyn FnMut() -> Vec<f64>>;

fn main() {
    let mut contenders = vec![
        ("bare dcap-qvl", bare()),
        ("dcap.verify", through_suite("dcap.verify", None)),
        ("dcap.verify-cached", through_suite("dcap.verify-cached", None)),
    ];
    for (name, at) in [real::FLASHBOTS, real::PHALA_TDX, real::PHALA_SGX] {
        let (quote, collateral) = real::files(name);
        if !quote.exists() {
            println!("{name}: skipped, as it is not in TRUSTBENCH_TEST_DATA");
            continue;
        }
        let quote = OwnQuote::load(&quote, Some(&collateral), Some(at)).unwrap();
        contenders.push((name, through_suite("dcap.verify", Some(quote))));
    }

    let mut medians = vec![Vec::new(); contenders.len()];
    for round in 0..ROUNDS {
        let mut order: Vec<_> = (0..contenders.len()).collect();
        order.rotate_left(round / 2 % contenders.len());
        if round % 2 == 1 {
            order.reverse();
        }
        for index in order {
            medians[index].push(quartiles(contenders[index].1())[1]);
        }
    }

    println!("| Measured | µs | Against | µs | Ratio | Quartiles | Target | Met |");
    println!("|---|---|---|---|---|---|---|---|");
    let targets = [(1, 0, 0.0..=1.05), (2, 0, 0.0..=0.5)];
    let real_quotes = (3..contenders.len()).map(|real| (1, real, 0.9..=1.1));
    for (measured, against, target) in targets.into_iter().chain(real_quotes) {
        let side = |index: usize| {
            format!("{} | {:.0}", contenders[index].0, quartiles(medians[index].clone())[1])
        };
        let ratios = medians[measured].iter().zip(&medians[against]).map(|(a, b)| a / b);
        let [low, ratio, high] = quartiles(ratios.collect());
        println!(
            "| {} | {} | {ratio:.3} | {low:.3} to {high:.3} | {} to {} | {} |",
            side(measured),
            side(against),
            target.start(),
            target.end(),
            if target.contains(&ratio) { "yes" } else { "NO" },
        );
    }
}

/// The standard vector with none of the agent's code in the way.
fn bare() -> Contender {
    let verifier = QuoteVerifier::new(include_bytes!("../vector/root.der").to_vec());
    let collateral = serde_json::from_slice(include_bytes!("../vector/collateral.json")).unwrap();
    let quote = include_bytes!("../vector/quote.bin");
    Box::new(move || {
        let time = |_| {
            let start = Instant::now();
            let outcome = black_box(verifier.verify(black_box(quote), &collateral, 1_800_000_000));
            let elapsed = start.elapsed();
            assert_eq!(outcome.unwrap().status, "UpToDate");
            elapsed.as_secs_f64() * 1e6
        };
        (0..BLOCK.warmup + BLOCK.samples)
            .map(time)
            .collect::<Vec<_>>()
            .split_off(BLOCK.warmup as usize)
    })
}

fn through_suite(metric: &str, quote: Option<OwnQuote>) -> Contender {
    let mut suite = DcapSuite::new(Config { quote, pcs: None, scratch: "unused".into() });
    let mut plan = suite.plan(Profile::Quick).into_iter();
    let mut step = plan.find(|step| step.series.metric == metric).unwrap();
    step.budget = BLOCK;
    Box::new(move || {
        let mut run = Collected::default();
        suite.run(std::slice::from_ref(&step), &mut run);
        run.measurements[0].samples_ns.iter().map(|&ns| ns as f64 / 1e3).collect()
    })
}

fn quartiles(mut values: Vec<f64>) -> [f64; 3] {
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| values[values.len() * quarter / 4])
}
