"""How often passwords may be tried, and mail be caused."""

from trustbench.limits.limiter import Rate

_HOUR = 3600

LOGINS_BY_ADDRESS = Rate("attempts to sign in from this address", 60, 600)
LOGINS_BY_ADDRESS_AND_ACCOUNT = Rate("attempts to sign in", 10, 900)
# Above what one address may spend in an hour, so that it cannot lock the owner out.
LOGINS_BY_ACCOUNT = Rate("attempts to sign in to this account", 100, _HOUR)
# Each takes two requests, and a whole office may arrive from one address.
SIGN_ONS_BY_ADDRESS = Rate("steps of single sign-on from this address", 600, 600)
PASSWORD_CHECKS_BY_SESSION = Rate("tries of your password", 10, 900)
SIGNUPS_BY_ADDRESS = Rate("sign-ups from this address", 20, _HOUR)
RESETS_BY_ADDRESS = Rate("password resets from this address", 20, _HOUR)
RESETS_BY_ACCOUNT = Rate("password resets for this account", 3, _HOUR)
INVITATIONS_BY_ADDRESS = Rate("invitations from this address", 50, _HOUR)
