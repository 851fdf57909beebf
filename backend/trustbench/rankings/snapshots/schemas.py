"""What the snapshot routes answer."""

from pydantic import Field

from trustbench.rankings.schemas import Board, Comparison, Imprint
from trustbench.web.schema import Schema


class Frozen(Schema):
    """A stored format: a field that is added to anything in it needs a default."""

    board: Board | None = None
    comparison: Comparison | None = None
    query: dict[str, str] = Field({}, description="Of the board, to find it as it is today.")

    @property
    def imprint(self) -> Imprint:
        views: list[Board | Comparison | None] = [self.board, self.comparison]
        return next(view.imprint for view in views if view)


class Reference(Schema):
    id: str
    url: str = Field(description="The page that shows these figures.")
    text: str
    bibtex: str


class Snapshot(Reference, Frozen):
    withdrawn: bool = Field(description="Some figures are left out, because their runs are gone.")
