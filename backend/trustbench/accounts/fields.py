"""Field types for what people type into forms."""

import re
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from trustbench.runs.fields import printable
from trustbench.web.schema import Schema

MIN_PASSWORD_CHARACTERS = 12
MAX_PASSWORD_CHARACTERS = 256
MAX_TITLE_CHARACTERS = 100

# RFC 5322's dot-atom form: nothing in it can end a header or name a second recipient.
_ATOM = r"[a-z0-9!#$%&'*+/=?^_`{|}~-]+"
_EMAIL = re.compile(rf"{_ATOM}(\.{_ATOM})*@[a-z0-9-]+(\.[a-z0-9-]+)*")


class Form(Schema):
    """A request's body. A misspelt field is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid")


def email_address(text: str) -> str:
    address = text.strip().lower()
    # Mail libraries decode "=?" as the start of an encoded word.
    if len(address) > 254 or "=?" in address or not _EMAIL.fullmatch(address):
        raise ValueError("must be one e-mail address in ASCII, such as ada@example.org")
    return address


def _one_line(text: str) -> str:
    if line := printable(text):
        return line
    raise ValueError("must not be blank")


Email = Annotated[str, Field(max_length=320), AfterValidator(email_address)]
Title = Annotated[str, Field(max_length=MAX_TITLE_CHARACTERS), AfterValidator(_one_line)]
Secret = Annotated[str, Field(max_length=200)]
Password = Annotated[str, Field(max_length=MAX_PASSWORD_CHARACTERS, repr=False)]
NewPassword = Annotated[Password, Field(min_length=MIN_PASSWORD_CHARACTERS)]
