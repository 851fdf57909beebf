"""Inviting people, and following an invitation."""

import sqlalchemy as sa
from fastapi import BackgroundTasks, Depends, Request

from trustbench.accounts import audit, invitations, letters, rates
from trustbench.accounts.access import TeamOwnerDep, UserDep
from trustbench.accounts.dependencies import SettingsDep
from trustbench.accounts.models import Invitation, Team
from trustbench.accounts.routing import private_router
from trustbench.accounts.schemas import (
    InvitationForm,
    InvitationInfo,
    InvitationList,
    InvitationPreview,
    LinkForm,
    NewInvitation,
    TeamInfo,
)
from trustbench.limits.limiter import per_address
from trustbench.problems import Problem
from trustbench.web.dependencies import SessionDep, SiteUrlDep

router = private_router(tags=["teams"])


@router.get("/teams/{team}/invitations")
def list_invitations(access: TeamOwnerDep, session: SessionDep) -> InvitationList:
    """Those that can still be accepted."""
    found = session.scalars(
        sa.select(Invitation)
        .where(Invitation.team_id == access.team.id, Invitation.expires_at > sa.func.now())
        .order_by(Invitation.email)
    )
    return InvitationList(invitations=[_info(invitation) for invitation in found])


@router.post(
    "/teams/{team}/invitations",
    status_code=201,
    dependencies=[Depends(per_address(rates.INVITATIONS_BY_ADDRESS))],
)
def invite(
    form: InvitationForm,
    access: TeamOwnerDep,
    session: SessionDep,
    settings: SettingsDep,
    site_url: SiteUrlDep,
    afterwards: BackgroundTasks,
) -> NewInvitation:
    """Replaces an earlier invitation to the same address."""
    invitation, path = invitations.create(session, access.team, access.user, form.email, form.role)
    access.log(f"Invited {form.email} as {form.role}")
    url = site_url + path
    if mailed := letters.can_send(settings):
        letter = letters.invitation_letter(access.team, access.user, invitation, url)
        afterwards.add_task(letters.send, settings, letter)
    return NewInvitation(**dict(_info(invitation)), url=url, mailed=mailed)


@router.delete("/teams/{team}/invitations/{invitation}", status_code=204)
def withdraw_invitation(invitation: str, access: TeamOwnerDep, session: SessionDep) -> None:
    withdraw = sa.delete(Invitation).filter_by(team_id=access.team.id, public_id=invitation)
    email = session.scalar(withdraw.returning(Invitation.email))
    if email is None:
        raise Problem(404, "unknown-invitation", "The team has no such invitation.")
    access.log(f"Withdrew the invitation of {email}")


@router.post("/invitations/preview")
def preview_invitation(form: LinkForm, session: SessionDep) -> InvitationPreview:
    """What an invitation offers. A POST, which keeps its token out of logs."""
    invitation = invitations.find(session, form.token)
    team = session.get_one(Team, invitation.team_id)
    return InvitationPreview(team_name=team.name, email=invitation.email, role=invitation.role)


@router.post("/invitations/acceptance")
def accept_invitation(
    form: LinkForm, user: UserDep, request: Request, session: SessionDep
) -> TeamInfo:
    """For someone with an account. Others give the token as they sign up."""
    invitation = invitations.find(session, form.token)
    team = session.get_one(Team, invitation.team_id)
    invitations.accept(session, invitation, user, audit.Act.of(request, user))
    return TeamInfo(id=team.public_id, name=team.name, role=invitation.role)


def _info(invitation: Invitation) -> InvitationInfo:
    return InvitationInfo(
        id=invitation.public_id,
        email=invitation.email,
        role=invitation.role,
        expires_at=invitation.expires_at,
    )
