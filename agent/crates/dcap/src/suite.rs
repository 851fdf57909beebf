//! The suite as the command line sees it.

use std::path::PathBuf;

use trustbench_measure::{
    Finding, Measurement, Profile, Recorder, Series, Step, Suite, Warning, interrupt,
};

use crate::azure::NOT_ON_AZURE;
use crate::metrics::verify_report::{self, NO_CERTIFICATE};
use crate::metrics::{fetch, fs_baseline, generate, verify};
use crate::plan::Metric;
use crate::{
    Collateral, FetchError, OwnQuote, OwnReport, PcsAddress, Provider, QuoteFile, Quoter, Root,
    Verifier, Vtpm, tsm, vector,
};

const NO_COLLATERAL: &str = "the quote has no collateral: give --collateral or --pcs";
const NO_SERVICE: &str = "needs your own quote (--quote) and a collateral service (--pcs)";
const IS_A_REPORT: &str = "--quote names an SEV-SNP report, which the metric snp.verify verifies";
const IS_A_QUOTE: &str = "--quote names a TDX or SGX quote, which the metric dcap.verify verifies";
const BEHIND_PARAVISOR: &str =
    "this confidential VM attests through its paravisor's vTPM, which azure.generate measures";

#[derive(Clone, Debug)]
pub struct Config {
    /// Verified instead of the standard vectors.
    pub quote: Option<QuoteFile>,
    /// The only place that collateral is ever fetched from.
    pub pcs: Option<PcsAddress>,
    /// For `dcap.fs-baseline`. It is made if missing, and nothing is left in it.
    pub scratch: PathBuf,
}

pub struct DcapSuite {
    quote: OwnQuote,
    report: OwnReport,
    vtpm: Option<Vtpm>,
    pcs: Option<PcsAddress>,
    scratch: PathBuf,
    /// Fetched at most once, for a quote that came without a collateral file.
    fetched: Option<Result<Collateral, FetchError>>,
    // Only this crate's tests can replace these two, so no run reports a stand-in.
    pub(crate) root: Root<'static>,
    pub(crate) report_root: PathBuf,
}

/// What one run carries from step to step.
#[derive(Default)]
struct Progress {
    /// Whether any step fits the user's file. If none does, the wrong metric was asked for.
    verifies_file: bool,
    fetch: fetch::Sweep,
    tdx: generate::Sweep,
    snp: generate::Sweep,
    warnings: Vec<Warning>,
}

impl DcapSuite {
    pub fn new(Config { quote, pcs, scratch }: Config) -> Self {
        let (quote, report) = match quote {
            Some(QuoteFile::Dcap(quote)) => (Some(quote), None),
            Some(QuoteFile::Snp(report)) => (None, Some(report)),
            None => (None, None),
        };
        Self {
            root: if quote.is_some() { Root::Intel } else { vector::ROOT },
            // No service has collateral for a minted quote.
            pcs: pcs.filter(|_| quote.is_some()),
            quote: quote.unwrap_or_else(vector::quote),
            report: report.unwrap_or_else(OwnReport::standard),
            vtpm: None,
            scratch,
            fetched: None,
            report_root: tsm::REPORT_ROOT.into(),
        }
    }

    /// For `azure.generate`.
    pub fn with_vtpm(self, vtpm: Option<Vtpm>) -> Self {
        Self { vtpm, ..self }
    }

