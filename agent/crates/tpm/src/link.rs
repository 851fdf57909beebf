//! Sends commands: marshals before the timer, resends when asked to, parses after the timer.

use std::thread;
use std::time::Duration;

use tpm2_protocol::TpmWriter;
use tpm2_protocol::data::{TpmCc, TpmRh, TpmSt, TpmaSession, TpmsAuthCommand};
use tpm2_protocol::frame::{TpmFrame, tpm_marshal_command};
use trustbench_measure::interrupt;

use crate::allowlist;
use crate::error::{Error, Result};
use crate::reply::Reply;
use crate::transport::{MAX_FRAME, Transport};

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The search for RSA primes takes 25 s on average on some chips, and has a long tail.
const KEY_CREATION_TIMEOUT_FACTOR: u32 = 10;

/// The pauses double, and add up to about two seconds.
const MAX_RESENDS: u32 = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(2);

/// After this many timeouts in a row the TPM is given up, so that a run still ends.
const MAX_TIMEOUTS: u32 = 2;

pub(crate) struct Link {
    transport: Box<dyn Transport>,
    timeout: Duration,
    timeouts_in_a_row: u32,
    pub retries: u64,
}

impl Link {
    pub fn new(transport: Box<dyn Transport>, timeout: Duration) -> Self {
        Self { transport, timeout, timeouts_in_a_row: 0, retries: 0 }
    }

    pub fn has_given_up(&self) -> bool {
        self.timeouts_in_a_row >= MAX_TIMEOUTS
    }

    /// Sends a command that needs no authorisation.
    pub fn send(&mut self, command: &impl TpmFrame) -> Result<Reply> {
        self.send_in(command, &[])
    }

    /// Sends a command with the empty password, the only one that is ever used.
    pub fn send_authorised(&mut self, command: &impl TpmFrame) -> Result<Reply> {
        self.send_in(command, &[authorisation(TpmRh::Pw.value())])
    }

    /// As `send_authorised`, with time enough to generate an RSA key.
    pub fn send_patiently(&mut self, command: &impl TpmFrame) -> Result<Reply> {
        let usual = self.timeout;
        self.timeout = usual.saturating_mul(KEY_CREATION_TIMEOUT_FACTOR);
        let reply = self.send_authorised(command);
        self.timeout = usual;
        reply
    }

    pub fn send_in(
        &mut self,
        command: &impl TpmFrame,
        sessions: &[TpmsAuthCommand],
    ) -> Result<Reply> {
        let mut buffer = [0; MAX_FRAME];
        let mut writer = TpmWriter::new(&mut buffer);
        let tag = if sessions.is_empty() { TpmSt::NoSessions } else { TpmSt::Sessions };
        tpm_marshal_command(command, tag, sessions, &mut writer)?;
        let length = writer.len();
        self.send_frame(command.cc(), &buffer[..length])
    }

    fn send_frame(&mut self, command: TpmCc, frame: &[u8]) -> Result<Reply> {
        if !allowlist::allows(frame) {
            return Err(Error::NotAllowed);
        }
        for resend in 0..MAX_RESENDS {
            match self.exchange(command, frame) {
                Err(Error::Refused { code, .. }) if code.asks_for_resend() => self.retries += 1,
                outcome => return outcome,
            }
            thread::sleep(FIRST_PAUSE * (1 << resend));
        }
        self.exchange(command, frame)
    }

    fn exchange(&mut self, command: TpmCc, frame: &[u8]) -> Result<Reply> {
        if self.has_given_up() {
            return Err(Error::Unresponsive);
        }
        let outcome = self.transport.exchange(frame, self.timeout);
        self.timeouts_in_a_row = match outcome {
            // Someone who pressed Ctrl-C should not sit through a second timeout.
            Err(Error::Timeout(_)) if interrupt::requested() => MAX_TIMEOUTS,
            Err(Error::Timeout(_)) => self.timeouts_in_a_row + 1,
            _ => 0,
        };
        let (elapsed, reply) = outcome?;
        Reply::parse(command, elapsed, &reply)
    }
}

