"""A public instance, and on top of it a team with a telltale string in every private place."""

import base64
from datetime import UTC, datetime
from types import SimpleNamespace

import sqlalchemy as sa

from tests.support.accounts import add_member, make_team, make_token, make_user
from tests.support.chips import Host
from tests.support.fleets import QUOTE, Fleet
from tests.support.runs import measurement
from tests.support.site import TPMS, Site
from trustbench.accounts import users
from trustbench.dumps.storage import make_dump
from trustbench.fleets.models import FleetHost
from trustbench.moderation import actions
from trustbench.moderation.schemas import Order
from trustbench.settings import Settings
from trustbench.trust.checks import check_next

CANARY = "canary"
"""For the team's eyes alone."""
SECRET = "topsecret"
"""For nobody's eyes, once it is stored."""

_PRIVATE_TPM = {"transport": "device", **TPMS["infineon"]}
_PRIVATE_CPU = {"vendor": "GenuineIntel", "family": 6, "model": 143, "brand": f"{CANARY} CPU"}


def seed_public(client, session):
    """Public runs, an operator, and another team."""
    site = Site(client, session)
    quotes = [measurement(QUOTE, [90])]
    run, *_ = site.fleet("amd", [0] * 2, measurements=quotes)
    site.fleet("intel", [0] * 2, measurements=quotes)
    approval = Order(action="approve-host", selection={"runs": [run]})
    outsider = make_user(session)
    other_team = make_team(session, outsider, "Other")
    public = SimpleNamespace(
        run=run,
        platform=site.get(f"runs/{run}")["platform"]["id"],
        action=actions.act(session, approval, "operator").id,
        operator=make_user(session, operator=True),
        outsider=outsider,
        other_team=other_team.public_id,
        other_token=make_token(session, other_team, outsider, "write"),
    )
    _do_workers_jobs(site)
    public.snapshot = client.post(f"/api/v1/snapshots/leaderboards/{QUOTE}").json()["id"]
    return public


def seed_private(client, session):
    fleet = Fleet(client, session)
    fleet.team.name = fleet.owner.name = CANARY
    fleet.owner.email = f"{CANARY}-owner@example.org"
    people = {
        role: add_member(session, fleet.team, make_user(session, f"{CANARY}-{role}@a.org"), role)
        for role in ("viewer", "member")
    }
    tokens = {
        scope: make_token(session, fleet.team, people["member"], scope, name=CANARY)
        for scope in ("metrics", "read", "write")
    }
    tokens["team"] = make_token(session, fleet.team, fleet.owner, "write", team_owned=True)
    # As after its maker was demoted.
    tokens["viewer's write"] = make_token(session, fleet.team, people["viewer"], "write")
    url = f"https://{CANARY}.invalid/{SECRET}"
    channel = fleet.post("channels", kind="webhook", name=CANARY, destination=url)
    invitee = make_user(session, f"{CANARY}-invitee@example.org")
    invitation = fleet.post("invitations", email=invitee.email, role="member")
    enrolment_token = fleet.post("enrolment-tokens", name=CANARY)

    run = _slow_down(fleet)
    private = SimpleNamespace(
        team=fleet.team.public_id,
        **people,
        owner=fleet.owner,
        colleague=add_member(session, fleet.team),
        invitee=invitee,
        tokens=tokens,
        api_token=fleet.get("tokens")["tokens"][-1]["id"],
        channel=channel["id"],
        delivery=fleet.get("deliveries")["deliveries"][0]["id"],
        invitation=invitation["id"],
        invitation_token=invitation["url"].partition("#")[2],
        reset_token=users.start_reset(session, invitee).partition("#")[2],
        enrolment_token=enrolment_token,
        claim_code=fleet.post("claim-codes")["code"],
        host=session.scalar(sa.select(FleetHost.public_id).order_by(FleetHost.id)),
        incident=fleet.get("incidents")["incidents"][0]["id"],
        run=run,
        platform=fleet.get(f"runs/{run}")["platform"]["id"],
        **_prove(fleet),
    )
    _do_workers_jobs(Site(client, session))
    private.secrets = [
        *(SECRET, "$argon2", *tokens.values(), channel["signing_secret"]),
        *(private.invitation_token, private.reset_token, enrolment_token["token"]),
        base64.b64encode(private.prover.area).decode(),
        private.prover.chip.identity()["endorsement_key"],
    ]
    return private


def _slow_down(fleet):
    """Causes an incident, on a platform that no public run has. Gives one of its runs."""
    hosts = [f"{CANARY}-{number}" for number in range(6)]
    fleet.enrol(*hosts, site=CANARY, rack=CANARY)
    usual = {"tpm": _PRIVATE_TPM, "cpu": _PRIVATE_CPU, "kernel": CANARY}
    changed = {**usual, "quote": 150, "bios": CANARY}
    fleet.days(5, **dict.fromkeys(hosts, usual))
    fleet.days(3, **dict.fromkeys(hosts[:3], changed), **dict.fromkeys(hosts[3:], usual))
    return fleet.run(hosts[0], **changed)


def _prove(fleet):
    """A host with evidence, on a platform that public runs have too."""
    prover = Host(fleet.client, f"{CANARY}-prover")
    fleet.enrol(prover.name)
    prover.run()
    quotes = prover.quotes()
    proven_run = prover.submit(tpm=quotes)
    prover.activate()
    return {
        "prover": prover,
        "proven_run": proven_run,
        "evidence": prover.message("evidence", tpm=quotes),
        "answer": prover.challenge(),
    }


def _do_workers_jobs(site):
    while check_next(site.session, Settings()):
        site.session.commit()
    site.drain()
    make_dump(site.session, keep=1, now=datetime(2026, 2, 1, tzinfo=UTC))
    site.session.commit()
