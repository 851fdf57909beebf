"""Computes the built-in references from copies of the published files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from trustbench.platforms import CpuFacts, classify_cpu
from trustbench.references import citations
from trustbench.references.attestation import GOOGLE_TDX, read_attestation_figures
from trustbench.references.published import read_published
from trustbench.references.readers import BadFile, Notice, UnreadableError, read_path
from trustbench.references.readers.text import decode
from trustbench.references.values import CitedFigure, ImportedRun, Reference

SOURCES = {
    "tpmscan/all-runs.tar.gz": citations.TPMSCAN,
    "jcalgtest/performance": citations.JCALGTEST,
    "wolftpm": citations.WOLFTPM_README,
    "field/runs/ns350.txt": citations.WOLFTPM_README,
    "attested-tls": citations.FLASHBOTS,
}
FIGURE_TABLES = {
    "published-figures.csv": read_published,
    "attestation-figures.csv": read_attestation_figures,
}


def build_references(data: Path) -> list[Reference]:
    found = list(_read_sources(data))
    runs = [each for each in found if isinstance(each, ImportedRun)]
    references = [
        _own_timings(each, runs) if isinstance(each, ImportedRun) else each for each in found
    ]
    for name, read in FIGURE_TABLES.items():
        try:
            references += read(name, decode((data / name).read_bytes()))
        except OSError as error:
            raise UnreadableError(f"{data / name}: {error.strerror}") from error
    return references


def _own_timings(run: ImportedRun, runs: list[ImportedRun]) -> ImportedRun:
    """The tool leaves old files in place, so a run may hold those of a TPM measured before it."""
    earlier = [
        series
        for other in runs
        if other.fingerprint != run.fingerprint
        and other.started_at
        and run.started_at
        and other.started_at < run.started_at
        for series in other.series
    ]
    return replace(run, series=tuple(series for series in run.series if series not in earlier))


def _read_sources(data: Path) -> Iterator[Reference]:
    for name, citation in SOURCES.items():
        for finding in read_path(data / name):
            if isinstance(finding, BadFile):
                raise UnreadableError(f"{finding.source}: {finding.cause}")
            if isinstance(finding, Notice):
                continue
            source = Path(finding.source).relative_to(data).as_posix()
            reference = replace(finding, source=source, citation=citation)
            if not isinstance(reference, CitedFigure):
                yield reference
            # One profile is of a simulator that waits 82 ms for every command.
            elif reference.platform.class_ != "software":
                yield _with_machine(reference)


def _with_machine(figure: CitedFigure) -> CitedFigure:
    """The files of attested-tls-benchmarks name no machine, but its README names two."""
    if figure.metric == "dcap.generate":
        return replace(figure, platform=GOOGLE_TDX, label="Google Cloud, machine type not given")
    if figure.metric == "dcap.verify":
        strix_point = classify_cpu(CpuFacts("AuthenticAMD", family=0x1A, model=0x24))
        return replace(figure, platform=strix_point, label="AMD Ryzen AI 9 HX 370, 24 threads")
    return figure
