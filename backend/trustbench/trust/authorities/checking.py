"""`trustbench trust check`: would an EK certificate be trusted, and if not, what is missing?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.cli_database import data_option, load_settings, session_for
from trustbench.runs.models import Run
from trustbench.settings import Settings
from trustbench.trust.authorities.bundles import BundleError, certificates_in, read_file
from trustbench.trust.authorities.certificates import (
    Certificate,
    CertificateError,
    read_certificate,
)
from trustbench.trust.authorities.gaps import AMD_FOLDER, Cause, Gap
from trustbench.trust.authorities.paths import MAX_ISSUERS
from trustbench.trust.authorities.vendor_sites import INTEL_ISSUER_FOLDERS
from trustbench.trust.authorities.vendors import vendor_named_in
from trustbench.trust.authorities.verdicts import EkVerdict, check_ek
from trustbench.trust.verdicts import endorsement_verdicts

_FETCH = "`trustbench trust fetch --vendor-sites`"
_RECHECK = "then run `trustbench trust recheck`"
_FOR_OPERATORS = {
    Cause.CHAIN_IN_CHIP: (
        "The chip holds it, in NV indices from 0x01C00100, and the agent sends it. To check "
        "here, save those with tpm2_nvread and name that file too."
    ),
    Cause.NO_AUTHORITY: (
        f"No authority is trusted for this maker. Run {_FETCH}, or give the maker's to "
        "`trustbench trust import`."
    ),
    Cause.ISSUER_AT_INTEL: (
        "Let workers get such issuers from Intel: set "
        f"TRUSTBENCH_INTEL_ISSUER_URLS={','.join(INTEL_ISSUER_FOLDERS)} and {_RECHECK}."
    ),
    Cause.ISSUER_AT_AMD: (
        f"Let workers get such issuers from AMD: set TRUSTBENCH_AMD_EK_URL={AMD_FOLDER} "
        f"and {_RECHECK}."
    ),
    Cause.UNKNOWN_ISSUER: (
        f"{_FETCH} may bring it. Otherwise get it from the TPM's maker, and give it to "
        "`trustbench trust import`."
    ),
}


@dataclass(frozen=True)
class _Found:
    place: str
    certificate: Certificate


@click.command()
@click.argument("paths", metavar="[CERTIFICATE]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--run", "run_ids", metavar="ID", multiple=True, help="A stored run's. Repeatable.")
@data_option
def check(paths: tuple[Path, ...], run_ids: tuple[str, ...], data_dir: Path | None) -> None:
    """Say whether EK certificates would be trusted, or what is missing.

    Each CERTIFICATE is a file in PEM or DER, or as it was read from the TPM. Authorities' among
    them count as the chain that a TPM shows, and are not imported. The exit status is 0 if every
    EK certificate would be trusted, and otherwise 1.
    """
    if not paths and not run_ids:
        raise click.UsageError("Give an EK certificate's file, or --run.")
    found: list[_Found] = []
    outcomes: list[tuple[str, EkVerdict]] = []
    for path in paths:
        try:
            found += _read(path)
        except BundleError as error:
            outcomes.append((str(path), EkVerdict(False, f"The file cannot be read: {error}.")))
        except CertificateError as error:
            outcomes.append((str(path), EkVerdict(False, f"A certificate in the file {error}.")))
    issuers = [each.certificate for each in found if each.certificate.is_ca]
    leaves = [each for each in found if not each.certificate.is_ca]
    if issuers and not leaves and not outcomes:
        raise click.ClickException(
            "These are all authorities' certificates. Give an EK certificate with them, or trust "
            "them with `trustbench trust import`."
        )
    settings = load_settings()
    with session_for(data_dir) as session:
        outcomes += [(e.place, _judge(session, e.certificate, issuers, settings)) for e in leaves]
        outcomes += [(f"run {id}", _judge_run(session, id, settings)) for id in run_ids]
    for place, verdict in outcomes:
        for line in _describe(place, verdict):
            click.echo("".join(c if c.isprintable() else "?" for c in line))
    if not all(verdict.trusted for _, verdict in outcomes):
        raise SystemExit(1)


def _read(path: Path) -> list[_Found]:
    entries = certificates_in(read_file(path))
    return [
        _Found(
            f"{path}, certificate {n}" if len(entries) > 1 else str(path), read_certificate(e.der)
        )
        for n, e in enumerate(entries, 1)
    ]


def _judge(
    session: Session, leaf: Certificate, issuers: Sequence[Certificate], settings: Settings
) -> EkVerdict:
    # Only those above this certificate, as a TPM may show no more than a few.
    above: list[Certificate] = []
    level = [leaf]
    for _ in range(MAX_ISSUERS):
        wanted = {certificate.issuer.key for certificate in level}
        level = [each for each in issuers if each.subject.key in wanted and each not in above]
        above += level
    # A run would name the maker. Here the certificate does, or else its issuer.
    maker = leaf.manufacturer or vendor_named_in(leaf.issuer.text) or ""
    chain = [each.der for each in above]
    return check_ek(session, leaf.der, chain, leaf.public_key, maker, settings=settings)


def _judge_run(session: Session, public_id: str, settings: Settings) -> EkVerdict:
    run = session.scalar(sa.select(Run).where(Run.public_id == public_id))
    if run is None:
        return EkVerdict(False, "There is no such run.")
    verdicts = endorsement_verdicts(session, run, settings)
    unproven = EkVerdict(False, "Its host has shown no endorsement key for it.")
    return max(verdicts, key=lambda verdict: verdict.trusted, default=unproven)


def _describe(place: str, verdict: EkVerdict) -> Iterator[str]:
    yield f"{place}: {'trusted' if verdict.trusted else 'not trusted'}. {verdict.reason}"
    if verdict.gap:
        yield from _describe_gap(verdict.gap)
    elif verdict.remedy:
        yield f"  {verdict.remedy}"


def _describe_gap(gap: Gap) -> Iterator[str]:
    yield f"  Missing issuer: {gap.below.issuer.text or 'one without a name'}"
    for url in gap.below.issuer_urls[:3]:
        yield f"  Said to be at:  {url:.300}"
    yield f"  {_FOR_OPERATORS[gap.cause]}"
    if gap.below.issuer_urls:
        yield "  You can also download it and import it, if that address is the maker's own."
