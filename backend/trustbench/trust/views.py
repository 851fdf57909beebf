"""A run's trust as the API shows it."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series, Subject
from trustbench.runs.models import Run, Summary
from trustbench.runs.vocabulary import Source, Tier
from trustbench.trust import witness
from trustbench.trust.activation import activations_for
from trustbench.trust.findings import Findings, Proof
from trustbench.trust.models import DueCheck, Evidence, Verdict
from trustbench.trust.schemas import RunTrust, Standing, SuiteTier
from trustbench.trust.vocabulary import WitnessStatus


def standing(session: Session, run: Run) -> Standing:
    stored = session.get(Evidence, run.id)
    has_key = stored is not None and stored.key_digest is not None
    needs_activation = stored is not None and has_key and not activations_for(session, stored)
    described = trust(session, run)
    # After the verdict, which the worker commits together with any quarantine.
    session.refresh(run, ["status"])
    return Standing(status=run.status, needs_activation=needs_activation, trust=described)


def trust(session: Session, run: Run) -> RunTrust:
    is_due = sa.exists().where(DueCheck.run_id == run.id, DueCheck.due_at <= sa.func.now())
    query = sa.select(Verdict.findings, is_due).select_from(Evidence).outerjoin(Verdict)
    row = session.execute(query.where(Evidence.run_id == run.id)).first()
    if row and row.findings:
        findings = Findings.model_validate(row.findings)
    else:
        findings = _unchecked(run, has_evidence=row is not None)

    series_of_run = sa.select(Summary.series, Run.facts["custom"]).join(Run).where(Run.id == run.id)
    keys, custom = session.execute(series_of_run).one()
    measured = sorted(
        map(Series.from_key, [*keys, *(custom or ())]), key=lambda series: series.position
    )
    proofs = {Subject.TPM: findings.tpm, Subject.CPU: findings.cpu}
    return RunTrust(
        id=run.public_id,
        evidence="none" if row is None else "pending" if row[1] else "checked",
        suites=[
            SuiteTier(suite=suite, subject=subject, **proofs[subject].model_dump())
            for suite, subject in dict.fromkeys((s.metric.suite, s.subject) for s in measured)
        ],
        witness=findings.witness,
    )


def _unchecked(run: Run, *, has_evidence: bool) -> Findings:
    if run.source is Source.IMPORT:
        reason = "Someone else published these figures, and nothing proves them."
    elif has_evidence:
        reason = "The run's evidence has not been checked yet."
    elif (run.tpm_tier, run.cpu_tier) != (Tier.SIGNED, Tier.SIGNED):
        reason = "The run's evidence was checked, and later dropped with its samples."
    else:
        reason = "The run is signed by its host's key, and has no evidence from hardware."
    return Findings(
        tpm=Proof(tier=run.tpm_tier, reasons=[reason]),
        cpu=Proof(tier=run.cpu_tier, reasons=[reason]),
        witness=witness.without_quotes(WitnessStatus.ABSENT, reason),
    )
