//! `azure.generate`: how a confidential VM on Azure attests.
//!
//! Such a guest runs behind a paravisor, and has no configfs-tsm. The hardware's report stands in
//! its vTPM and binds a key there, and a quote by that key makes the proof fresh.

pub mod report;

use trustbench_measure::{Finding, Measurement, Step, Warning, sample};
use trustbench_tpm::{Address, Config, Error, ParavisorTpm};

use crate::Provider;
pub use report::ParavisorReport;

pub const NOT_ON_AZURE: &str = "not a confidential VM behind a paravisor, as on Azure";
const NO_REPORT: &str = "the TPM holds no report of a confidential VM's paravisor";

/// The TPM in which to look for a paravisor's report.
#[derive(Clone, Debug)]
pub struct Vtpm(Config);

/// A vTPM that has shown a confidential VM's report.
struct Found {
    tpm: ParavisorTpm,
    hardware: Provider,
    binds_key: bool,
}

impl Vtpm {
    /// None where there can be no report, so that other hosts' TPMs are left alone.
    pub fn new(config: Config, has_paravisor: bool) -> Option<Self> {
        Some(Self(config)).filter(|vtpm| has_paravisor || vtpm.is_software())
    }

    /// A software TPM can be loaded with a recorded report. Its times are a series of their own.
    pub(crate) fn is_software(&self) -> bool {
        matches!(self.0.address, Some(Address::Swtpm { .. }))
    }

    pub(crate) fn measure(&self, step: &Step, warnings: &mut Vec<Warning>) -> Measurement {
        let Found { mut tpm, binds_key, .. } = match self.find() {
            Ok(Some(found)) => found,
            Ok(None) => return Measurement::skipped(&step.series, NO_REPORT),
            Err(error) => return error.measurement(&step.series),
        };
        warnings.extend((!binds_key).then(other_key_warning));
        let samples = sample(step.budget, || {
            let (reading, report) = tpm.read_report()?;
            ParavisorReport::parse(&report).map_err(unreadable)?;
            Ok::<_, Error>(reading + tpm.quote()?)
        });
        Measurement { retries: tpm.retries(), ..samples.into_measurement(&step.series) }
    }

    /// None for a software TPM that holds no report of a confidential VM.
    pub(crate) fn diagnose(&self) -> Option<Finding> {
        let (ready, detail, remedy) = match self.find() {
            Ok(None) if self.is_software() => return None,
            Ok(None) => (false, NO_REPORT.to_owned(), None),
            Ok(Some(Found { hardware, binds_key, .. })) => {
                let detail =
                    format!("{hardware} guest behind a paravisor, which attests through its vTPM");
                (true, detail, (!binds_key).then(|| other_key_warning().message))
            }
            Err(error) => (false, error.to_string(), error.remedy().map(Into::into)),
        };
        Some(Finding { subject: "Azure confidential VM".to_owned(), ready, detail, remedy })
    }

    fn find(&self) -> Result<Option<Found>, Error> {
        let mut tpm = match ParavisorTpm::open(&self.0) {
            Ok(Some(tpm)) => tpm,
            // Nothing says that this is such a VM, and the TPM's own suite reports its troubles.
            Err(_) if self.is_software() => return Ok(None),
            outcome => return outcome.map(|_| None),
        };
        let bytes = match tpm.read_report() {
            // Other makers use this index too, and need not let the owner read it.
            Err(Error::Refused { .. }) if self.is_software() => return Ok(None),
            outcome => outcome?.1,
        };
        if !ParavisorReport::is_start_of_one(&bytes) {
            return Ok(None);
        }
        let report = match ParavisorReport::parse(&bytes) {
            Err(report::NOT_CONFIDENTIAL) => return Ok(None),
            outcome => outcome.map_err(unreadable)?,
        };
        let binds_key = tpm.key_modulus()? == report.key_modulus;
        Ok(Some(Found { tpm, hardware: report.hardware, binds_key }))
    }
}

fn unreadable(problem: &str) -> Error {
    Error::Malformed(format!("the paravisor's report {problem}"))
}

fn other_key_warning() -> Warning {
    Warning {
        code: "paravisor-other-key".to_owned(),
        message: "The paravisor's report binds another key than the vTPM's attestation key, so a \
                  verifier would refuse these quotes."
            .to_owned(),
        remedy: "The timings stand. On a real VM, a restart makes the key and the report again."
            .to_owned(),
    }
}
