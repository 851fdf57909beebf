use serde_json::{Value, json};

use super::conclude;
use crate::payload::Payload;

#[test]
fn each_shared_case_has_its_verdict() {
    let text = include_str!("../../../backend/tests/method/verdict_cases.json");
    let shared: Value = serde_json::from_str(text).unwrap();
    for case in shared["cases"].as_array().unwrap() {
        let machine = &shared["machines"][case["machine"].as_str().unwrap()];
        let payload = Payload::parse(payload(case, machine).to_string().as_bytes()).unwrap();
        let conclusion = serde_json::to_value(conclude(&payload)).unwrap();

        assert_eq!(conclusion["verdict"], case["verdict"], "{}: {conclusion}", case["name"]);
        let words = format!("{} {}", conclusion["headline"], conclusion["lines"]);
        for phrase in case["says"].as_array().into_iter().flatten() {
            assert!(words.contains(phrase.as_str().unwrap()), "{}: {words}", case["name"]);
        }
    }
}

/// As `backend/tests/rankings/test_verdicts.py` reads a case.
fn payload(case: &Value, machine: &Value) -> Value {
    let or = |name: &str, default: Value| case.get(name).cloned().unwrap_or(default);
    let nanos = |ms: &Value| (ms.as_f64().unwrap() * 1e6).round() as u64;
    let mut times = machine["ms"].as_object().unwrap().clone();
    let factor = case["factor"].as_f64().unwrap_or(1.0);
    times.values_mut().for_each(|ms| *ms = json!(ms.as_f64().unwrap() * factor));
    times.extend(case["ms"].as_object().cloned().unwrap_or_default());

    let measured = times.iter().map(|(metric, ms)| {
        let stalls = case["stalls_ms"][metric].as_array().into_iter().flatten();
        let samples: Vec<_> = [ms; 9].into_iter().chain(stalls).map(nanos).collect();
        let swap = case["swap_ms"].get(metric).map(nanos);
        json!({"metric": metric, "status": "ok", "samples_ns": samples, "swap_ns": swap,
               "custom": case["custom"] == true})
    });
    let failed = case["failed"].as_array().into_iter().flatten();
    let failed = failed.map(|metric| json!({"metric": metric, "status": "failed"}));

    let mut tpm = machine["tpm"].clone();
    tpm["transport"] = or("transport", json!("device"));
    tpm["firmware"] = or("firmware", tpm["firmware"].clone());
    json!({
        "format": 1,
        "profile": or("profile", json!("standard")),
        "started_at": "2026-01-31T12:00:00Z",
        "finished_at": "2026-01-31T12:01:30Z",
        "host": {"public_key": "", "guest": or("guest", json!(false)), "cpu": machine["cpu"]},
        "tpm": (case["tpm"] != false).then_some(tpm),
        "warnings": or("warnings", json!([])),
        "measurements": measured.chain(failed).collect::<Vec<_>>(),
    })
}