    /// Why a metric cannot take the user's file. A standard vector in its place would mislead.
    fn mismatch(&self, metric: Metric) -> Option<&'static str> {
        match metric {
            Metric::Verify | Metric::VerifyCached | Metric::VerifyFetch => {
                (self.report.kind != vector::NAME).then_some(IS_A_REPORT)
            }
            Metric::VerifyReport => (self.quote.kind != vector::NAME).then_some(IS_A_QUOTE),
            _ => None,
        }
    }

    fn is_behind_paravisor(&self) -> bool {
        self.vtpm.as_ref().is_some_and(|vtpm| !vtpm.is_software())
    }

    fn series(&self, metric: Metric) -> Series {
        let series = Series::new(metric.name());
        match metric {
            Metric::Generate(_) | Metric::FsBaseline => series,
            Metric::GenerateOnAzure => {
                let is_software = self.vtpm.as_ref().is_some_and(Vtpm::is_software);
                series.with("attester", if is_software { "software" } else { "paravisor" })
            }
            Metric::VerifyReport => series.with("vector", self.report.kind),
            _ => series.with("vector", self.quote.kind),
        }
    }

    fn measure(&mut self, step: &Step, progress: &mut Progress) -> Measurement {
        let Progress { verifies_file, fetch, tdx, snp, warnings } = progress;
        let series = &step.series;
        let metric = Metric::named(&series.metric);
        if let Some(reason) = metric.and_then(|metric| self.mismatch(metric)) {
            let outcome = if *verifies_file { Measurement::skipped } else { Measurement::failed };
            return outcome(series, reason);
        }
        match metric {
            Some(metric @ (Metric::Verify | Metric::VerifyCached)) => {
                let verifier = match self.verifier() {
                    None => return Measurement::skipped(series, NO_COLLATERAL),
                    Some(Ok(verifier)) if metric == Metric::Verify => Ok(verifier),
                    Some(Ok(verifier)) => verifier.cached(&self.quote.bytes),
                    Some(Err(error)) => {
                        if matches!(error, FetchError::Throttled(_)) {
                            fetch.stop_for_throttling(warnings);
                        }
                        return Measurement::failed(series, error);
                    }
                };
                match verifier {
                    Ok(verifier) => verify::measure(step, &verifier, &self.quote, warnings),
                    Err(rejection) => Measurement::failed(series, rejection),
                }
            }
            Some(Metric::VerifyFetch) => match &self.pcs {
                Some(pcs) => fetch.measure(step, (pcs, self.root, &self.quote), warnings),
                None => Measurement::skipped(series, NO_SERVICE),
            },
            Some(Metric::VerifyReport) => verify_report::measure(step, &self.report, warnings),
            Some(Metric::GenerateOnAzure) => match &self.vtpm {
                Some(vtpm) => vtpm.measure(step, warnings),
                None => Measurement::skipped(series, NOT_ON_AZURE),
            },
            Some(Metric::Generate(_)) if self.is_behind_paravisor() => {
                Measurement::skipped(series, BEHIND_PARAVISOR)
            }
            Some(Metric::Generate(provider)) => {
                let sweep = if provider == Provider::Tdx { tdx } else { snp };
                sweep.measure(step, &self.report_root, provider, warnings)
            }
            Some(Metric::FsBaseline) => fs_baseline::measure(step, &self.scratch),
            None => Measurement::skipped(series, "not a metric of the DCAP suite"),
        }
    }

    /// None if there is neither a collateral file nor a service.
    fn verifier(&mut self) -> Option<Result<Verifier, FetchError>> {
        if let Some(collateral) = self.quote.collateral.clone() {
            return Some(Ok(Verifier::new(self.root, collateral, self.quote.at)));
        }
        let pcs = self.pcs.as_ref()?;
        let fetched = self.fetched.get_or_insert_with(|| pcs.fetch(&self.quote.bytes)).clone();
        Some(fetched.map(|collateral| fetch::fetched_verifier(self.root, collateral, &self.quote)))
    }

    /// False where it is plain beforehand that a metric will be skipped, so that one line says so.
    fn is_worth_sweeping(&self, metric: Metric) -> bool {
        match metric {
            _ if self.mismatch(metric).is_some() => false,
            Metric::VerifyReport => !self.report.certificates.is_empty(),
            Metric::Verify | Metric::VerifyCached => {
                self.quote.collateral.is_some() || self.pcs.is_some()
            }
            Metric::VerifyFetch => self.pcs.is_some(),
            Metric::Generate(provider) => Quoter::open_in(&self.report_root, provider).is_ok(),
            Metric::GenerateOnAzure | Metric::FsBaseline => true,
        }
    }

    fn diagnose_verification(&self) -> Finding {
        let name = self.quote.kind;
        let outcome = match (self.quote.collateral.clone(), &self.pcs) {
            (Some(collateral), _) => Verifier::new(self.root, collateral, self.quote.at)
                .verify(&self.quote.bytes)
                .map(|verdict| format!("the {name} quote verifies as {}", verdict.status))
                .map_err(|rejection| rejection.to_string()),
            (None, Some(_)) => Ok(format!("the {name} quote's collateral will be fetched")),
            (None, None) => Err(NO_COLLATERAL.to_owned()),
        };
        let remedy = "Give the collateral of this quote's platform, and a time at which it held.";
        finding("Quote verification", outcome.map_err(|detail| (detail, remedy)))
    }

    fn diagnose_report(&self) -> Finding {
        let OwnReport { report, kind, .. } = &self.report;
        let outcome = match self.report.verifier().map(|verifier| verifier?.verify(report)) {
            Some(Ok(())) => Ok(format!("the {kind} report verifies")),
            Some(Err(rejection)) => Err(rejection.to_string()),
            None => Err(NO_CERTIFICATE.to_owned()),
        };
        let remedy = "Give the VCEK or VLEK that signed this report, and a time at which it held.";
        finding("SEV-SNP verification", outcome.map_err(|detail| (detail, remedy)))
    }

    fn diagnose_generation(&self, subject: &str, provider: Provider) -> Finding {
        let outcome = Quoter::open_in(&self.report_root, provider)
            .map(|_| "the kernel offers reports through configfs-tsm".to_owned())
            .map_err(|error| (error.to_string(), error.remedy()));
        finding(subject, outcome)
    }
}

