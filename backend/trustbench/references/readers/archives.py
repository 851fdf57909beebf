"""The members of zips and tarballs, read as streams and within limits."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any, cast

import zstandard

from trustbench.references.readers.findings import UnreadableError

MIB = 2**20
MAX_MEMBERS = 100_000
MAX_EXPANDED_BYTES = 4096 * MIB
MAX_RATIO = 200
# Of the files that are parsed. They wait on disk until the archive ends, and their names in memory.
MAX_PARSED_BYTES = 512 * MIB
MAX_NAME_CHARACTERS = 4_000_000
MAX_INDEX_BYTES = 24 * MIB
MAX_WINDOW_BYTES = 128 * MIB
# Any archive may expand this far, since a small tarball is mostly padding.
FREE_BYTES = 16 * MIB
# The most that a tar header may take: `tarfile` reads long names and attributes whole.
_HEADER_BYTES = MIB
# Read block by block, so that what `tarfile` leaves unread is still in the stream.
_BLOCK = tarfile.BLOCKSIZE

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], object]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lambda stream: io.BufferedReader(_Xz(stream)),
    b"\x28\xb5\x2f\xfd": partial(
        zstandard.ZstdDecompressor(max_window_size=MAX_WINDOW_BYTES).stream_reader,
        read_across_frames=True,
        closefd=False,
    ),
}
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_INDEX_ENTRY = b"PK\x01\x02"
_DAMAGE = (
    EOFError,
    NotImplementedError,
    OSError,
    OverflowError,
    RecursionError,
    ValueError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    zstandard.ZstdError,
)


@dataclass(frozen=True)
class Member:
    name: PurePosixPath
    size: int
    # Gives up to so many more bytes, and works only until the next member is asked for.
    read: Callable[[int], bytes]


class Budget:
    """What one archive, with those inside it, may still expand to."""

    def __init__(self, packed_bytes: int) -> None:
        self._limit = min(max(packed_bytes * MAX_RATIO, FREE_BYTES), MAX_EXPANDED_BYTES)
        self._bytes = 0
        self._members = 0
        self._parsed = 0
        self._names = 0

    def parse(self, name: PurePosixPath, size: int) -> None:
        self._parsed += size
        self._names += len(str(name))
        if self._names > MAX_NAME_CHARACTERS:
            raise UnreadableError(
                f"the archive's file names have more than {MAX_NAME_CHARACTERS:,} characters"
            )
        if self._parsed > MAX_PARSED_BYTES:
            raise UnreadableError(
                f"the archive holds more than {MAX_PARSED_BYTES // MIB} MiB of files to read"
            )

    def spend(self, size: int, members: int = 1) -> None:
        self._bytes += max(size, 0)
        self._members += members
        if self._members > MAX_MEMBERS:
            raise UnreadableError(f"the archive holds more than {MAX_MEMBERS:,} files")
        if self._bytes > self._limit:
            raise UnreadableError(
                f"the archive expands to more than {self._limit // MIB:,} MiB (the limit is "
                f"{MAX_RATIO} times its size, up to {MAX_EXPANDED_BYTES // MIB:,} MiB)"
            )


def is_archive(head: bytes) -> bool:
    return head.startswith((*_ZIP_MAGIC, *_DECOMPRESSORS)) or head[257:262] == b"ustar"


def members(stream: IO[bytes], budget: Budget) -> Iterator[Member]:
    """The regular files. Links and devices are passed over, and names are only labels."""
    head = stream.read(8)
    stream.seek(0)
    try:
        if head.startswith(_ZIP_MAGIC):
            yield from _zip_members(stream, budget)
        else:
            unpack = next(
                (d for magic, d in _DECOMPRESSORS.items() if head.startswith(magic)), None
            )
            yield from _tar_members(cast(IO[bytes], unpack(stream)) if unpack else stream, budget)
    except _DAMAGE as error:
        raise _damaged(error) from error


def _zip_members(stream: IO[bytes], budget: Budget) -> Iterator[Member]:
    index = _ZipIndex(stream, budget)
    with zipfile.ZipFile(cast(IO[bytes], index)) as archive:
        index.is_read = True
        for info in archive.infolist():
            budget.spend(info.file_size, members=0)
            if info.flag_bits & 1:
                raise UnreadableError("the zip is encrypted: unpack it first")
            # `zipfile` cannot stop the other methods at a size.
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise UnreadableError("the zip is not compressed with Deflate: unpack it first")
        for info in archive.infolist():
            if not info.filename.endswith(("/", "\\")):
                with archive.open(info) as member:
                    yield Member(_label(info.filename), info.file_size, partial(_read, member))


class _ZipIndex(io.RawIOBase):
    """Counts a zip's files as its index is read, before `zipfile` makes an object of each."""

    def __init__(self, stream: IO[bytes], budget: Budget) -> None:
        self._stream = stream
        self._budget = budget
        self.is_read = False

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._stream.seek(offset, whence)

    def read(self, size: int = -1, /) -> bytes:
        if self.is_read:
            return self._stream.read(size)
        if size > MAX_INDEX_BYTES:
            raise UnreadableError(f"the zip's index is larger than {MAX_INDEX_BYTES // MIB} MiB")
        data = self._stream.read(size)
        # A read without a size is the search for the end of the zip.
        self._budget.spend(0, members=data.count(_ZIP_INDEX_ENTRY) if size > 0 else 0)
        return data


