"""Lists the files of a path, folder or archive. Their contents wait on disk until they are read."""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from trustbench.references.readers.archives import MIB, Budget, Member, is_archive, members
from trustbench.references.readers.findings import TooLargeError, UnreadableError

MAX_FILE_BYTES = 16 * MIB
MAX_INNER_ARCHIVE_BYTES = 256 * MIB
MAX_NESTING = 3

_HEAD_BYTES = 512


@dataclass(frozen=True, slots=True)
class File:
    name: PurePosixPath
    read: Callable[[], bytes]
    """Raises `UnreadableError` for a file or an archive that was refused."""


Tree = Iterator["File | Tree"]
"""The files of one folder or archive. An archive among them is a tree of its own."""


@dataclass
class Walk:
    """An archive's files can be read until the entry that follows it on disk is asked for."""

    is_unread: Callable[[PurePosixPath], bool]
    _scratch: IO[bytes] = field(init=False)

    def tree(self, path: Path) -> Tree:
        for found in _entries(path) if path.is_dir() else [path]:
            if isinstance(found, File):
                yield found
            elif not self.is_unread(name := PurePosixPath(found.as_posix())):
                with tempfile.SpooledTemporaryFile(MIB) as self._scratch:
                    yield self._on_disk(found, name)

    def _on_disk(self, path: Path, name: PurePosixPath) -> File | Tree:
        try:
            if not path.is_file():
                raise UnreadableError("not a regular file")
            with path.open("rb") as stream:
                size = path.stat().st_size
                if is_archive(stream.peek(_HEAD_BYTES)):
                    return self._archive(name, stream, Budget(size), depth=1)
            return _too_large(name) if size > MAX_FILE_BYTES else File(name, partial(_read, path))
        except UnreadableError as error:
            return _refused(name, str(error))
        except OSError as error:
            return _refused(name, _cause(error))

    def _archive(self, name: PurePosixPath, data: IO[bytes], budget: Budget, depth: int) -> Tree:
        """All or nothing: the runs of a damaged archive may lack files."""
        if depth > MAX_NESTING:
            raise UnreadableError(f"archives are nested more than {MAX_NESTING} deep")
        found: list[File | Tree] = []
        for member in members(data, budget):
            path = name / member.name
            if any(map(_is_litter, member.name.parts)) or self.is_unread(path):
                continue
            head = member.read(_HEAD_BYTES)
            is_read = not is_archive(head) and member.size <= MAX_FILE_BYTES
            budget.parse(path, member.size if is_read else 0)
            if is_read:
                start = self._scratch.seek(0, os.SEEK_END)
                size = _copy(head, member, self._scratch)
                found.append(File(path, partial(_read_back, self._scratch, start, size)))
            elif is_archive(head):
                found.append(self._inner_archive(path, head, member, budget, depth + 1))
            else:
                found.append(_too_large(path))
        return iter(found)

    def _inner_archive(
        self, name: PurePosixPath, head: bytes, member: Member, budget: Budget, depth: int
    ) -> File | Tree:
        if member.size > MAX_INNER_ARCHIVE_BYTES:
            limit = MAX_INNER_ARCHIVE_BYTES // MIB
            return _refused(name, f"an inner archive may be {limit} MiB at most")
        with tempfile.SpooledTemporaryFile(MIB) as copy:
            _copy(head, member, copy)
            copy.seek(0)
            try:
                return self._archive(name, copy, budget, depth)
            except UnreadableError as error:
                return _refused(name, str(error))


def _entries(folder: Path) -> Iterator[Path | File]:
    """Links to folders are not followed, so a loop cannot trap the walk."""
    pending = [folder]
    while pending:
        current = pending.pop()
        try:
            entries = sorted(p for p in current.iterdir() if not _is_litter(p.name))
        except OSError as error:
            yield _refused(PurePosixPath(current.as_posix()), _cause(error))
            continue
        yield from (entry for entry in entries if entry.is_file())
        pending += [
            entry for entry in reversed(entries) if entry.is_dir() and not entry.is_symlink()
        ]


def _is_litter(name: str) -> bool:
    return (name.startswith(".") and name != "..") or name == "__MACOSX"


def _copy(head: bytes, member: Member, target: IO[bytes]) -> int:
    rest = iter(partial(member.read, MIB), b"")
    return target.write(head) + sum(map(target.write, rest))


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(MAX_FILE_BYTES)
    except OSError as error:
        raise UnreadableError(_cause(error)) from error


def _read_back(scratch: IO[bytes], start: int, size: int) -> bytes:
    scratch.seek(start)
    return scratch.read(size)


def _too_large(name: PurePosixPath) -> File:
    cause = f"larger than the limit of {MAX_FILE_BYTES // MIB} MiB for one file"
    return _refused(name, cause, TooLargeError)


def _refused(name: PurePosixPath, cause: str, kind: type[Exception] = UnreadableError) -> File:
    def refuse() -> bytes:
        raise kind(cause)

    return File(name, refuse)


def _cause(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