impl Suite for DcapSuite {
    fn plan(&self, profile: Profile) -> Vec<Step> {
        let steps = |metric: Metric| {
            let count = if self.is_worth_sweeping(metric) { usize::MAX } else { 1 };
            metric.sweep(profile, self.series(metric)).into_iter().take(count)
        };
        Metric::ALL.into_iter().flat_map(steps).collect()
    }

    fn objection(&mut self, step: &Step) -> Option<String> {
        let pcs = self.pcs.as_ref().filter(|_| step.series.metric == Metric::VerifyFetch.name())?;
        fetch::objection(step, pcs)
    }

    fn run(&mut self, steps: &[Step], recorder: &mut dyn Recorder) {
        let metrics = steps.iter().filter_map(|step| Metric::named(&step.series.metric));
        let verifies_file = metrics
            .filter(|metric| metric.verifies())
            .any(|metric| self.mismatch(metric).is_none());
        let mut progress = Progress { verifies_file, ..Progress::default() };
        let mut warned = Vec::new();
        for step in steps.iter().take_while(|_| !interrupt::requested()) {
            let Some(step) = &recorder.admit(step) else { continue };
            recorder.begin(step);
            recorder.record(self.measure(step, &mut progress));
            for warning in progress.warnings.drain(..) {
                if !warned.contains(&warning) {
                    warned.push(warning.clone());
                    recorder.warn(warning);
                }
            }
        }
    }

    fn diagnose(&mut self) -> Vec<Finding> {
        let fetching = match self.pcs {
            Some(_) => Ok("a collateral service is named; it has not been contacted".to_owned()),
            None => Err((
                "no quote and collateral service are named".to_owned(),
                "Run with --quote FILE and --pcs URL.",
            )),
        };
        let mut findings =
            vec![self.diagnose_verification(), finding("Collateral fetching", fetching)];
        if !self.is_behind_paravisor() {
            findings.push(self.diagnose_generation("TDX quotes", Provider::Tdx));
            findings.push(self.diagnose_generation("SEV-SNP reports", Provider::Snp));
        }
        findings.extend(self.vtpm.as_ref().and_then(Vtpm::diagnose));
        findings.push(self.diagnose_report());
        findings
    }
}

fn finding(subject: &str, outcome: Result<String, (String, &str)>) -> Finding {
    let (ready, detail, remedy) = match outcome {
        Ok(detail) => (true, detail, None),
        Err((detail, remedy)) => (false, detail, Some(remedy.to_owned())),
    };
    Finding { subject: subject.to_owned(), ready, detail, remedy }
}
