//! Which tier a server gave a run, and why.

use super::layout::field;
use crate::evidence::Standing;
use crate::terminal::inert;

pub fn render(Standing { status, trust, .. }: &Standing) -> String {
    let line = |name: &str, text: String| field(name, &inert(&format!("{text:.2000}")));
    if trust.evidence == "pending" {
        return line("Tier", "The server is still checking. The run's page will show it.".into());
    }
    let mut text = String::new();
    if status != "accepted" {
        text += &line("Status", format!("{status}, so the run is in no ranking."));
    }
    let mut said = Vec::new();
    for (subject, name) in [("tpm", "TPM tier"), ("cpu", "CPU tier")] {
        let suites: Vec<_> = trust.suites.iter().filter(|each| each.subject == subject).collect();
        let Some(first) = suites.first() else { continue };
        let names: Vec<_> = suites.iter().map(|each| each.suite.as_str()).collect();
        let mut words = vec![format!("{} ({}).", first.tier, names.join(", "))];
        words.extend(first.reasons.iter().filter(|reason| !said.contains(reason)).cloned());
        said.extend(&first.reasons);
        text += &line(name, words.join(" "));
    }
    if let Some(remedy) = trust.suites.iter().find_map(|each| each.remedy.clone()) {
        text += &line("To verify", remedy);
    }
    let witness = &trust.witness;
    if witness.status != "absent" && !said.contains(&&witness.reason) {
        text +=
            &line("Timing", format!("{}. {}", witness.status.replace('-', " "), witness.reason));
    }
    text
}

/// The same line, where the agent knows the tier without asking.
pub fn signed(reason: &str) -> String {
    field("Tier", &format!("signed. {reason}"))
}
