"""For every operation of the API: who may call it, and a valid call with real ids."""

from dataclasses import dataclass, field
from enum import Enum, auto

from tests.support.accounts import PASSWORD
from tests.support.fleets import QUOTE
from tests.support.runs import encode, payload, sign, signed_run

AGENT = "trustbench-agent-linux-x86_64"


class Needs(Enum):
    NOTHING = auto()
    PROOF = auto()
    """No account, but a password, a link's token or a host's key."""
    ACCOUNT = auto()
    ACCOUNT_OR_TOKEN = auto()
    OPERATOR = auto()
    METRICS = auto()
    READ = auto()
    WRITE = auto()
    """These three are scopes, which people have by their role."""
    VIEWER = auto()
    MEMBER = auto()
    OWNER = auto()
    """No token has these three."""


@dataclass
class Call:
    needs: Needs
    params: dict = field(default_factory=dict)
    """Of the path and the query. `team` is filled in."""
    body: dict | None = None
    prying: list[dict] = field(default_factory=list)
    """Other parameters, which name something private."""
    forged: dict | None = None
    """A body that aims at the team without the proof."""


def calls(public, private):
    """By `operationId`."""
    return {
        **_public(public, private),
        **_accounts(private),
        **_signed_by_hosts(private),
        **_moderation(public, private),
        **_teams(private),
        **_fleets(private),
    }


def _public(public, private):
    def read(params=None, *prying):
        return Call(Needs.NOTHING, params or {}, prying=list(prying))

    def of_run(name):
        return read({name: public.run}, {name: private.run}, {name: private.proven_run})

    board = read(
        {"metric": QUOTE},
        {"vendor": "Infineon"},
        {"tier": "bound"},
        {"group": "family"},
        {"q": "9670"},
    )
    platform = read({"platform_id": public.platform}, {"platform_id": private.platform})
    comparison = read(
        {"subject": [f"run:{public.run}", f"platform:{public.platform}"]},
        {"subject": [f"run:{public.run}", f"run:{private.run}"]},
        {"subject": [f"run:{public.run}", f"platform:{private.platform}"]},
        {"subject": ["family:tpm-discrete-infineon-slb", "class:discrete"]},
    )
    return {
        **dict.fromkeys(
            ["get_health", "list_metrics", "get_method", "get_overview", "list_presets"], read()
        ),
        **dict.fromkeys(["get_session", "list_dumps", "list_agents"], read()),
        "list_runs": read({}, {"platform": private.platform}, {"cursor": private.run}),
        **dict.fromkeys(["get_run", "get_run_samples"], of_run("id")),
        **dict.fromkeys(["get_run_envelope", "get_run_trust"], of_run("id")),
        **dict.fromkeys(
            ["get_run_conclusion", "get_run_standing", "get_run_badge"], of_run("run_id")
        ),
        "get_leaderboard": board,
        **dict.fromkeys(["export_leaderboard_csv", "export_leaderboard_json"], board),
        "list_platforms": read({}, {"q": "infineon"}, {"kind": "cpu"}),
        **dict.fromkeys(["get_platform", "get_platform_badge", "get_platform_relatives"], platform),
        **dict.fromkeys(["get_comparison", "export_comparison_csv"], comparison),
        **dict.fromkeys(["export_comparison_json", "cite_comparison"], comparison),
        "cite_leaderboard": board,
        **dict.fromkeys(["get_snapshot", "export_snapshot_csv"], read({"id": public.snapshot})),
        "list_leaderboards": read({}, {"vendor": "Infineon"}),
        "get_curves": read({"metric": "dcap.verify"}, {"platform": private.platform}),
        "download_agent": read({"name": AGENT}),
        "download_dump": read({"name": "latest"}),
    }


def _accounts(private):
    def proof(body, **forgery):
        return Call(Needs.PROOF, body=body, forged={**body, **forgery})

    new = {"name": "Eve", "password": PASSWORD, "email": "eve@example.org"}
    invitation = {"token": private.invitation_token}
    return {
        "sign_up": proof(new, invitation=private.invitation),
        "sign_in": proof({"email": private.owner.email, "password": PASSWORD}, password="wrong"),
        "start_sign_on": Call(Needs.NOTHING),
        "finish_sign_on": proof(private.sign_on),
        "request_password_reset": Call(Needs.NOTHING, body={"email": "nobody@example.org"}),
        "reset_password": proof({"token": private.reset_token, "new_password": PASSWORD}, token=""),
        "preview_invitation": proof(invitation, token=private.invitation),
        "accept_invitation": proof(invitation, token=private.invitation),
        "sign_out": Call(Needs.ACCOUNT),
        "rename_account": Call(Needs.ACCOUNT, body={"name": "Eve"}),
        "change_password": Call(
            Needs.ACCOUNT, body={"password": PASSWORD, "new_password": PASSWORD}
        ),
        "delete_account": Call(Needs.ACCOUNT, body={"password": PASSWORD}),
        "create_team": Call(Needs.ACCOUNT, body={"name": "Mine"}),
        "list_teams": Call(Needs.ACCOUNT_OR_TOKEN),
    }