class _Xz(io.RawIOBase):
    """`lzma.open` takes no limit on the window, of which a file can ask for gigabytes."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._decompressor = lzma.LZMADecompressor(memlimit=MAX_WINDOW_BYTES)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:  # noqa: ANN401 - any writable buffer
        plain = b""
        while not plain:
            packed = b""
            if self._decompressor.eof:
                packed = (self._decompressor.unused_data + self._stream.read(_BLOCK)).lstrip(b"\0")
                if not packed:
                    return 0
                self._decompressor = lzma.LZMADecompressor(memlimit=MAX_WINDOW_BYTES)
            elif self._decompressor.needs_input and not (packed := self._stream.read(MIB)):
                raise EOFError("it ends too soon")
            plain = self._decompressor.decompress(packed, len(buffer))
        buffer[: len(plain)] = plain
        return len(plain)


def _tar_members(stream: IO[bytes], budget: Budget) -> Iterator[Member]:
    metered = _Metered(stream, budget)
    with tarfile.open(fileobj=cast(IO[bytes], metered), mode="r|", bufsize=_BLOCK) as archive:
        while info := archive.next():
            budget.spend(info.size)
            metered.expect(info.size)
            member = archive.extractfile(info) if info.isfile() else None
            if member:
                yield Member(_label(info.name), info.size, partial(_read, member))
        end = archive.offset
    # `tarfile` stops silently at a cut or a damaged header, and checksums come last.
    metered.expect(0)
    rest = metered.read(_HEADER_BYTES // 2)
    if rest.strip(b"\0") or metered.position < end + _BLOCK:
        raise tarfile.ReadError("it does not end as a tarball should")


class _Metered(io.RawIOBase):
    """A stream that holds a tarball to the sizes that its headers have declared."""

    def __init__(self, stream: IO[bytes], budget: Budget) -> None:
        self._stream = stream
        self._budget = budget
        self._declared_end = 0
        self.position = 0

    def expect(self, size: int) -> None:
        self._budget.spend(self.position - self._declared_end, members=0)
        self._declared_end = max(self._declared_end, self.position + size)

    def read(self, size: int = -1, /) -> bytes:
        data = self._stream.read(size)
        self.position += len(data)
        if self.position > self._declared_end + _HEADER_BYTES:
            raise UnreadableError(f"a tar header is larger than {_HEADER_BYTES // MIB} MiB")
        return data


def _read(member: IO[bytes], size: int) -> bytes:
    try:
        return member.read(size)
    except _DAMAGE as error:
        raise _damaged(error) from error


def _damaged(error: Exception) -> UnreadableError:
    if isinstance(error, UnreadableError):
        return UnreadableError(*error.args)
    return UnreadableError(f"not a readable zip or tarball, perhaps damaged or cut short ({error})")


def _label(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/").lstrip("/"))
