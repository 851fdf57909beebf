//! Reading result files, and what `show` makes of them.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::signed::{example, ok, payload, seal};

fn holding(payload: &Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("r", seal(payload));
    sandbox
}

#[test]
fn the_table_gives_rates_overhead_and_multiples_from_the_samples() {
    let upload = |metric, nanos: u64| {
        json!({"metric": metric, "params": {"bytes": 1 << 20}, "status": "ok", "failures": 0,
               "samples_ns": [nanos, nanos], "app_bytes": 2 << 20, "cpu_ns": nanos})
    };
    let serving = |metric, elapsed_ns: u64| {
        json!({"metric": metric, "params": {"concurrency": 5}, "status": "ok",
               "samples_ns": [1_000_000, 1_000_000], "elapsed_ns": elapsed_ns})
    };
    let skipped = |metric| json!({"metric": metric, "status": "skipped", "reason": "no guest"});
    let sandbox = holding(&payload(json!([
        {"metric": "tpm.random", "status": "ok", "samples_ns": [1_000_000, 7_000_000], "retries": 3},
        upload("tls.single", 2_000_000),
        upload("tls.nested", 3_000_000),
        ok("task.unlock", &[1_500_000_000]),
        ok("task.unlock-baseline", &[500_000]),
        serving("task.tls-tpm-key", 400_000_000),
        serving("task.tls-tpm-key-baseline", 1_000_000),
        skipped("dcap.generate"),
        skipped("snp.generate"),
        ok("from.a-newer-agent", &[25_000]),
    ])));
    (sandbox.agent("show r").exits(0))
        .prints("took 1 min 30 s")
        .prints("tpm.random 4.00 ms 6.70 ms 2 8.00 kB/s")
        .prints("0 failed and 3 resent")
        .prints("tls.nested 1 MiB 3.00 ms 3.00 ms 3.00 ms 2 333 MiB/s 1.50 +50%")
        .prints("task.unlock 1.50 s 1.50 s 1 0.67 op/s 3000×")
        .prints("5.00 op/s 400×")
        .prints("no guest dcap.generate, snp.generate")
        .prints("from.a-newer-agent 25.0 µs");
    let random = &sandbox.agent("show r --format json").json()["measurements"][0];
    assert_eq!((&random["p99_ms"], &random["ops_per_s"]), (&json!(6.94), &json!(250.0)));
    sandbox.agent("show r --format csv").prints("tls.single,bytes=1048576,ok,2,0,0,2.0,");
}

#[test]
fn a_file_saved_by_another_program_reads_the_same() {
    let sandbox = Sandbox::new();
    let clean = example();
    sandbox.write("r", &clean);
    let expected = sandbox.agent("show r").exits(0).stdout;
    let marked = format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n"));
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    for variant in [
        marked.clone().into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(&clean, u16::to_le_bytes),
        utf16(&clean, u16::to_be_bytes),
        [utf16(&marked, u16::to_le_bytes), vec![0x1a]].concat(),
        [utf16(&marked, u16::to_be_bytes), vec![b'\n']].concat(),
        format!("\u{feff}{marked}\u{1a}").into_bytes(),
    ] {
        sandbox.write("r", variant);
        assert_eq!(sandbox.agent("show r").exits(0).stdout, expected);
    }
}

#[test]
fn every_reader_refuses_a_bad_file_and_names_the_cause() {
    let server = crate::server::Server::accepting();
    let good = payload(json!([ok("tpm.random", &[1])]));
    let with = |field: &str, value: Value| {
        let mut payload = good.clone();
        payload[field] = value;
        seal(&payload)
    };
    let mut forged: Value = serde_json::from_str(&example()).unwrap();
    forged["payload"] = serde_json::from_str::<Value>(&seal(&good)).unwrap()["payload"].clone();
    let sandbox = holding(&good);
    for (text, cause) in [
        (forged.to_string(), "changed after it was signed"),
        (String::new(), "it is empty"),
        (example()[..100].to_owned(), "cut short"),
        ("metric,n".to_owned(), "not JSON"),
        (good.to_string(), "not the signed file"),
        (example().replace("run.v1", "run.v9"), "payloadType"),
        (with("format", json!(2)), "format 2"),
        (with("deep", (0..200).fold(json!(0), |inner, _| json!([inner]))), "recursion limit"),
        (with("measurements", json!([ok("tpm.random", &[])])), "no samples"),
        (with("measurements", json!([ok("tpm.random", &[0])])), "a time of zero"),
        (" ".repeat(17 << 20), "limit of 16 MiB"),
    ] {
        sandbox.write("bad", text);
        for line in ["show bad", "compare r bad", &format!("submit bad --to {} --yes", server.url)]
        {
            sandbox.agent(line).exits(1).says("bad is not a valid result").says(cause);
        }
    }
    sandbox.agent("show missing").exits(1).says("cannot read missing");
    assert!(server.requests().is_empty());
}

#[test]
fn text_from_a_file_stays_text_in_terminals_and_spreadsheets() {
    let hostile = "=1+1;@A1\x1b[2J\u{9b}\u{202e}\r\n";
    let mut payload = payload(json!([
        {"metric": hostile, "params": {hostile: hostile}, "status": "ok", "samples_ns": [1]},
        {"metric": "tpm.seal", "status": "failed", "reason": hostile},
    ]));
    payload["host"]["cpu"]["brand"] = hostile.into();
    payload["tpm"][hostile] = hostile.into();
    let sandbox = holding(&payload);
    sandbox.write("clean", example());
    for format in ["table", "json", "csv"] {
        for command in ["show r", "compare clean r"] {
            let text = sandbox.agent(&format!("{command} --format {format}")).exits(0).stdout;
            assert!(text.contains("1+1") && !text.contains(['\x1b', '\u{9b}', '\u{202e}', '\r']));
            let has_formula = text.split([',', ';', '\n']).any(|cell| cell.starts_with(['=', '@']));
            assert!(format != "csv" || !has_formula, "{text}");
        }
    }
}
