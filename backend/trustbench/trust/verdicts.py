"""Checks a run's evidence, and records what follows. Doing so again is always safe."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from trustbench.runs import decisions
from trustbench.runs.models import Document, Host, Run
from trustbench.runs.secrets import keyed_hash
from trustbench.runs.vocabulary import Cap, Tier
from trustbench.settings import Settings
from trustbench.trust import evidence, keys, quotes
from trustbench.trust.activation import activations_for
from trustbench.trust.authorities import EkVerdict, check_ek
from trustbench.trust.findings import Findings, Proof
from trustbench.trust.messages import TpmEvidence
from trustbench.trust.models import Activation, Evidence, Verdict
from trustbench.trust.rechecks import recheck, recheck_later
from trustbench.trust.schemas import Witness
from trustbench.trust.structures import BadEvidence
from trustbench.trust.tdx import check_quote
from trustbench.trust.vocabulary import Obstacle, WitnessStatus
from trustbench.trust.witness import without_quotes

OUTAGE_PAUSE = timedelta(minutes=15)

_NO_QUOTE = {
    None: "No TPM quoted this run.",
    Obstacle.ENDORSEMENT_CLOSED: (
        "The TPM's endorsement hierarchy has a password or is switched off, so it could not vouch "
        "for this run."
    ),
    Obstacle.NO_QUOTE: "The TPM failed to quote this run.",
}
_NOT_ACTIVATED = (
    "A key quoted this run, but the host has not yet shown that the key lives in a TPM. "
    "Submitting any run from that host does so."
)
_BOUND = "A key inside a TPM quoted this run and the firmware version that it claims."
_OUTRANKED = (
    "Chips of this model count by another kind of endorsement key, which this host did not prove. "
    "Otherwise one chip could vote once for each of its keys."
)
_CPU_UNPROVEN = "The processor's identity is the host's own word."


def check(session: Session, run: Run, settings: Settings) -> None:
    stored = session.get_one(Evidence, run.id)
    case = _Case(session, settings, run, stored, _signed(session, stored))
    findings = case.examine()
    if case.met_outage:
        recheck_later(session, run.id, OUTAGE_PAUSE)
        # Somebody else's service being down takes nothing away.
        changes = ((run.tpm_tier, findings.tpm.tier), (run.cpu_tier, findings.cpu.tier))
        if any(old is Tier.VERIFIED and new is not Tier.VERIFIED for old, new in changes):
            return

    row = {
        "checked_at": sa.func.now(),
        "findings": findings.model_dump(mode="json"),
        "model": case.model,
        "precedence": case.precedence,
    }
    add = insert(Verdict).values(run_id=run.id, **row)
    session.execute(add.on_conflict_do_update(index_elements=[Verdict.run_id], set_=row))
    if (run.tpm_tier, run.cpu_tier) != (findings.tpm.tier, findings.cpu.tier):
        decisions.set_tiers(session, run.id, tpm=findings.tpm.tier, cpu=findings.cpu.tier)


def endorsement_verdicts(session: Session, run: Run, settings: Settings) -> list[EkVerdict]:
    """On each endorsement key that the host has proved for this run. It changes no tier."""
    stored = session.get(Evidence, run.id)
    tpm = _signed(session, stored).payload.tpm if stored else None
    if stored is None or tpm is None:
        return []
    judged = _judged(session, activations_for(session, stored), tpm.manufacturer, settings)
    return [verdict for _, verdict in judged]


def _signed(session: Session, stored: Evidence) -> quotes.SignedRun:
    host_key = session.get_one(Host, stored.host_id).public_key
    return quotes.SignedRun.read(session.get_one(Document, stored.run_id).content(), host_key)


def _judged(
    session: Session, activations: list[Activation], manufacturer: str, settings: Settings
) -> Iterator[tuple[int, EkVerdict]]:
    """Each endorsement key's precedence and verdict, the foremost kind first."""
    proven = [(keys.read_endorsement_key(a.endorsement_key).key, a) for a in activations]
    for key, shown in sorted(proven, key=lambda pair: keys.precedence(pair[0])):
        chain = [shown.intermediates] if shown.intermediates else []
        verdict = check_ek(session, shown.certificate, chain, key, manufacturer, settings=settings)
        yield keys.precedence(key), verdict


