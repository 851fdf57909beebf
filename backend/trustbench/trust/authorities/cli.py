"""`trustbench trust`: the authorities whose TPMs can be verified."""

import hashlib
import re
from datetime import datetime
from pathlib import Path

import click

from trustbench.cli_database import data_option, session_for
from trustbench.trust.authorities import bundles, store
from trustbench.trust.authorities.certificates import MAX_CERTIFICATE_BYTES
from trustbench.trust.authorities.checking import check
from trustbench.trust.authorities.download import DownloadError, download
from trustbench.trust.authorities.importing import Import
from trustbench.trust.authorities.models import Authority
from trustbench.trust.authorities.paths import Anchor
from trustbench.trust.authorities.vendor_sites import PINNED_AUTHORITIES
from trustbench.trust.rechecks import recheck_all

# Its `latest` release can be one of its tool, which has no bundle, so a date is named.
PUBLIC_RELEASES = "https://github.com/loicsikidi/tpm-ca-certificates/releases"
PUBLIC_RELEASE = "2026-04-11"
PUBLIC_FILES = ("tpm-ca-certificates.pem", "tpm-intermediate-ca-certificates.pem")
FETCH_SECONDS = 120

_RECHECKING = "Workers will check earlier runs again."


def _vendor_id(context: click.Context, parameter: click.Parameter, text: str | None) -> str | None:
    if text is not None and not re.fullmatch("[A-Za-z0-9]{2,4}", text):
        raise click.BadParameter("give the ID that its TPMs report, such as IFX, STM or INTC")
    return text and text.upper()


_fallback_vendor = click.option(
    "--vendor",
    metavar="ID",
    callback=_vendor_id,
    help="The TPM manufacturer, such as IFX, of authorities whose vendor cannot be told.",
)


@click.group()
def trust() -> None:
    """Choose the authorities whose TPMs can be verified."""


trust.add_command(check)


@trust.command("import")
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@_fallback_vendor
@data_option
def import_files(paths: tuple[Path, ...], vendor: str | None, data_dir: Path | None) -> None:
    """Trust the authorities in files.

    Each PATH is a PEM or DER file with one or more certificates, Microsoft's TrustedTpm.cab, or a
    folder of those. Importing twice changes nothing. A bad file is named and the others go on,
    with exit status 1 at the end.
    """
    importing = Import()
    for path in paths:
        importing.read_path(path)
    _save(importing, vendor, data_dir)


@trust.command()
@click.option(
    "--release",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DATE",
    help=f"A release of the public bundle.  [default: {PUBLIC_RELEASE}]",
)
@click.option("--url", "urls", multiple=True, metavar="URL", help="Another bundle. Repeatable.")
@click.option(
    "--sha256",
    "digests",
    multiple=True,
    metavar="HEX",
    help="What a download must hash to. Give one for each, in order: roots, then intermediates.",
)
@click.option(
    "--vendor-sites",
    is_flag=True,
    help="Also get what the bundle lacks from Intel's and Google's own sites.",
)
@_fallback_vendor
@data_option
def fetch(
    release: datetime | None,
    urls: tuple[str, ...],
    digests: tuple[str, ...],
    vendor_sites: bool,
    vendor: str | None,
    data_dir: Path | None,
) -> None:
    """Download a public bundle, and trust its authorities.

    The bundle is that of github.com/loicsikidi/tpm-ca-certificates: one file of roots and one of
    intermediates. If either download fails, nothing is imported. It has neither Google's
    authorities nor the root of Intel's older TPMs: --vendor-sites adds those, by fingerprint.
    """
    if release and urls:
        raise click.UsageError("Give --release or --url, not both.")
    tag = release.date().isoformat() if release else PUBLIC_RELEASE
    urls = urls or tuple(f"{PUBLIC_RELEASES}/download/{tag}/{name}" for name in PUBLIC_FILES)
    if digests and len(digests) != len(urls):
        raise click.UsageError(
            f"Give --sha256 once for each download, of which there are {len(urls)}."
        )
    if not digests and not all(url.startswith("https://") for url in urls):
        raise click.UsageError("An address that does not start with https:// needs --sha256.")
    importing = Import()
    for number, url in enumerate(urls):
        try:
            limit = bundles.MAX_FILE_BYTES
            body = download(url, max_bytes=limit, seconds=FETCH_SECONDS, redirects=True).body
        except DownloadError as error:
            raise click.ClickException(f"{url}: the server {error}. Nothing changed.") from None
        digest = hashlib.sha256(body).hexdigest()
        if digests and digest != digests[number].lower():
            raise click.ClickException(f"{url} has another SHA-256: {digest}. Nothing changed.")
        click.echo(f"Downloaded {url}\n  SHA-256 {digest}")
        importing.read(url, body)
    for pinned in PINNED_AUTHORITIES if vendor_sites else ():
        try:
            limit = MAX_CERTIFICATE_BYTES
            body = download(pinned.url, max_bytes=limit, seconds=FETCH_SECONDS, redirects=True).body
        except DownloadError as error:
            importing.problems.append(f"{pinned.url}: the server {error}")
        else:
            click.echo(f"Downloaded {pinned.url}")
            importing.read_pinned(pinned.url, body, pinned.fingerprint)
    _save(importing, vendor, data_dir)


