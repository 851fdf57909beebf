//! The address of Intel's Provisioning Certification Service (PCS), or of a cache of it (PCCS).

use std::net::IpAddr;
use std::str::FromStr;

use ureq::Proxy;
use ureq::http::Uri;

use super::NamedCertificates;

const INTEL_HOST: &str = "api.trustedservices.intel.com";

/// The distribution point in Intel's certificates. Unlike a cache, the PCS has no route for it.
const INTEL_ROOT_CRL: &str = "https://certificates.trustedservices.intel.com/IntelSGXRootCA.der";

#[derive(Clone, Debug)]
pub struct PcsAddress {
    pub(crate) base: String,
    pub(crate) root_crl_url: String,
    pub(crate) is_intel: bool,
    pub(crate) is_loopback: bool,
    pub(crate) proxy: Option<Proxy>,
    pub(crate) certificates: Option<NamedCertificates>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "expected an http or https address without a user or query, such as https://localhost:8081 \
     for a PCCS or https://{INTEL_HOST} for Intel's PCS"
)]
pub struct AddressError;

impl FromStr for PcsAddress {
    type Err = AddressError;

    /// Also takes the address as `sgx_default_qcnl.conf` spells it, with the API's own path.
    fn from_str(text: &str) -> Result<Self, AddressError> {
        let uri: Uri = text.trim().parse().map_err(|_| AddressError)?;
        let (Some(scheme @ ("http" | "https")), Some(authority), None) =
            (uri.scheme_str(), uri.authority(), uri.query())
        else {
            return Err(AddressError);
        };
        let host = authority.host().to_ascii_lowercase();
        let has_only_host_and_port =
            authority.port_u16().is_some() || authority.as_str().eq_ignore_ascii_case(&host);
        if host.is_empty() || authority.as_str().contains('@') || !has_only_host_and_port {
            return Err(AddressError);
        }
        let prefix = uri
            .path()
            .trim_end_matches('/')
            .trim_end_matches("/sgx/certification/v4")
            .trim_end_matches("/tdx/certification/v4");
        let base = format!("{scheme}://{authority}{prefix}");
        let is_intel = host == INTEL_HOST;
        let root_crl_url = if is_intel {
            INTEL_ROOT_CRL.to_owned()
        } else {
            format!("{base}/sgx/certification/v4/rootcacrl")
        };
        let ip = host.trim_matches(['[', ']']).parse::<IpAddr>();
        let is_loopback = host == "localhost" || ip.is_ok_and(|ip| ip.is_loopback());
        let proxy = Proxy::try_from_env().filter(|_| !is_loopback);
        Ok(Self { base, root_crl_url, is_intel, is_loopback, proxy, certificates: None })
    }
}
