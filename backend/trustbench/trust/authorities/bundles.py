"""Finds certificates in the files that operators import: DER, PEM and cabinets."""

import base64
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cabarchive import CabArchive, CorruptionError, NotSupportedError
from cabarchive.parser import CabArchiveParser

from trustbench.references.readers.findings import UnreadableError
from trustbench.references.readers.text import decode
from trustbench.trust.authorities.certificates import NV_WRAPPER, CertificateError, split_der
from trustbench.trust.authorities.vendors import vendor_named_in

MAX_FILE_BYTES = 32 * 1024 * 1024
MAX_EXPANDED_BYTES = 128 * 1024 * 1024
SUFFIXES = (".pem", ".crt", ".cer", ".cert", ".der", ".cab")

_CABINET = b"MSCF"
_DER = (b"\x30\x81", b"\x30\x82", NV_WRAPPER)
_BEGIN, _END = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
_OWNER = re.compile(r"^[ \t]*#[ \t]*Owner:[ \t]*(\w{2,4})[ \t]*$", re.MULTILINE | re.ASCII)


class BundleError(Exception):
    pass


@dataclass(frozen=True)
class Entry:
    """What should be a certificate, not parsed yet."""

    der: bytes
    label: str | None = None
    """The vendor under which its bundle files it."""


def files_under(path: Path) -> list[Path]:
    """In a folder, licences and indexes are passed over. A file given by name is always read."""
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in SUFFIXES and not file.name.startswith(".") and file.is_file()
    )


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BundleError(error.strerror) from None
    if len(data) > MAX_FILE_BYTES:
        raise BundleError(f"it is over {MAX_FILE_BYTES:,} bytes")
    return data


def members(name: str, data: bytes) -> Iterator[tuple[str, bytes, str | None]]:
    """A cabinet's files, or else the file itself, each with the vendor of its folder.

    TrustedTpm.cab has paths such as `Infineon\\RootCA\\NAME.cer`, and some scripts.
    """
    if not data.startswith(_CABINET):
        yield name, data, None
        return
    cabinet = CabArchive()
    try:
        _BoundedParser(cabinet).parse(data)
    except NotSupportedError as error:
        raise BundleError(f"{error}: unpack the cabinet and import its folder") from None
    except (CorruptionError, ValueError, IndexError, struct.error):
        raise BundleError("the cabinet is damaged") from None
    paths = sorted(path for path in cabinet if path.lower().endswith(SUFFIXES))
    if not paths:
        raise BundleError("the cabinet holds no certificate")
    for path in paths:
        yield f"{name}: {path}", cabinet[path].buf or b"", vendor_named_in(path.split("\\")[0])


def certificates_in(data: bytes) -> list[Entry]:
    """At least one entry. A damaged PEM block gives an empty one, so that the rest go on."""
    if data.startswith(_DER):
        try:
            return [Entry(der) for der in split_der(data)]
        except CertificateError as error:
            raise BundleError(f"a certificate {error}") from None
    try:
        comments, *blocks = decode(data, max_lines=MAX_FILE_BYTES).split(_BEGIN)
    except UnreadableError as error:
        raise BundleError(str(error)) from None
    if not blocks:
        raise BundleError("it holds no certificate in PEM or DER format")
    entries = []
    for block in blocks:
        owners = _OWNER.findall(comments)
        text, _, comments = block.partition(_END)
        entries.append(Entry(_from_base64(text), owners[-1] if owners else None))
    return entries


def _from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        return b""


class _BoundedParser(CabArchiveParser):
    """Counts blocks as they expand, and files too, since many can point at the same blocks."""

    _buf: bytes
    _expanded = 0

    def parse_cfdata(self, offset: int, compression: int) -> tuple[int, bytes]:
        advance, block = super().parse_cfdata(offset, compression)
        # An empty block costs time too.
        self._spend(max(len(block), 1024))
        return advance, block

    def parse_cffile(self, offset: int) -> int:
        self._spend(struct.unpack_from("<I", self._buf, offset)[0])
        return super().parse_cffile(offset)

    def _spend(self, size: int) -> None:
        self._expanded += size
        if self._expanded > MAX_EXPANDED_BYTES:
            raise BundleError(f"the cabinet needs over {MAX_EXPANDED_BYTES:,} bytes to unpack")
