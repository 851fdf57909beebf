"""Moderation as text for a terminal."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from trustbench.method.wording import counted
from trustbench.moderation.marks import MARKS
from trustbench.moderation.schemas import Case, CaseDetail, Entry, Log, Queue, SenderActivity


def queue_lines(queue: Queue) -> Iterator[str]:
    yield from _table(
        ("Run", "Received (UTC)", "Status", "Sender", "Platform", "Reasons"),
        [
            (
                case.id,
                _time(case.received_at),
                case.status,
                case.sender or "",
                case.platform.name,
                ", ".join(reason.code for reason in case.reasons),
            )
            for case in queue.cases
        ],
    )
    shown = len(queue.cases)
    yield f"{shown:,} of {counted(queue.total, 'run')}." if shown else "No run matches."


def case_lines(detail: CaseDetail) -> Iterator[str]:
    case, run = detail.case, detail.run
    for name, value in _facts(case):
        yield f"{name:10}{value}"
    for reason in case.reasons:
        yield f"{'Reason':10}{reason.code}: {reason.reason}"
    yield ""
    yield from _table(
        ("Series", "Samples", "Median, ms", "p95, ms"),
        [
            (m.series, f"{m.n:,}", f"{m.median_ms:,.3f}", f"{m.p95_ms:,.3f}")
            for m in run.measurements
        ],
    )


def sender_lines(senders: Sequence[SenderActivity]) -> Iterator[str]:
    yield from _table(
        ("Sender", "Hosts", "Runs", "Quarantined", "Last run (UTC)", ""),
        [
            (
                each.sender,
                *(f"{number:,}" for number in (each.hosts, each.runs, each.quarantined)),
                _time(each.last_received_at),
                "banned" if each.banned else "",
            )
            for each in senders
        ],
    )
    if not senders:
        yield "No run matches."


def log_lines(log: Log) -> Iterator[str]:
    yield from _table(
        ("Entry", "Time (UTC)", "By", "Action", "Changed", "Selection", "Note"),
        [
            (
                str(entry.id),
                _time(entry.at),
                entry.actor,
                entry.action,
                _changed(entry),
                f"undoes {entry.undoes}" if entry.undoes else _selection(entry),
                (f"(undone by {entry.undone_by}) " if entry.undone_by else "") + entry.note,
            )
            for entry in log.entries
        ],
    )
    if not log.entries:
        yield "The log is empty."


def outcome_lines(entry: Entry) -> Iterator[str]:
    if entry.id:
        yield f"Entry {entry.id}: {entry.action}, {_changed(entry)}."
    elif entry.changed:
        yield f"Dry run: would {entry.action}, {_changed(entry)}."
    else:
        yield f"Nothing to {entry.action}: the selection is empty, or is in that state already."
    yield from (f"  {name}" for name in entry.examples)
    if more := entry.changed - len(entry.examples):
        yield f"  and {more:,} more"
    if entry.id and not entry.undoes:
        yield f"To reverse it: trustbench moderate undo {entry.id}"


def _facts(case: Case) -> Iterator[tuple[str, str]]:
    yield "Run", case.id
    yield "Status", case.status
    yield "Received", f"{_time(case.received_at)} UTC"
    firmware = case.firmware and f"firmware {case.firmware}"
    traits = (case.platform.name, firmware, case.transport, f"{case.profile} profile", case.tier)
    yield "Platform", ", ".join(filter(None, traits))
    if case.host_key:
        marks = " (approved)" * case.host_approved + " (banned)" * case.host_banned
        yield "Host", case.host_key + marks
    if case.sender:
        yield "Sender", case.sender + " (banned)" * case.sender_banned


def _selection(entry: Entry) -> str:
    parts = []
    for name, value in entry.selection.model_dump(mode="json", exclude_defaults=True).items():
        if isinstance(value, list):
            kind = name.removesuffix("s")
            parts.append(f"{kind} {value[0]}" if len(value) == 1 else counted(len(value), kind))
        else:
            parts.append(f"{name} {value}")
    return ", ".join(parts)


def _changed(entry: Entry) -> str:
    return counted(entry.changed, MARKS[entry.action].target)


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if not rows:
        return
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
