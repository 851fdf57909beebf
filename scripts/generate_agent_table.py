"""Writes the agent's table of references from a new instance. `make generate` runs it."""

import json
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from trustbench.database import create_engine
from trustbench.embedded.postgres import running_postgres
from trustbench.migrate import migrate
from trustbench.rankings.pages.run.agent_table import agent_table
from trustbench.rankings.rollup import drain_pending
from trustbench.references.shipped import shipped_references
from trustbench.references.store import load_shipped

TARGET = Path(__file__).parents[1] / "agent/src/verdict/table.json"


def table_of_a_new_instance() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder, running_postgres(Path(folder) / "data") as url:
        engine = create_engine(url)
        migrate(engine)
        with Session(engine) as session:
            load_shipped(session, shipped_references())
            session.commit()
            while drain_pending(session):
                session.commit()
            table = agent_table(session)
        engine.dispose()
    return table


def a_row_to_a_line(table: dict[str, Any]) -> str:
    """Compact, and still readable in a diff."""

    def compact(value: object) -> str:
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)

    def member(value: object) -> str:
        if not isinstance(value, list):
            return compact(value)
        return "[\n" + ",\n".join(map(compact, value)) + "\n]"

    return (
        "{\n" + ",\n".join(f'"{name}":{member(value)}' for name, value in table.items()) + "\n}\n"
    )


if __name__ == "__main__":
    fresh, old = table_of_a_new_instance(), json.loads(TARGET.read_text("utf-8"))
    if old != {"dated": old.get("dated"), **fresh}:
        today = datetime.now(UTC).date().isoformat()
        TARGET.write_text(a_row_to_a_line({"dated": today, **fresh}), "utf-8")
