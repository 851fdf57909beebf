//! Mints TDX v4 quotes, SEV-SNP reports and their collateral under test roots, in the shape of
//! real ones.
//!
//! Keys are made afresh and live in memory only. The agent embeds one output of each kind, its
//! standard vectors, and never links the crate itself.

mod documents;
mod pki;
mod platform;
mod quote;
pub mod snp;

use anyhow::Result;
use dcap_qvl::QuoteCollateralV3;

use crate::pki::{Ca, Leaf};

/// The report data of the standard vector.
pub const STANDARD_REPORT_DATA: [u8; 64] =
    *b"trustbench standard vector 1: this quote stands for no machine..";

/// The platform identifier of the standard vector.
pub const STANDARD_PPID: [u8; 16] = *b"trustbench-ppid1";

/// The median of three real Intel platform CRLs, which list 44 to 57.
const REVOKED_PLATFORMS: usize = 51;

/// A test root with the authorities under it. All that it issues is valid from 2025 to 2048.
pub struct Mint {
    root: Ca,
    platform_ca: Ca,
    tcb_signer: Leaf,
}

impl Mint {
    pub fn new() -> Result<Self> {
        let root = Ca::root("trustbench Test Root CA")?;
        let platform_ca = root.issue_ca("trustbench PCK Platform CA")?;
        let tcb_signer = root.issue_leaf("trustbench TCB Signing", None)?;
        Ok(Self { root, platform_ca, tcb_signer })
    }

    /// The certificate that a verifier must trust in place of Intel's.
    pub fn root_der(&self) -> &[u8] {
        self.root.certificate.der()
    }

    /// Collateral under which every quote of this mint is up to date.
    pub fn collateral(&self) -> Result<QuoteCollateralV3> {
        let signer_chain = self.tcb_signer.certificate.pem() + &self.root.certificate.pem();
        let (tcb_info, qe_identity) = (documents::tcb_info(), documents::qe_identity());
        Ok(QuoteCollateralV3 {
            pck_crl_issuer_chain: self.platform_ca_chain(),
            root_ca_crl: self.root.revocation_list(0)?,
            pck_crl: self.platform_ca.revocation_list(REVOKED_PLATFORMS)?,
            tcb_info_issuer_chain: signer_chain.clone(),
            tcb_info_signature: pki::sign(&self.tcb_signer.key, tcb_info.as_bytes())?,
            tcb_info,
            qe_identity_issuer_chain: signer_chain,
            qe_identity_signature: pki::sign(&self.tcb_signer.key, qe_identity.as_bytes())?,
            qe_identity,
            pck_certificate_chain: None,
        })
    }

    /// A quote over `report_data` from the platform whose identifier is `ppid`.
    pub fn quote(&self, report_data: &[u8; 64], ppid: &[u8; 16]) -> Result<Vec<u8>> {
        let extension = platform::pck_extension(ppid);
        let pck = self.platform_ca.issue_leaf("trustbench PCK Certificate", Some(extension))?;
        let chain = pck.certificate.pem() + &self.platform_ca_chain();
        quote::assemble(report_data, &pck.key, &chain)
    }

    fn platform_ca_chain(&self) -> String {
        self.platform_ca.certificate.pem() + &self.root.certificate.pem()
    }
}
