"""A run's conclusion, with what its page draws beside the words."""

from sqlalchemy.orm import Session

from trustbench.method.conclusion import Examined, conclude
from trustbench.method.scale import Scale, series_order
from trustbench.rankings.pages.run import schemas
from trustbench.rankings.pages.run.examination import Chips, Examination, examine
from trustbench.runs.queries import public_run


def conclude_run(session: Session, run_id: str) -> schemas.RunConclusion:
    return conclusion_of(examine(session, public_run(session, run_id)))


def conclusion_of(examination: Examination) -> schemas.RunConclusion:
    tpm, processor, chips = examination.tpm, examination.processor, examination.chips
    words, finding = conclude(tpm, processor), tpm.finding if tpm else processor
    operations = finding.judgement.operations if finding else []
    return schemas.RunConclusion(
        verdict=words.verdict,
        headline=words.headline,
        lines=[schemas.ConclusionLine(**line._asdict()) for line in words.lines],
        peers=schemas.PeerGroup(
            kin=finding.peers.step.kin,
            machines=finding.peers.machines,
            indicative=finding.indicative,
            ratio=finding.judgement.ratio,
        )
        if finding
        else None,
        operations=[
            schemas.JudgedOperation(
                **Scale.of(each.series).fields,
                ratio=each.ratio,
                peers_least=each.peers.min / each.peers.value,
                peers_most=each.peers.max / each.peers.value,
                verdict=each.verdict,
            )
            for each in sorted(operations, key=lambda each: series_order(each.series))
        ],
        real_chips=_among_real_chips(tpm, chips) if tpm else None,
    )


def _among_real_chips(tpm: Examined, chips: Chips) -> schemas.RealChips | None:
    if not (series := tpm.landmark) or not tpm.needs_real_chips:
        return None
    rows = [schemas.RealChip(name=each.name, platform=each, ms=ms) for ms, each in chips[series]]
    rows.append(schemas.RealChip(name=tpm.name, platform=None, ms=tpm.machine.times_ms[series]))
    return schemas.RealChips(**Scale.of(series).fields, rows=sorted(rows, key=lambda row: row.ms))
