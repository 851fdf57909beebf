//! `show` for a paper: several files, Markdown, LaTeX and raw samples.

use std::process::Command;

use serde_json::json;

use crate::sandbox::Sandbox;
use crate::signed::{ok, payload, seal};

const AWKWARD: &str = r"[a&b_1%] *#$~^\{x}|<é>--";

fn labelled(labels: [&str; 2]) -> Sandbox {
    let sandbox = Sandbox::new();
    let ramp = |unit_ns: u64| [4, 5, 6, 4, 5, 6, 4, 5, 6, 5].map(|units| units * unit_ns);
    for (name, label, nested_ns) in [("a", labels[0], 125_000), ("b", labels[1], 200_000)] {
        let mut run = payload(json!([
            ok("tls.single", &ramp(100_000)),
            ok("tls.nested", &ramp(nested_ns)),
            if name == "a" {
                ok("tpm.seal", &[9_000_000])
            } else {
                json!({"metric": "tpm.seal", "status": "failed", "reason": label})
            },
        ]));
        run["label"] = label.into();
        sandbox.write(name, seal(&run));
    }
    sandbox
}

#[test]
fn several_files_stand_side_by_side_under_their_labels() {
    let sandbox = labelled(["old", "new"]);
    (sandbox.agent("show a b").exits(0))
        .prints("TPM old new tpm.seal 9.00 ms failed")
        .prints("tls.nested 1 MiB (p5) 500 µs 800 µs")
        .prints("Time added old new tls.nested 1 MiB +25% +100%")
        .prints("Throughput lost old new tls.nested 1 MiB 20% 50%");
    sandbox.agent("show a b --format markdown").prints("| tpm.seal | 9.00 ms | failed |");
    assert_eq!(sandbox.agent("show a b --format json").json()[1]["label"], "new");
    labelled(["same"; 2]).agent("show a b").prints("TPM same (a) same (b)");
}

#[test]
fn csv_and_json_have_the_deviation_an_interval_and_both_costs_of_nesting() {
    let sandbox = labelled(["old", "new"]);
    let shown = sandbox.agent("show b --format json").exits(0).json();
    let figure = |name: &str| shown["measurements"][1][name].as_f64().unwrap();
    assert!((figure("stdev_ms") - 0.163_299_316).abs() < 1e-9);
    assert_eq!(["median_ci_low_ms", "median_ci_high_ms"].map(figure), [0.8, 1.2]);
    assert_eq!(["time_added_percent", "throughput_lost_percent"].map(figure), [100.0, 50.0]);
    (sandbox.agent("show a b --format csv").exits(0))
        .prints("times_baseline,reason,stdev_ms,median_ci_low_ms,median_ci_high_ms,")
        .prints(",0.8,1.2,100.0,50.0,false,new,b");
}

#[test]
fn samples_come_one_to_a_row() {
    let sandbox = labelled(["old", "new"]);
    let csv = sandbox.agent("show a b --samples").exits(0).stdout;
    let lines: Vec<_> = csv.lines().collect();
    assert_eq!(lines.len(), 1 + 21 + 20);
    assert_eq!(
        lines[0],
        "label,file,metric,params,bytes,chunk,concurrency,index,sample_ns,sample_ms"
    );
    assert_eq!(lines[21], "old,a,tpm.seal,,,,,0,9000000,9.0");
    assert!(lines[41].ends_with(",1048576,16384,1,9,1000000,1.0"), "{}", lines[41]);
    assert_eq!(sandbox.agent("show a --samples --format json").json()[1]["sample_ns"], 500_000);
    sandbox.agent("show a --samples --format latex").exits(2);
}

#[test]
fn a_label_stays_text_in_markdown_and_latex() {
    let sandbox = labelled(["a&b_1%", "<b>|@me*"]);
    sandbox.agent("show a b --format latex").prints(r"\toprule TPM & a\&b\_1\% &");
    (sandbox.agent("show a b --format markdown"))
        .prints(r"| TPM | a&amp;b\_1% | &lt;b&gt;\|@&#8203;me\* |");
}

#[test]
#[cfg_attr(not(has_latex), ignore = "needs pdflatex with booktabs")]
fn the_latex_compiles() {
    let sandbox = labelled(["a&b_1%", AWKWARD]);
    let tables = ["show a", "show b", "show a b", "compare a b"]
        .map(|line| sandbox.agent(&format!("{line} --format latex")).exits(0).stdout);
    let preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}";
    sandbox.write("paper.tex", format!("{preamble}\n{}\\end{{document}}", tables.join("\n")));
    let mut latex = Command::new("pdflatex");
    latex.args(["-halt-on-error", "-interaction=nonstopmode", "paper.tex"]);
    let output = latex.current_dir(sandbox.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
