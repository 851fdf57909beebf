"""Stores a run's evidence. A worker checks it later."""

import hashlib
import json

import sqlalchemy as sa
import zstandard
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from trustbench.problems import Problem
from trustbench.runs.models import Document, Host, Run
from trustbench.runs.queries import samples_dropped
from trustbench.runs.strict_json import read_object
from trustbench.trust import messages
from trustbench.trust.messages import EvidenceMessage
from trustbench.trust.models import DueCheck, Evidence

_HOST_KEY = sa.select(
    Host.public_key, sa.exists().where(Document.run_id == sa.bindparam("run_id")).label("is_whole")
).where(Host.id == sa.bindparam("host_id"))
_INSERT = insert(Evidence).on_conflict_do_nothing().returning(Evidence.run_id)
_INSERT_DUE = sa.insert(DueCheck).inline()


def attach(session: Session, run: Run, envelope: object) -> bool:
    """`envelope` is the `evidence` member of a result file. False if the run has it already.

    What a stranger sends is refused and leaves no mark, or anyone could get a run quarantined.
    """
    message, signed = messages.read(json.dumps(envelope).encode(), "evidence", EvidenceMessage)
    connection = session.connection()
    host = connection.execute(_HOST_KEY, {"host_id": run.host_id, "run_id": run.id}).first()
    if host is None or signed.public_key != host.public_key:
        raise Problem(403, "not-your-run", "Only the host that signed a run can give it evidence.")
    if message.digest != run.digest:
        raise Problem(422, "invalid-evidence", "This evidence belongs to another run.")
    if not host.is_whole:
        raise samples_dropped()

    row = {
        "run_id": run.id,
        "host_id": run.host_id,
        "key_digest": hashlib.sha256(message.tpm.key).digest() if message.tpm else None,
        "compressed": zstandard.compress(signed.payload),
        "signature": signed.signature,
    }
    if connection.scalar(_INSERT, row):
        connection.execute(_INSERT_DUE, {"run_id": run.id})
        return True
    # The first stands, or a cheat could try one story after another.
    if zstandard.decompress(session.get_one(Evidence, run.id).compressed) != signed.payload:
        raise Problem(409, "has-evidence", "This run has other evidence, which cannot be replaced.")
    return False


def read(evidence: Evidence) -> EvidenceMessage:
    content = read_object(zstandard.decompress(evidence.compressed), "evidence")
    return EvidenceMessage.model_validate(content)
