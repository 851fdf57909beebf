//! `dcap.verify` and `dcap.verify-cached`.

use trustbench_measure::{Measurement, Step, Warning, sample_concurrently, timed};

use crate::{OwnQuote, Rejection, Verdict, Verifier, plan};

/// Measures a quote that verifies, whatever its status, and warns of what speaks against it.
pub fn measure(
    step: &Step,
    verifier: &Verifier,
    quote: &OwnQuote,
    warnings: &mut Vec<Warning>,
) -> Measurement {
    let first = match verifier.verify(&quote.bytes) {
        Ok(verdict) => verdict,
        Err(rejection) => return Measurement::failed(&step.series, rejection),
    };
    warnings.extend(caveats(&first));
    sample_concurrently(step.budget, &mut vec![(); plan::workers(step)], |()| {
        let (duration, outcome) = timed(|| verifier.verify(&quote.bytes));
        if check(outcome, quote)? != first {
            return Err("the quote's status changed between verifications".to_owned());
        }
        Ok(duration)
    })
    .into_measurement(&step.series)
}

/// A verification that succeeds has not compared the report data.
pub fn check(outcome: Result<Verdict, Rejection>, quote: &OwnQuote) -> Result<Verdict, String> {
    let verdict = outcome.map_err(|rejection| rejection.to_string())?;
    if verdict.report_data != quote.report_data {
        return Err("the verified report data is not the quote's".to_owned());
    }
    Ok(verdict)
}

/// Why a verifier that guards something might refuse this genuine quote.
pub fn caveats(verdict: &Verdict) -> impl Iterator<Item = Warning> + use<> {
    let service_td = verdict.has_service_td.then(|| Warning {
        code: "quote-service-td".to_owned(),
        message: "The quote is genuine, but its guest is bound to a service trust domain, such as \
                  one that can migrate it."
            .to_owned(),
        remedy: "The timings stand. Before trusting the guest, check which service that is."
            .to_owned(),
    });
    let debug_mode = verdict.is_debuggable.then(|| debug_warning("quote"));
    [status_warning(verdict), debug_mode, service_td].into_iter().flatten()
}

/// `subject` is "quote" or "report".
pub fn debug_warning(subject: &str) -> Warning {
    Warning {
        code: "quote-debug-mode".to_owned(),
        message: format!(
            "The {subject} is genuine, but was made in debug mode, where the host can look inside."
        ),
        remedy: format!("The timings stand. Do not accept such a {subject} as proof of anything."),
    }
}

fn status_warning(verdict: &Verdict) -> Option<Warning> {
    if verdict.is_up_to_date() {
        return None;
    }
    let advisories = match &verdict.advisories[..] {
        [] => "no advisories".to_owned(),
        advisories => format!("advisories {}", advisories.join(", ")),
    };
    Some(Warning {
        code: "quote-not-up-to-date".to_owned(),
        message: format!(
            "The quote is genuine, but its status is {}, with {advisories}.",
            verdict.status
        ),
        remedy: "The timings stand. Before trusting the platform that made the quote, update or \
                 reconfigure it as Intel advises."
            .to_owned(),
    })
}
