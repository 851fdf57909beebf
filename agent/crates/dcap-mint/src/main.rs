//! Writes a quote or a report, its collateral and their root into a folder.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use hex::FromHex;
use trustbench_dcap_mint::snp::{Guest, Minted, SnpMint};
use trustbench_dcap_mint::{Mint, STANDARD_PPID, STANDARD_REPORT_DATA};

const USAGE: &str = "usage: dcap-mint FOLDER [--report-data HEX] [--ppid HEX] | FOLDER --snp";

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let folder = arguments.next().filter(|folder| !folder.starts_with('-')).context(USAGE)?;
    let (mut report_data, mut ppid) = (STANDARD_REPORT_DATA, STANDARD_PPID);
    while let Some(flag) = arguments.next() {
        if flag == "--snp" {
            return write_report(&folder);
        }
        let value = arguments.next().context(USAGE)?;
        match flag.as_str() {
            "--report-data" => {
                report_data = FromHex::from_hex(value).context("--report-data takes 64 bytes")?;
            }
            "--ppid" => ppid = FromHex::from_hex(value).context("--ppid takes 16 bytes")?,
            _ => bail!(USAGE),
        }
    }

    let mint = Mint::new()?;
    let collateral = serde_json::to_string_pretty(&mint.collateral()?)? + "\n";
    let quote = mint.quote(&report_data, &ppid)?;
    write(
        &folder,
        [
            ("quote.bin", &quote),
            ("collateral.json", collateral.as_bytes()),
            ("root.der", mint.root_der()),
        ],
    )
}

fn write_report(folder: &str) -> Result<()> {
    let mint = SnpMint::new(4096)?;
    let Minted { report, certificate } = mint.report(Guest::STANDARD)?;
    write(
        folder,
        [("report.bin", &report), ("vcek.der", &certificate), ("ask.der", &mint.signer_der()?)],
    )
}

fn write(folder: &str, files: [(&str, &[u8]); 3]) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {folder}"))?;
    for (name, content) in files {
        let path = Path::new(folder).join(name);
        fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
