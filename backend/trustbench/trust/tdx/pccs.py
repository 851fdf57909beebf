"""Gets collateral from a PCCS.

dcap-qvl has a client too, but it sets no limit on size and turns to other hosts when one fails.
"""

import json
import re
import ssl
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

from cryptography import x509
from dcap_qvl import QuoteCollateralV3  # type: ignore[import-untyped]

from trustbench.trust.authorities.bundles import certificates_in, read_file
from trustbench.trust.authorities.certificates import read_certificate
from trustbench.trust.authorities.download import Download, DownloadError, NotFoundError, download

MAX_ANSWER_BYTES = 1024 * 1024
TIMEOUT_SECONDS = 10


class UnknownPlatformError(Exception):
    pass


@dataclass(frozen=True)
class Collateral:
    content: QuoteCollateralV3
    expires_at: datetime


def tls_trusting(path: Path) -> ssl.SSLContext:
    """For a PCCS whose own certificate, or whose authority's, is in this file."""
    certificates = [read_certificate(entry.der) for entry in certificates_in(read_file(path))]
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=b"".join(each.der for each in certificates))
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    # Intel's installer puts no host name in its certificate. Only an authority vouches for others.
    context.check_hostname = any(each.is_ca for each in certificates)
    return context


def fetch_collateral(
    pccs: str, tls: ssl.SSLContext | None, fmspc: str, ca: str, now: datetime
) -> Collateral:
    """Raises `DownloadError` unless the PCCS gives collateral that is valid now."""
    base = re.sub(r"(/(sgx|tdx)/certification/v4)?/*$", "", pccs)

    def get(tee: str, path: str) -> Download:
        url = f"{base}/{tee}/certification/v4/{path}"
        return download(url, max_bytes=MAX_ANSWER_BYTES, seconds=TIMEOUT_SECONDS, tls=tls)

    # First, so that a wrong address is not taken for an unknown platform.
    identity = get("tdx", "qe/identity")
    try:
        tcb = get("tdx", f"tcb?fmspc={fmspc}")
    except NotFoundError:
        raise UnknownPlatformError from None
    pck_crl, root_crl = get("sgx", f"pckcrl?ca={ca}&encoding=der"), get("sgx", "rootcacrl")
    try:
        content = _assemble(identity, tcb, pck_crl, root_crl)
        start, end = _validity(content)
        if start <= now <= end:
            return Collateral(content, end)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise DownloadError("answered with something other than collateral") from None
    raise DownloadError("has only collateral that is expired or not valid yet")


def _assemble(
    identity: Download, tcb: Download, pck_crl: Download, root_crl: Download
) -> QuoteCollateralV3:
    tcb_info, tcb_signature = _signed_member(tcb.body, "tcbInfo")
    qe_identity, qe_signature = _signed_member(identity.body, "enclaveIdentity")
    tcb_chain = tcb.headers.get("TCB-Info-Issuer-Chain") or tcb.headers["SGX-TCB-Info-Issuer-Chain"]
    return QuoteCollateralV3(
        pck_crl_issuer_chain=unquote(pck_crl.headers["SGX-PCK-CRL-Issuer-Chain"]),
        root_ca_crl=_der(root_crl.body),
        pck_crl=_der(pck_crl.body),
        tcb_info_issuer_chain=unquote(tcb_chain),
        tcb_info=tcb_info,
        tcb_info_signature=tcb_signature,
        qe_identity_issuer_chain=unquote(identity.headers["SGX-Enclave-Identity-Issuer-Chain"]),
        qe_identity=qe_identity,
        qe_identity_signature=qe_signature,
    )


def _signed_member(body: bytes, name: str) -> tuple[str, bytes]:
    """The member's exact text, which is what Intel signed, and the signature."""
    text = body.decode()
    _, rest = re.split(rf'"{name}"\s*:\s*', text, maxsplit=1)
    _, end = json.JSONDecoder().raw_decode(rest)
    return rest[:end], bytes.fromhex(json.loads(text)["signature"])


def _der(crl: bytes) -> bytes:
    """A PCCS sends some lists in hex."""
    return bytes.fromhex(crl.decode()) if crl.isascii() else crl


def _validity(content: QuoteCollateralV3) -> tuple[datetime, datetime]:
    documents = [json.loads(text) for text in (content.tcb_info, content.qe_identity)]
    lists = [x509.load_der_x509_crl(bytes(der)) for der in (content.root_ca_crl, content.pck_crl)]
    starts = [datetime.fromisoformat(document["issueDate"]) for document in documents]
    ends = [datetime.fromisoformat(document["nextUpdate"]) for document in documents]
    return max(starts), min(ends + [crl.next_update_utc for crl in lists if crl.next_update_utc])
