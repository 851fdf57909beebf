"""What reading a path turns up."""

from dataclasses import dataclass

from trustbench.references.values import Reference


class UnreadableError(ValueError):
    """A file cannot be read. The message gives the cause; whoever catches it names the file."""


class TooLargeError(UnreadableError):
    """No fault in a file that merely lies beside results."""


@dataclass(frozen=True)
class BadFile:
    source: str
    cause: str


@dataclass(frozen=True)
class Notice:
    """Something that was left out or inferred, which the user should know of."""

    source: str
    message: str


Finding = Reference | BadFile | Notice