@dataclass
class _Case:
    session: Session
    settings: Settings
    run: Run
    stored: Evidence
    signed: quotes.SignedRun
    model: str | None = field(default=None, init=False)
    precedence: int | None = field(default=None, init=False)
    met_outage: bool = field(default=False, init=False)

    def examine(self) -> Findings:
        message = evidence.read(self.stored)
        if message.tpm is None:
            reason = _NO_QUOTE[message.tpm_obstacle]
            tpm = Proof(tier=Tier.SIGNED, reasons=[reason])
            witness = without_quotes(WitnessStatus.ABSENT, reason)
        else:
            try:
                witness = quotes.check(message.tpm, self.signed)
            except BadEvidence as error:
                reason = f"The evidence does not hold: {error}."
                return self._quarantine(
                    "bad-evidence", without_quotes(WitnessStatus.FAILED, reason)
                )
            if witness.status is WitnessStatus.FAILED:
                return self._quarantine("failed-witness", witness)
            assert self.signed.payload.tpm is not None
            tpm = self._prove_tpm(self.signed.payload.tpm.manufacturer, message.tpm)

        if tpm.tier is Tier.SIGNED and witness.status is WitnessStatus.WITNESSED:
            reason = "The times agree with a signed clock that is not yet known to be a TPM's."
            witness.status, witness.reason = WitnessStatus.CANNOT_BE_JUDGED, reason
        return Findings(tpm=tpm, cpu=self._prove_cpu(message.tdx_quote, tpm), witness=witness)

    def _quarantine(self, code: str, witness: Witness) -> Findings:
        decisions.quarantine(self.session, self.run.id, code, witness.reason)
        proof = Proof(tier=Tier.SIGNED, reasons=[witness.reason])
        return Findings(tpm=proof, cpu=proof, witness=witness)

    def _prove_tpm(self, manufacturer: str, quoted: TpmEvidence) -> Proof:
        activations = activations_for(self.session, self.stored)
        if not activations:
            return Proof(tier=Tier.SIGNED, reasons=[_NOT_ACTIVATED])
        doubts = []
        for rank, verdict in _judged(self.session, activations, manufacturer, self.settings):
            self.met_outage |= verdict.retry
            if not verdict.trusted:
                doubts.append(verdict)
                continue
            if verdict.per_vm:
                decisions.set_vote_cap(self.session, self.run.id, Cap.CLOUD_TPM)
            model = f"{manufacturer} {quotes.signed_major_version(quoted)}"
            if self._leads_its_model(model, rank):
                return Proof(tier=Tier.VERIFIED, reasons=[_BOUND, verdict.reason])
            return Proof(tier=Tier.BOUND, reasons=[_BOUND, _OUTRANKED])
        return Proof(tier=Tier.BOUND, reasons=[_BOUND, doubts[0].reason], remedy=doubts[0].remedy)

    def _leads_its_model(self, model: str, precedence: int) -> bool:
        """Nothing ties a chip's RSA and ECC certificates together, and a cheat would show each
        from another host. So of the kinds that a model is seen to have, only the first counts."""
        self.model, self.precedence = model, precedence
        others = (Verdict.model == self.model) & (Verdict.run_id != self.run.id)
        first = self.session.scalar(sa.select(sa.func.min(Verdict.precedence)).where(others))
        if first is not None and precedence < first:
            recheck(self.session, sa.select(Verdict.run_id).where(others))
        return first is None or precedence <= first

    def _prove_cpu(self, tdx_quote: bytes | None, tpm: Proof) -> Proof:
        reasons = [*tpm.reasons, _CPU_UNPROVEN]
        if tdx_quote is None:
            return Proof(tier=tpm.tier, reasons=reasons)
        verdict = check_quote(self.session, tdx_quote, self.signed.digest, settings=self.settings)
        self.met_outage |= verdict.retry
        if not verdict.trusted or verdict.ppid is None:
            return Proof(tier=tpm.tier, reasons=[verdict.reason, *reasons])
        machine = keyed_hash(self.session, "tdx-ppid", verdict.ppid)
        decisions.set_vote_cap(self.session, self.run.id, Cap.TDX_MACHINE, machine)
        return Proof(tier=Tier.VERIFIED, reasons=[verdict.reason, _CPU_UNPROVEN])
