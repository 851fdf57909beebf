"""CSV that is safe to open."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence

# A spreadsheet set to another separator starts a new cell after a semicolon.
_FORMULA = re.compile(r'(^|;)(?=[ "]*[=+@-])')


def write_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    """Keeps a spreadsheet from running text as a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    return _FORMULA.sub(r"\g<0>'", " ".join(value.split()))
