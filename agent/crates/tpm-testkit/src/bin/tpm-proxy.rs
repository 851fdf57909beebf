//! The test proxy as a program, for tests in other languages.

use std::io::{self, BufRead};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::json;
use trustbench_tpm_testkit::{Chip, Client, Delays, Injection, Proxy, Selector, Swtpm};

const USAGE: &str = "\
usage: tpm-proxy [--tpm-port PORT | --chip FILE [--untimed]] [--preset nuvoton-1.3]
                 [--delay COMMAND=MS]... [--fault COMMAND=FAULT[,after=N][,times=N]]... [--log]

Listens on a free loopback port, in front of the swtpm at PORT or else one of its own, and stops
when standard input closes. It prints JSON lines:

  {address, port, tpm_port}                    once, when it is ready
  {command, key, request, response_code}       with --log, for every command
  {handles, lockout_counter, pcr16}            for each line `status` on standard input
  {faults: 0}                                  for each line `clear`, which removes all faults

--chip imitates the chip in FILE: what `trustbench-agent doctor --diagnostic` saved, or a line of
TPMScan's chips.jsonl. With --untimed, it answers at swtpm's speed.

COMMAND is *, a name such as Sign, or a name and key type such as Sign/rsa or Sign/ecc.
FAULT is retry, a response code such as 0x101, hang, truncate, corrupt@OFFSET,
freeze@MILLISECONDS or tpm12.";

#[derive(Default)]
struct Options {
    tpm_port: Option<u16>,
    chip: Option<Chip>,
    untimed: bool,
    delays: Delays,
    injections: Vec<Injection>,
    log: bool,
}

fn main() -> ExitCode {
    match parse(env::args().skip(1)) {
        Err(_) if env::args().any(|argument| argument == "--help") => println!("{USAGE}"),
        Ok(options) => serve(options),
        Err(error) => {
            eprintln!("tpm-proxy: {error}\n\n{USAGE}");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

fn serve(options: Options) {
    let mut own_tpm = None;
    let start = || options.chip.as_ref().map_or_else(Swtpm::start, Swtpm::imitating);
    let tpm_port = options.tpm_port.unwrap_or_else(|| own_tpm.insert(start()).port());
    // A second proxy in line lets `status` reach the TPM past the delays, faults and log.
    let inner = Proxy::start(tpm_port);
    let proxy = Arc::new(Proxy::start(inner.port()));
    if let Some(chip) = options.chip {
        proxy.imitate(if options.untimed { chip.without_times() } else { chip });
    }
    proxy.set_delays(options.delays);
    options.injections.into_iter().for_each(|injection| proxy.inject(injection));
    println!("{}", json!({"address": proxy.address(), "port": proxy.port(), "tpm_port": tpm_port}));

    if options.log {
        let proxy = Arc::clone(&proxy);
        thread::spawn(move || print_log(&proxy));
    }
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        match line.trim() {
            "status" => print_status(inner.client()),
            "clear" => {
                proxy.clear_faults();
                println!("{}", json!({"faults": 0}));
            }
            other => eprintln!("tpm-proxy: {other:?} is neither status nor clear"),
        }
    }
}

fn print_log(proxy: &Proxy) {
    loop {
        for exchange in proxy.wait_for_log() {
            let line = json!({
                "command": format!("{:?}", exchange.command),
                "key": exchange.key.map(|key| format!("{key:?}").to_lowercase()),
                "request": hex::encode(&exchange.request),
                "response_code": exchange.response_code(),
            });
            println!("{line}");
        }
    }
}

fn print_status(mut tpm: Client) {
    let status = json!({
        "handles": tpm.loaded_handles(),
        "lockout_counter": tpm.lockout_counter(),
        "pcr16": hex::encode(tpm.pcr_sha256(16)),
    });
    println!("{status}");
}

fn parse(mut arguments: impl Iterator<Item = String>) -> Result<Options, String> {
    let mut options = Options::default();
    while let Some(flag) = arguments.next() {
        let mut value = || arguments.next().ok_or_else(|| format!("{flag} needs a value"));
        match flag.as_str() {
            "--log" => options.log = true,
            "--untimed" => options.untimed = true,
            "--chip" => options.chip = Some(chip(&value()?)?),
            "--tpm-port" => options.tpm_port = Some(number(&value()?)?),
            "--preset" if value()? == "nuvoton-1.3" => options.delays = Delays::nuvoton_1_3(),
            "--delay" => {
                let (selector, milliseconds) = assignment(&value()?)?;
                let delay = Duration::try_from_secs_f64(number::<f64>(&milliseconds)? / 1e3);
                options.delays = options.delays.with(selector, delay.map_err(|e| e.to_string())?);
            }
            "--fault" => options.injections.push(injection(&value()?)?),
            _ => return Err(format!("cannot understand {flag}")),
        }
    }
    if options.chip.is_some() && options.tpm_port.is_some() {
        return Err("--chip needs a swtpm of its own, so it cannot go with --tpm-port".into());
    }
    Ok(options)
}

fn chip(path: &str) -> Result<Chip, String> {
    let json = fs::read_to_string(path).map_err(|error| format!("cannot read {path}: {error}"))?;
    json.parse().map_err(|error| format!("{path} does not describe a chip: {error}"))
}

fn injection(text: &str) -> Result<Injection, String> {
    let (selector, rest) = assignment(text)?;
    let mut parts = rest.split(',');
    let injection = Injection::new(selector, parts.next().unwrap_or_default().parse()?);
    parts.try_fold(injection, |injection, part| match part.split_once('=') {
        Some(("after", count)) => Ok(injection.after(number(count)?)),
        Some(("times", count)) => Ok(injection.times(number(count)?)),
        _ => Err(format!("{part:?} is neither after=N nor times=N")),
    })
}

fn assignment(text: &str) -> Result<(Selector, String), String> {
    let (selector, value) = text.split_once('=').ok_or_else(|| format!("{text:?} has no ="))?;
    Ok((selector.parse()?, value.to_owned()))
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("{text:?} is not a fitting number"))
}