pub(crate) fn authorisation(session: u32) -> TpmsAuthCommand {
    TpmsAuthCommand {
        session_handle: session.into(),
        session_attributes: TpmaSession::CONTINUE_SESSION,
        ..Default::default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use tpm2_protocol::data::{Tpm2bEccPoint, Tpm2bPrivate, TpmPt, TpmtPublic, TpmtSignature};
    use tpm2_protocol::frame::TpmClearCommand;

    use super::*;
    use crate::bank::Bank;
    use crate::quote::check_attest;
    use crate::reply::Fields;

    /// Gives one answer to everything.
    struct Parrot(Vec<u8>);

    impl Transport for Parrot {
        fn exchange(&mut self, _: &[u8], _: Duration) -> Result<(Duration, Vec<u8>)> {
            Ok((Duration::ZERO, self.0.clone()))
        }
    }

    fn success(tag: u8, body: &[u8]) -> Vec<u8> {
        [&[0x80, tag][..], &(10 + body.len() as u32).to_be_bytes(), &[0; 4], body].concat()
    }

    fn answering(body: &[u8]) -> Link {
        Link::new(Box::new(Parrot(success(1, body))), DEFAULT_TIMEOUT)
    }

    /// Mostly small bytes, which get past length fields and type selectors.
    fn bodies() -> impl Strategy<Value = Vec<u8>> {
        let byte = prop_oneof![5 => Just(0), 4 => 0..0x26_u8, 1 => any::<u8>()];
        prop::collection::vec(byte, 0..120)
    }

    #[test]
    fn a_command_off_the_allow_list_is_not_sent() {
        let clear = TpmClearCommand { handles: [TpmRh::Lockout.value().into()] };
        assert_eq!(answering(&[]).send_authorised(&clear).unwrap_err(), Error::NotAllowed);
    }

    #[test]
    fn a_vendors_own_algorithm_is_kept_and_an_endless_list_ends() {
        let always_more = [1, 0, 0, 0, 0, 0, 0, 0, 1, 0xC1, 0x01, 0, 0, 0, 0];
        assert_eq!(answering(&always_more).algorithms().unwrap()[0], 0xC101);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(2),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn no_reply_causes_a_panic(body in bodies(), tag in 1..=2_u8) {
            for frame in [&body, &success(tag, &body)] {
                for command in [TpmCc::Load, TpmCc::Sign] {
                    let _ = Reply::parse(command, Duration::ZERO, frame).map_err(|e| e.to_string());
                }
            }
            let mut link = answering(&body);
            let _ = (link.properties(TpmPt::Permanent), link.algorithms(), link.curves());
            let _ = (link.banks(), link.handles(0), check_attest(&body, &[]));
            let _ = link.read_pcr(Bank::Sha256, 16);
            let _ = Fields(&body).read::<TpmtSignature>().map(|s| crate::Signature::from_tpm(&s));
            let _ = Fields(&body).read::<TpmtPublic>().map(|key| crate::crypto::agree(&key));
            let _ = (Fields(&body).read::<Tpm2bEccPoint>(), Fields(&body).read::<Tpm2bPrivate>());
        }

        #[test]
        fn every_cut_of_a_reply_is_called_truncated(body in bodies(), cut: prop::sample::Index) {
            let frame = success(1, &body);
            let parse = |frame| Reply::parse(TpmCc::Hash, Duration::ZERO, frame);
            let whole = parse(&frame).unwrap();
            prop_assert_eq!(whole.fields().0, &body[..]);
            prop_assert_eq!(parse(&frame[..cut.index(frame.len())]).unwrap_err(), Error::Truncated);
        }

        #[test]
        fn every_response_code_can_be_shown(code in prop_oneof![1..0x1000_u32, any::<u32>()]) {
            let (shown, number) = (crate::ResponseCode(code).to_string(), format!("({code:#x})"));
            prop_assert!(shown.contains(&number));
        }
    }
}
