"""The routes of accounts and teams."""

from fastapi import APIRouter

from trustbench.accounts.routes import account, audit, invitations, sign_on, teams, tokens

router = APIRouter()
for part in (account, sign_on, teams, invitations, tokens, audit):
    router.include_router(part.router)
