"""What boards can filter devices by, beside their tier.

A line here is all that a new filter needs. Stored votes, the query parameter, the API's schema and
the dashboard's control follow from it, and the rollups are made again.
"""

from typing import NamedTuple

import sqlalchemy as sa

from trustbench.runs.models import Run
from trustbench.runs.vocabulary import Source


class Trait(NamedTuple):
    name: str
    """Of the query parameter."""
    label: str
    of_run: sa.SQLColumnExpression[str | None]


SOURCE = Trait(
    "source", "Source", sa.case((Run.source == Source.IMPORT, "tpm2-algtest"), else_="agent")
)
SYSTEM = Trait("os", "System", Run.os)

TRAITS = (SOURCE, SYSTEM)
