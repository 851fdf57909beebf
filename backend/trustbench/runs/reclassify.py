"""Reads stored runs again, so that a better classifier improves old results."""

from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.runs.facts import RunFacts
from trustbench.runs.models import Document, Run
from trustbench.runs.reading import Reading, read_document
from trustbench.runs.storage import replace_facts, replace_reading


def reclassify(session: Session) -> Iterator[str]:
    """Yields each run's id once it is rewritten, for the caller to commit and count."""
    last_id = 0
    columns = Run.id, Run.public_id, Run.source, Run.facts, Document
    query = sa.select(*columns).outerjoin_from(Run, Document).order_by(Run.id)
    while run := session.execute(query.where(Run.id > last_id).limit(1)).first():
        if run.Document:
            replace_reading(session, run.id, read_document(run.source, run.Document.content()))
        else:  # Retention left its facts and figures.
            replace_facts(session, run.id, Reading(RunFacts.model_validate(run.facts), {}))
        last_id = run.id
        yield run.public_id
