"""`trustbench operator`: what the person who runs an instance does from its shell."""

import sys
from pathlib import Path

import click
import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.accounts import fields, identities, letters, users
from trustbench.accounts.models import User
from trustbench.cli_database import data_option, load_settings, session_for
from trustbench.problems import Problem
from trustbench.runs.fields import printable
from trustbench.text import text_of

_MAX_INPUT_BYTES = 4096


def _email(context: click.Context, parameter: click.Parameter, text: str) -> str:
    try:
        return fields.email_address(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


_email_argument = click.argument("email", callback=_email)


@click.group()
def operator() -> None:
    """Manage operators, and reset passwords."""


@operator.command()
@_email_argument
@click.option("--name", default="", help="Shown to teammates.  [default: the part before @]")
@data_option
def create(email: str, name: str, data_dir: Path | None) -> None:
    """Make an operator's account.

    Asks for its password, or reads it from standard input.
    """
    password = _read_password()
    with session_for(data_dir) as session:
        try:
            user = users.create(session, email, printable(name) or email.split("@")[0], password)
        except Problem as taken:
            remedy = "If you know who made it, use `trustbench operator grant`."
            raise click.ClickException(f"{taken.detail} {remedy}") from None
        user.is_operator = True
    click.echo(f"{email} is an operator, and can sign in on the dashboard.")


@operator.command()
@_email_argument
@data_option
def grant(email: str, data_dir: Path | None) -> None:
    """Make an existing account an operator."""
    with session_for(data_dir) as session:
        _account(session, email).is_operator = True
    click.echo(f"{email} is an operator.")


@operator.command()
@_email_argument
@data_option
def revoke(email: str, data_dir: Path | None) -> None:
    """Make an operator an ordinary user."""
    with session_for(data_dir) as session:
        _account(session, email).is_operator = False
    click.echo(f"{email} is not an operator.")


@operator.command("list")
@data_option
def list_operators(data_dir: Path | None) -> None:
    """Print the operators' addresses."""
    with session_for(data_dir) as session:
        for email in session.scalars(
            sa.select(User.email).where(User.is_operator).order_by(User.email)
        ):
            click.echo(email)


@operator.command("reset-link")
@_email_argument
@data_option
def reset_link(email: str, data_dir: Path | None) -> None:
    """Print a link that sets anyone's password."""
    with session_for(data_dir) as session:
        path = users.start_reset(session, _account(session, email))
    url = letters.link(load_settings(), path)
    click.echo(url or path)
    hint = "" if url else " Put the dashboard's address before it, or set TRUSTBENCH_PUBLIC_URL."
    click.echo(f"The link works once, for an hour.{hint}", err=True)


@operator.command()
@_email_argument
@data_option
def unlink(email: str, data_dir: Path | None) -> None:
    """Part an account from its identity at the sign-on provider, and sign it out."""
    with session_for(data_dir) as session:
        identities.unlink(session, _account(session, email))
    click.echo(f"Whoever next signs on with the verified address {email} gets this account.")


def _account(session: Session, email: str) -> User:
    if user := users.find(session, email):
        return user
    raise click.ClickException(f"There is no account for {email}.")


def _read_password() -> str:
    if sys.stdin.isatty():
        password: str = click.prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        password = _first_line(sys.stdin.buffer.read(_MAX_INPUT_BYTES))
    shortest, longest = fields.MIN_PASSWORD_CHARACTERS, fields.MAX_PASSWORD_CHARACTERS
    if not shortest <= len(password) <= longest:
        raise click.ClickException(f"The password must have {shortest} to {longest} characters.")
    return password


def _first_line(data: bytes) -> str:
    """A file saved on Windows must give the password that its owner will type."""
    return text_of(data).partition("\n")[0].removesuffix("\r")