@trust.command("list")
@click.option("--vendor", metavar="ID", callback=_vendor_id, help="Only this manufacturer's.")
@data_option
def list_authorities(vendor: str | None, data_dir: Path | None) -> None:
    """Show the trusted authorities."""
    with session_for(data_dir) as session:
        anchors = store.anchors(session, *([Authority.vendor == vendor] if vendor else []))
    if anchors:
        _print_table(anchors)
    else:
        click.echo(
            f"No authority is trusted{f' for {vendor}' if vendor else ''}. "
            "Add some with `trustbench trust fetch` or `trustbench trust import`."
        )


@trust.command()
@click.argument("fingerprints", metavar="[SHA256]...", nargs=-1)
@click.option("--vendor", metavar="ID", callback=_vendor_id, help="All of this manufacturer's.")
@data_option
def remove(fingerprints: tuple[str, ...], vendor: str | None, data_dir: Path | None) -> None:
    """Stop trusting authorities, and all those below them.

    Each SHA256 is a fingerprint, or at least its first 8 digits.
    """
    if not fingerprints and not vendor:
        raise click.UsageError("Give a fingerprint from `trustbench trust list`, or --vendor.")
    with session_for(data_dir) as session:
        chosen = store.anchors(session, Authority.vendor == vendor) if vendor else []
        if vendor and not chosen:
            raise click.ClickException(f"No authority is trusted for {vendor}. Nothing changed.")
        for text in fingerprints:
            start = text.replace(":", "").lower()
            if not re.fullmatch("[0-9a-f]{8,64}", start):
                raise click.UsageError(f"{text!r} is not 8 to 64 hex digits of a fingerprint.")
            matches = store.anchors(session, Authority.fingerprint.startswith(start))
            if len(matches) != 1:
                message = f"{len(matches)} authorities match {start}. Nothing changed."
                raise click.ClickException(message)
            chosen += matches
        removed = store.remove(session, chosen)
        recheck_all(session)
        still_reached = store.trusted_issuers(session, removed)
    _print_table(removed)
    click.echo(f"Authorities removed: {len(removed)}. {_RECHECKING}")
    for issuer in still_reached:
        click.echo(
            f"Their issuer {issuer.certificate.fingerprint[:16]} is still trusted, "
            "so a TPM that brings its own chain can still be verified."
        )


@trust.command()
@data_option
def recheck(data_dir: Path | None) -> None:
    """Check earlier runs again, after a change of settings."""
    with session_for(data_dir) as session:
        recheck_all(session)
    click.echo(_RECHECKING)


def _save(importing: Import, vendor: str | None, data_dir: Path | None) -> None:
    with session_for(data_dir) as session:
        importing.save(session, vendor)
        if importing.added:
            recheck_all(session)
    for problem in importing.problems:
        click.echo("".join(c if c.isprintable() else "?" for c in problem), err=True)
    vendors = ", ".join(f"{name} {count}" for name, count in sorted(importing.added.items()))
    added = f"{importing.added.total()} ({vendors})" if vendors else "0"
    click.echo(f"Authorities added: {added}. Already trusted: {importing.known}.")
    if importing.added:
        click.echo(_RECHECKING)
    if importing.problems:
        raise click.ClickException(f"Files or certificates left out: {len(importing.problems)}.")


def _print_table(anchors: list[Anchor]) -> None:
    click.echo(f"{'SHA-256':16}  VENDOR  {'EXPIRES':10}  NAME")
    for anchor in sorted(anchors, key=lambda a: (a.vendor, a.certificate.subject.text)):
        certificate = anchor.certificate
        click.echo(
            f"{certificate.fingerprint[:16]}  {anchor.vendor:6}  "
            f"{certificate.not_after.date()}  {certificate.subject.text}"
        )
