"""The sources of the built-in figures, and the tools whose output can be imported."""

from trustbench.references.values import Citation

ALGTEST = Citation(
    id="tpm2-algtest",
    title="Imported output of tpm2-algtest",
    authors="Supplied by this site's operator",
    year=None,
    url="https://github.com/crocs-muni/tpm2-algtest",
)
WOLFTPM = Citation(
    id="wolftpm",
    title="Imported output of wolfTPM's benchmark",
    authors="Supplied by this site's operator",
    year=None,
    url="https://github.com/wolfSSL/wolfTPM",
)
ATTESTED_TLS = Citation(
    id="attested-tls",
    title="Imported output of attested-tls-benchmarks",
    authors="Supplied by this site's operator",
    year=None,
    url="https://github.com/flashbots/attested-tls-benchmarks",
)

TPMSCAN = Citation(
    id="tpmscan-2024",
    title="TPMScan: A wide-scale study of security-relevant properties of TPM 2.0 chips",
    authors="CRoCS, Masaryk University",
    year=2024,
    url="https://github.com/crocs-muni/tpmscan-dataset",
)
JCALGTEST = Citation(
    id="jcalgtest-2019",
    title="JCAlgTest results: TPM profiles",
    authors="CRoCS, Masaryk University",
    year=2019,
    url="https://github.com/crocs-muni/jcalgtest_results",
)
WOLFTPM_README = Citation(
    id="wolftpm-readme",
    title="wolfTPM: TPM2 benchmarks",
    authors="wolfSSL Inc.",
    year=None,
    url=WOLFTPM.url,
)
FLASHBOTS = Citation(
    id="flashbots-2026",
    title="attested-tls-benchmarks",
    authors="Flashbots",
    year=2026,
    url=ATTESTED_TLS.url,
)
SISOFTWARE = Citation(
    id="sisoftware-2021",
    title="Crypto-processor (TPM) Benchmarking: Discrete vs. internal AMD, Intel, Microsoft HV",
    authors="SiSoftware",
    year=2021,
    url="https://www.sisoftware.eu/2021/03/04/"
    "crypto-processor-tpm-benchmarking-discrete-vs-internal-amd-intel/",
)
TRUSTVISOR = Citation(
    id="trustvisor-2010",
    title="TrustVisor: Efficient TCB Reduction and Attestation (IEEE S&P)",
    authors="McCune et al.",
    year=2010,
    url="https://doi.org/10.1109/SP.2010.17",
)
SVSM = Citation(
    id="svsm-vtpm-2022",
    title="linux-svsm: TPM benchmarks",
    authors="The SVSM-vTPM project",
    year=2022,
    url="https://github.com/svsm-vtpm/linux-svsm/blob/"
    "433670bef89086101a40de6f01fc1bd45eeecf9c/scripts/benchmarks/README.md",
)
CRA_TAMARIN = Citation(
    id="cra-tamarin-2026",
    title="cra-tamarin: quote latency of a firmware TPM",
    authors="mienotakehiko",
    year=2026,
    url="https://github.com/mienotakehiko/cra-tamarin/blob/"
    "dec5d2d491ef4c057a0e7d251c9a5c73ac985b61/prototype/results/ftpm/ftpm_quote_latency.csv",
)
CRISP = Citation(
    id="crisp-2026",
    title="CRISP: hardware TPM 2.0 quote latency",
    authors="sunilgentyala",
    year=2026,
    url="https://github.com/sunilgentyala/crisp-framework/blob/"
    "51e48786a6fcff3f84d53366a5f95b5e409d179a/benchmarks/results/tpm_hw_results.txt",
)
ATTESTATION_RS = Citation(
    id="attestation-rs-2026",
    title="attestation-rs, pull request 30",
    authors="confidential-dot-ai",
    year=2026,
    url="https://github.com/confidential-dot-ai/attestation-rs/pull/30",
)
TINFOIL = Citation(
    id="tinfoil-2026",
    title="cvmimage: Restore fast TDX quote polling",
    authors="Tinfoil",
    year=2026,
    url="https://github.com/tinfoilsh/cvmimage/pull/340",
)
N7KOIRALA = Citation(
    id="n7koirala-2026",
    title="sgx-tdx-composition-protocol: DCAP attestation test results",
    authors="n7koirala",
    year=2026,
    url="https://github.com/n7koirala/sgx-tdx-composition-protocol/blob/"
    "545ccd69315a8e7ca8ccd14fac83bcbd49e92fc8/research/tdx-dcap-attestation/docs/TEST_RESULTS.md",
)

PUBLISHED = {
    citation.id: citation
    for citation in (
        *(TPMSCAN, JCALGTEST, WOLFTPM_README, FLASHBOTS, SISOFTWARE, TRUSTVISOR),
        *(SVSM, CRA_TAMARIN, CRISP, ATTESTATION_RS, TINFOIL, N7KOIRALA),
    )
}
