"""Hands each file to the reader that knows it, with one file or run in memory at a time."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from trustbench.references.readers.algtest_identity import load_sheet
from trustbench.references.readers.algtest_means import is_profile, profile_as_sheet, read_means
from trustbench.references.readers.algtest_run import (
    TIMING_COLUMNS,
    RunFiles,
    is_wanted,
    run_folder,
)
from trustbench.references.readers.attested_tls import is_attested_tls, read_attested_tls
from trustbench.references.readers.findings import (
    BadFile,
    Finding,
    Notice,
    TooLargeError,
    UnreadableError,
)
from trustbench.references.readers.table import find_row
from trustbench.references.readers.text import decode
from trustbench.references.readers.walk import File, Tree, Walk
from trustbench.references.readers.wolftpm import is_wolftpm, read_wolftpm

MAX_SHEETS_PER_RUN = 12

_UNKNOWN_FORMAT = "not output of tpm2-algtest, wolfTPM's benchmark or attested-tls-benchmarks"
_SKIPPED = f"skipped: {_UNKNOWN_FORMAT}"
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst")
_SHEET_HEADER = re.compile(r'^["\']?Execution date/time["\']?:', re.MULTILINE)
# Before it wrote YAML, tpm2-algtest put profiles in these folders of a run.
_PROFILE_FOLDERS = ("results", "performance")

Progress = Callable[[str], None]


def read_path(path: Path, progress: Progress = lambda source: None) -> Iterator[Finding]:
    """Everything in a file, folder or archive. `progress` is told each file's name."""
    if not path.exists():
        yield BadFile(str(path), "no such file or folder")
        return
    # `.` and `..` have no name, and a run's `detail` folder is known by its name.
    path = path.resolve() if path.name in ("", "..") else path
    tree = Walk(_is_unread_run_file).tree(path)
    found = False
    for finding in _read_tree(tree, progress, named_by_user=not path.is_dir()):
        found = found or not isinstance(finding, Notice) or finding.message != _SKIPPED
        yield finding
    if not found:
        yield BadFile(str(path), "nothing to import: no known results of a catalogue metric")


def _is_unread_run_file(name: PurePosixPath) -> bool:
    return run_folder(name) is not None and not is_wanted(name)


def _read_tree(tree: Tree, progress: Progress, *, named_by_user: bool) -> Iterator[Finding]:
    """Runs come last, because one is complete only once all files have been seen."""
    runs: dict[PurePosixPath, list[File]] = defaultdict(list)
    profiles: dict[PurePosixPath, list[File]] = defaultdict(list)
    for entry in tree:
        if not isinstance(entry, File):
            yield from _read_tree(entry, progress, named_by_user=False)
        elif (folder := run_folder(entry.name)) is not None:
            runs[folder].append(entry)
        elif entry.name.parent.name in _PROFILE_FOLDERS:
            profiles[entry.name.parent.parent].append(entry)
        else:
            progress(str(entry.name))
            yield from _read_file(entry, None, named_by_user=named_by_user)
    for folder in sorted({*runs, *profiles}):
        run = _read_run(folder, runs[folder], progress)
        for position, file in enumerate(profiles[folder]):
            progress(str(file.name))
            owner = run if run.has_timings and position < MAX_SHEETS_PER_RUN else None
            yield from _read_file(file, owner, named_by_user=named_by_user)
        if runs[folder]:
            yield from run.findings()


def _read_run(folder: PurePosixPath, files: list[File], progress: Progress) -> RunFiles:
    run = RunFiles(str(folder))
    if sum("csv" not in file.name.name.lower()[-4:] for file in files) > MAX_SHEETS_PER_RUN:
        run.faults.append(BadFile(str(folder), f"it has more than {MAX_SHEETS_PER_RUN} sheets"))
        return run
    for file in files:
        progress(str(file.name))
        try:
            run.add(file.name, file.read())
        except UnreadableError as error:
            run.faults.append(BadFile(str(file.name), str(error)))
    return run


def _read_file(file: File, run: RunFiles | None, *, named_by_user: bool) -> list[Finding]:
    try:
        return _read_text(file.name, decode(file.read()), run, named_by_user=named_by_user)
    except UnreadableError as error:
        if isinstance(error, TooLargeError) and not named_by_user:
            return [Notice(str(file.name), f"skipped: {error}")]
        return [BadFile(str(file.name), str(error))]


def _read_text(
    name: PurePosixPath, text: str, run: RunFiles | None, *, named_by_user: bool
) -> list[Finding]:
    """A sheet goes to `run`, if the file lies in one."""
    if is_attested_tls(text):
        return list(read_attested_tls(str(name), text))
    if (is_yaml := _SHEET_HEADER.search(text)) or is_profile(text):
        sheet = load_sheet(text) if is_yaml else profile_as_sheet(text)
        if run is None:
            return list(read_means(str(name), sheet))
        run.add_sheet(sheet)
        return []
    if is_wolftpm(text):
        return list(read_wolftpm(str(name), text))
    if find_row(text, TIMING_COLUMNS):
        raise UnreadableError(
            "tpm2-algtest timings need their own name, such as Perf_GetRandom.csv, "
            "which alone says what was timed"
        )
    if name.suffix.lower() in _ARCHIVE_SUFFIXES:
        raise UnreadableError("named as an archive, but not a zip or a tarball")
    if named_by_user:
        raise UnreadableError(_UNKNOWN_FORMAT if text.strip() else "the file is empty")
    return [Notice(str(name), _SKIPPED)]
