"""Random ids and secrets. Only a secret's digest is stored."""

import hashlib
import hmac
import secrets


def new_id() -> str:
    """A name for addresses, which tells nothing of how many others there are."""
    return secrets.token_hex(8)


def new_secret(prefix: str) -> str:
    """The prefix says what the secret is for, and lets scanners find one that leaked."""
    return prefix + secrets.token_hex(24)


def digest(secret: str) -> bytes:
    """192 random bits cannot be guessed, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def derive(secret: str, purpose: str) -> str:
    """Belongs to one secret, and does not give it away."""
    return hmac.new(secret.encode(), purpose.encode(), "sha256").hexdigest()


def same(given: str, expected: str) -> bool:
    """Takes as long wherever they differ."""
    return hmac.compare_digest(digest(given), digest(expected))