def _signed_by_hosts(private):
    prover = private.prover

    def signed(kind, host, **members):
        return sign({"format": 1, "host": payload(host=host)["host"], **members}, host, kind)

    def by_its_host(kind, **members):
        body, forged = (signed(kind, host, **members) for host in (prover.name, "stranger"))
        return Call(Needs.PROOF, body=body, forged=forged)

    def about_run(kind, **members):
        return by_its_host(kind, run=prover.digest.hex(), **members)

    def joining(kind, name, secret):
        body, forged = (signed(kind, "new", **{name: one}) for one in (secret, private.team))
        return Call(Needs.PROOF, body=body, forged=forged)

    run = signed_run(host=prover.name)
    stolen = {**run, "signatures": [{"sig": encode(bytes(64))}]}
    return {
        "submit_run": Call(Needs.PROOF, body=run, forged=stolen),
        "submit_fleet_run": Call(Needs.PROOF, body=run, forged=signed_run(host="stranger")),
        "delete_own_runs": by_its_host(
            "delete", run=private.proven_run, issued_at="2026-02-01T00:00:00Z"
        ),
        "attach_evidence": Call(
            Needs.PROOF, body=private.evidence, forged=about_run("evidence").forged
        ),
        "get_standing": about_run("standing"),
        "create_challenge": about_run("challenge", **prover.chip.identity()),
        "answer_challenge": about_run("activation", **private.answer),
        "enroll_host": joining("enrolment", "token", private.enrolment_token["token"]),
        "claim_host": joining("claim", "code", private.claim_code),
    }


def _moderation(public, private):
    everything = {"action": "hide", "selection": {"since": "2020-01-01T00:00:00Z"}}
    named = {"runs": [private.run]}
    return {
        "list_cases": Call(Needs.OPERATOR, prying=[named, {"cursor": private.run}]),
        "get_case": Call(Needs.OPERATOR, {"id": public.run}, prying=[{"id": private.run}]),
        "list_senders": Call(Needs.OPERATOR, prying=[named]),
        "moderate": Call(Needs.OPERATOR, body=everything),
        "get_moderation_log": Call(Needs.OPERATOR),
        "undo_moderation": Call(Needs.OPERATOR, {"id": public.action}),
    }


def _teams(private):
    member, channel = {"user": private.member.public_id}, {"channel": private.channel}
    hook = {"kind": "slack", "name": "Mine", "destination": "https://hooks.invalid/"}
    return {
        "get_team": Call(Needs.READ),
        "rename_team": Call(Needs.OWNER, body={"name": "Mine"}),
        "delete_team": Call(Needs.OWNER),
        "list_members": Call(Needs.VIEWER),
        "set_member_role": Call(Needs.OWNER, member, {"role": "owner"}),
        "remove_member": Call(Needs.OWNER, {"user": private.colleague.public_id}),
        "list_invitations": Call(Needs.OWNER),
        "invite": Call(Needs.OWNER, body={"email": "eve@example.org", "role": "owner"}),
        "withdraw_invitation": Call(Needs.OWNER, {"invitation": private.invitation}),
        "list_api_tokens": Call(Needs.MEMBER),
        "create_api_token": Call(Needs.MEMBER, body={"name": "Mine", "scopes": ["write"]}),
        "revoke_api_token": Call(Needs.MEMBER, {"token": private.api_token}),
        "change_api_token": Call(Needs.OWNER, {"token": private.api_token}, {"team_owned": True}),
        **dict.fromkeys(["get_audit_log", "export_audit_log"], Call(Needs.OWNER)),
        "list_channels": Call(Needs.READ),
        "create_channel": Call(Needs.MEMBER, body=hook),
        "change_channel": Call(Needs.MEMBER, channel, {"enabled": False}),
        "delete_channel": Call(Needs.MEMBER, channel),
        "send_test_alert": Call(Needs.MEMBER, channel),
        "list_deliveries": Call(Needs.READ, prying=[{"cursor": private.delivery}]),
    }


def _fleets(private):
    host, incident, run = {"id": private.host}, {"id": private.incident}, {"id": private.proven_run}
    hosts = Call(Needs.READ, prying=[{"incident": private.incident}])
    return {
        "list_enrolment_tokens": Call(Needs.WRITE),
        "create_enrolment_token": Call(Needs.WRITE, body={"name": "Mine"}),
        "revoke_enrolment_token": Call(Needs.WRITE, {"id": private.enrolment_token["id"]}),
        "create_claim_code": Call(Needs.WRITE),
        **dict.fromkeys(["get_fleet_overview", "get_fleet_settings"], Call(Needs.READ)),
        "set_fleet_settings": Call(Needs.OWNER, body={"publish": True}),
        **dict.fromkeys(["get_gate", "get_fleet_metrics"], Call(Needs.METRICS)),
        **dict.fromkeys(["list_fleet_hosts", "export_fleet_hosts"], hosts),
        "get_host_facets": Call(Needs.READ),
        **dict.fromkeys(["get_fleet_host", "get_host_history"], Call(Needs.READ, host)),
        "update_fleet_host": Call(Needs.WRITE, host, {"state": "revoked"}),
        "list_incidents": Call(Needs.READ, prying=[{"cursor": private.incident}]),
        "get_incident": Call(Needs.READ, incident),
        **dict.fromkeys(["acknowledge_incident", "accept_incident"], Call(Needs.WRITE, incident)),
        "undo_accept_incident": Call(Needs.WRITE, incident),
        **dict.fromkeys(["accept_baselines", "undo_accept_baselines"], Call(Needs.WRITE)),
        "delete_fleet_host": Call(Needs.WRITE, host),
        **dict.fromkeys(["get_team_run", "get_team_run_samples"], Call(Needs.READ, run)),
        **dict.fromkeys(["get_team_run_envelope", "get_team_run_trust"], Call(Needs.READ, run)),
    }
