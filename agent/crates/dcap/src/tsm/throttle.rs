//! Asking an SEV-SNP host for reports without putting the guest's key at risk.
//!
//! When the host throttles a request, Linux's `sev-guest` sleeps two seconds and asks again. After
//! a minute it gives up with ETIMEDOUT, and wipes its key (VMPCK), as it does after any failed
//! request. The guest then gets no report until it restarts. So the first sign ends all asking.

use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

use trustbench_measure::timed;

use super::TsmError;

/// A little under the driver's `SNP_REQ_RETRY_DELAY`. A report takes milliseconds.
const SIGN_OF_THROTTLING: Duration = Duration::from_millis(1900);

/// Lets workers into the kernel one at a time, in the order in which they came. The kernel would
/// queue them too, but a request in its queue cannot be called off.
#[derive(Default)]
pub struct Turnstile {
    state: Mutex<State>,
    turned: Condvar,
}

#[derive(Default)]
struct State {
    tickets: u64,
    serving: u64,
    closed: Option<Closure>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Closure {
    Throttled,
    /// With the error's text.
    Failed(String),
}

impl Turnstile {
    /// The time of `request` with the wait for its turn. None if it was not made.
    pub fn pass(&self, request: impl FnOnce() -> Result<Duration, TsmError>) -> Option<Duration> {
        let (waited, is_open) = timed(|| self.wait_for_turn());
        let outcome = is_open.then(request);
        let mut state = self.state();
        match &outcome {
            Some(Ok(time)) if *time >= SIGN_OF_THROTTLING => {
                state.closed = Some(Closure::Throttled)
            }
            Some(Err(error)) => state.closed = Some(Closure::Failed(error.to_string())),
            _ => {}
        }
        state.serving += 1;
        self.turned.notify_all();
        Some(waited + outcome?.ok()?)
    }

    pub fn closure(&self) -> Option<Closure> {
        self.state().closed.clone()
    }

    fn wait_for_turn(&self) -> bool {
        let mut state = self.state();
        let ticket = state.tickets;
        state.tickets += 1;
        let state = self.turned.wait_while(state, |state| state.serving != ticket);
        state.expect("nothing panics while holding it").closed.is_none()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics while holding it")
    }
}
