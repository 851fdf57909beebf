//! The suites, set up as the command line says.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use trustbench_dcap::{DcapSuite, NamedCertificates, QuoteFile, Vtpm};
use trustbench_measure::Suite;
use trustbench_tasks::TaskSuite;
use trustbench_tls::TlsSuite;
use trustbench_tpm::TpmSuite;

use crate::args::Setup;
use crate::catalog::SuiteName;
use crate::host;

pub struct Suites {
    pub tpm: TpmSuite,
    dcap: DcapSuite,
    tls: TlsSuite,
    tasks: TaskSuite,
}

impl Suites {
    /// Reads the files that `setup` names, and touches nothing else.
    pub fn new(setup: &Setup, state_dir: &Path, quote_seed: Vec<u8>) -> Result<Self> {
        let load = |quote| QuoteFile::load(quote, setup.collateral.as_deref(), setup.at);
        let named = setup.pcs_certificate.as_deref().map(NamedCertificates::load).transpose()?;
        let pcs = setup.pcs.clone().map(|pcs| pcs.trusting(named));
        let dcap = DcapSuite::new(trustbench_dcap::Config {
            quote: setup.quote.as_deref().map(load).transpose()?,
            pcs: pcs.clone(),
            scratch: state_dir.join("scratch"),
        });
        let tpm = trustbench_tpm::Config {
            address: setup.tpm.clone(),
            state_dir: state_dir.to_owned(),
            quote_seed,
        };
        let dcap = dcap.with_vtpm(Vtpm::new(tpm.clone(), host::paravisor().is_some()));
        let tasks = TaskSuite::new(tpm.clone(), pcs);
        Ok(Self { tpm: TpmSuite::new(tpm), dcap, tls: TlsSuite::new(), tasks })
    }

    /// Has no TPM command keep other software waiting for seconds.
    pub fn forgo_long_commands(&mut self) {
        self.tpm.forgo_long_commands();
        self.tasks.forgo_long_commands();
    }

    /// In running order.
    pub fn all(&mut self) -> Vec<(SuiteName, &mut dyn Suite)> {
        vec![
            (SuiteName::Tpm, &mut self.tpm),
            (SuiteName::Dcap, &mut self.dcap),
            (SuiteName::Tls, &mut self.tls),
            (SuiteName::Task, &mut self.tasks),
        ]
    }

    /// The payload's `tpm` object. Asks the TPM, unless its suite has run.
    pub fn tpm_facts(&mut self) -> Result<Option<Value>> {
        Ok(self.tpm.info().map(serde_json::to_value).transpose()?)
    }
}
