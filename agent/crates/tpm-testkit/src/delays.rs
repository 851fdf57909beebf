//! Time added to commands, as ground truth or to imitate a slow chip.

use std::time::{Duration, Instant};
use std::{hint, thread};

use crate::{Command, Exchange, KeyType, Selector};

/// A sleep can overrun by about this much, so the end of a delay is spent spinning.
const SPIN: Duration = Duration::from_micros(1500);

#[derive(Clone, Debug, Default)]
pub struct Delays(Vec<(Selector, Duration)>);

impl Delays {
    /// Where several delays match a command, the one added last applies.
    pub fn with(mut self, selector: impl Into<Selector>, delay: Duration) -> Self {
        self.0.push((selector.into(), delay));
        self
    }

    /// A Nuvoton chip with firmware 1.3, among the slowest in the TPMScan data set
    /// (CRoCS, Masaryk University): the median run, in milliseconds.
    pub fn nuvoton_1_3() -> Self {
        use Command::*;
        use KeyType::{Ecc, Rsa};
        use Selector::{All, Any, With};
        let measured = [
            (Any, 4.7),
            (All(Hash), 4.0),
            (All(Hmac), 5.9),
            (With(Sign, Ecc), 197.7),
            (With(Sign, Rsa), 558.1),
            (With(VerifySignature, Rsa), 12.0),
            (All(RsaEncrypt), 22.0),
            (All(RsaDecrypt), 565.3),
            (All(Create), 76.7),
            (With(Create, Rsa), 19_313.0),
        ];
        // TPMScan has no figure for these, so each takes that of a command with no less to do.
        let assumed = [
            (With(VerifySignature, Ecc), 2.0 * 197.7),
            (With(Quote, Ecc), 197.7),
            (With(Quote, Rsa), 558.1),
            (All(EcdhZGen), 197.7),
            (With(StartAuthSession, Ecc), 197.7),
            (All(CreatePrimary), 197.7),
            (With(CreatePrimary, Rsa), 19_313.0),
            (All(Load), 76.7),
        ];
        let delays = measured.into_iter().chain(assumed);
        Self(delays.map(|(selector, ms)| (selector, Duration::from_secs_f64(ms / 1e3))).collect())
    }

    pub(crate) fn of(&self, exchange: &Exchange) -> Duration {
        let matching = self.0.iter().rfind(|(selector, _)| selector.matches(exchange));
        matching.map_or(Duration::ZERO, |(_, delay)| *delay)
    }
}

pub(crate) fn wait_precisely(delay: Duration) {
    let end = Instant::now() + delay;
    thread::sleep(delay.saturating_sub(SPIN));
    while Instant::now() < end {
        hint::spin_loop();
    }
}
