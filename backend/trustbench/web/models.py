"""What tells every API process that a public page may have changed."""

from uuid import UUID

from sqlalchemy.orm import Mapped, mapped_column

from trustbench.database import Base


class EditionMark(Base):
    """The marks together name the edition of the public data.

    Triggers on each table that a cached page reads call `new_edition()`, which adds a random mark
    and removes those that no other transaction is removing. So writers never wait for each other,
    and a change and its new edition become visible in the same commit.
    """

    __tablename__ = "edition_marks"

    id: Mapped[UUID] = mapped_column(primary_key=True)
