//! What the suite reports for verification, against dcap-qvl and ring called directly.
//!
//! Each round takes a short block of samples from every contender, in an order that rotates and
//! reverses. A ratio is the median over rounds of the ratio within a round, so that a slow spell
//! of the machine falls on both sides.

#[path = "../tests/real/mod.rs"]
mod real;

use std::hint::black_box;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::{Duration, Instant};

use dcap_qvl::verify::QuoteVerifier;
use ring::signature::{ECDSA_P384_SHA384_FIXED, RSA_PSS_2048_8192_SHA384, UnparsedPublicKey};
use trustbench_dcap::{Config, DcapSuite, QuoteFile};
use trustbench_measure::{Budget, Collected, Profile, Suite};
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

/// Unless an argument gives another number.
const ROUNDS: usize = 200;
const BLOCK: Budget = Budget { warmup: 3, samples: 15, time: Duration::from_secs(60) };

/// Takes one block of samples, in microseconds.
type Contender = Box<dyn FnMut() -> Vec<f64>>;

/// Two contenders by position, and the ratio that the first may have to the second.
type Target = (usize, usize, RangeInclusive<f64>);

fn main() {
    let mut contenders = vec![
        ("bare dcap-qvl", bare_dcap_qvl()),
        ("dcap.verify", through_suite("dcap.verify", None)),
        ("dcap.verify-cached", through_suite("dcap.verify-cached", None)),
        ("bare ring", bare_ring()),
        ("snp.verify", through_suite("snp.verify", None)),
    ];
    let mut targets: Vec<Target> = vec![(1, 0, 0.0..=1.05), (2, 0, 0.0..=0.5), (4, 3, 0.0..=1.05)];
    let snp = Path::new(env!("TEST_DATA")).join("snp");
    let quotes = [real::FLASHBOTS, real::PHALA_TDX, real::PHALA_SGX]
        .map(|(name, at)| (name, 1, real::files(name), at));
    let reports = [
        ("milan_attestation_report.bin", "milan_vcek.pem", 1_790_000_000),
        ("genoa_attestation_report.bin", "genoa_vcek.pem", 1_790_000_000),
        ("test-vlek-report.bin", "test-vlek.der", 1_750_000_000),
    ]
    .map(|(name, key, at)| (name, 4, (snp.join(name), snp.join(key)), at));
    for (name, standard, (quote, collateral), at) in quotes.into_iter().chain(reports) {
        if !quote.exists() {
            println!("{name}: skipped, as it is not in TRUSTBENCH_TEST_DATA");
            continue;
        }
        let quote = QuoteFile::load(&quote, Some(&collateral), Some(at)).unwrap();
        targets.push((standard, contenders.len(), 0.9..=1.1));
        contenders.push((name, through_suite(contenders[standard].0, Some(quote))));
    }

    let mut medians = vec![Vec::new(); contenders.len()];
    let rounds = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(ROUNDS);
    for round in 0..rounds {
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
    for (measured, against, target) in targets {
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
fn bare_dcap_qvl() -> Contender {
    let verifier = QuoteVerifier::new(include_bytes!("../vector/root.der").to_vec());
    let collateral = serde_json::from_slice(include_bytes!("../vector/collateral.json")).unwrap();
    let quote = include_bytes!("../vector/quote.bin");
    bare(move || {
        let outcome = verifier.verify(black_box(quote), &collateral, 1_800_000_000);
        assert_eq!(outcome.unwrap().status, "UpToDate");
    })
}

/// The standard report's two signatures, with all parsing done beforehand and nothing else checked.
fn bare_ring() -> Contender {
    let [ask, vcek] =
        [&include_bytes!("../vector/snp/ask.der")[..], include_bytes!("../vector/snp/vcek.der")]
            .map(|der| Certificate::from_der(der).unwrap());
    let [signer, chip] = [&ask, &vcek].map(|certificate| {
        certificate
            .tbs_certificate()
            .subject_public_key_info()
            .subject_public_key
            .raw_bytes()
            .to_vec()
    });
    let signer = UnparsedPublicKey::new(&RSA_PSS_2048_8192_SHA384, signer);
    let chip = UnparsedPublicKey::new(&ECDSA_P384_SHA384_FIXED, chip);
    let certified = vcek.tbs_certificate().to_der().unwrap();
    let (report, scalars) = include_bytes!("../vector/snp/report.bin").split_at(0x2A0);
    let signature: Vec<u8> =
        scalars[..48].iter().rev().chain(scalars[72..120].iter().rev()).copied().collect();
    bare(move || {
        signer.verify(black_box(&certified), vcek.signature().raw_bytes()).unwrap();
        chip.verify(black_box(report), &signature).unwrap();
    })
}

fn bare(verify: impl Fn() + 'static) -> Contender {
    Box::new(move || {
        let time = |_| {
            let start = Instant::now();
            verify();
            start.elapsed().as_secs_f64() * 1e6
        };
        (0..BLOCK.warmup + BLOCK.samples)
            .map(time)
            .collect::<Vec<_>>()
            .split_off(BLOCK.warmup as usize)
    })
}

fn through_suite(metric: &str, quote: Option<QuoteFile>) -> Contender {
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
