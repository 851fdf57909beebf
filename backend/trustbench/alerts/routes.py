"""A team's alert channels and their delivery log."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Query
from sqlalchemy.orm import Session

from trustbench.accounts import teams
from trustbench.accounts.access import TeamMemberDep, TeamReadDep
from trustbench.accounts.audit import differences
from trustbench.accounts.dependencies import SettingsDep
from trustbench.accounts.fields import email_address
from trustbench.accounts.models import Team
from trustbench.accounts.routing import private_router
from trustbench.alerts import destinations, messages, outbox
from trustbench.alerts.models import Channel, ChannelKind, Delivery
from trustbench.alerts.schemas import (
    ChannelChange,
    ChannelForm,
    ChannelInfo,
    ChannelList,
    DeliveryInfo,
    DeliveryList,
    NewChannel,
)
from trustbench.limits.limiter import Rate, per_address
from trustbench.problems import Problem
from trustbench.settings import Settings
from trustbench.web.dependencies import SessionDep

MAX_CHANNELS = 20
TESTS_BY_ADDRESS = Rate("test alerts from this address", 30, 3600)

router = private_router(prefix="/teams/{team}", tags=["alerts"])


@router.get("/channels")
def list_channels(access: TeamReadDep, session: SessionDep) -> ChannelList:
    found = sa.select(Channel).filter_by(team_id=access.team.id).order_by(Channel.id)
    return ChannelList(channels=[_info(channel) for channel in session.scalars(found)])


@router.post("/channels", status_code=201)
def create_channel(
    form: ChannelForm, access: TeamMemberDep, session: SessionDep, settings: SettingsDep
) -> NewChannel:
    teams.check_room(session, access.team.id, Channel.team_id, MAX_CHANNELS, "channels")
    channel = Channel(
        team_id=access.team.id,
        kind=form.kind,
        name=form.name,
        destination=_checked_destination(form, settings),
        signing_secret=messages.new_signing_secret() if form.kind is ChannelKind.WEBHOOK else None,
    )
    session.add(channel)
    session.flush()
    info = _info(channel)
    access.log(f"Added the {info.kind} channel {info.name}, to {info.destination}")
    return NewChannel(**dict(info), signing_secret=channel.signing_secret)


@router.patch("/channels/{channel}")
def change_channel(
    channel: str, change: ChannelChange, access: TeamMemberDep, session: SessionDep
) -> ChannelInfo:
    """Turning a channel off also ends the deliveries that wait for it."""
    found = _channel(session, access.team, channel)
    before = _info(found)
    found.name = change.name or found.name
    if change.enabled is not None:
        found.enabled = change.enabled
    if change.enabled is False:
        outbox.give_up(session, found)
    now = _info(found)
    changes = differences(before.model_dump(), now.model_dump())
    access.log(f"Changed the channel {before.name}: {changes}")
    return now


@router.delete("/channels/{channel}", status_code=204)
def delete_channel(channel: str, access: TeamMemberDep, session: SessionDep) -> None:
    """Its part of the delivery log goes too."""
    found = _channel(session, access.team, channel)
    access.log(f"Deleted the channel {found.name}")
    session.delete(found)


@router.post(
    "/channels/{channel}/test",
    status_code=202,
    dependencies=[Depends(per_address(TESTS_BY_ADDRESS))],
)
def send_test_alert(channel: str, access: TeamMemberDep, session: SessionDep) -> DeliveryInfo:
    """Queues a test alert, which is tried once. The delivery log shows what became of it."""
    found = _channel(session, access.team, channel)
    event = outbox.Event(
        type=outbox.TEST_EVENT,
        title="Test alert",
        text=f'The channel "{found.name}" works.',
        path=f"/teams/{access.team.public_id}",
    )
    access.log(f"Sent a test alert to the channel {found.name}")
    delivery = outbox.enqueue(session, found, event)
    session.flush()
    return _entry(delivery, found)


@router.get("/deliveries")
def list_deliveries(
    access: TeamReadDep,
    session: SessionDep,
    cursor: str | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> DeliveryList:
    """The delivery log of the last 30 days, newest first."""
    log = sa.select(Delivery, Channel).join(Channel).where(Channel.team_id == access.team.id)
    if cursor:
        before = session.scalar(log.where(Delivery.public_id == cursor))
        if before is None:
            raise Problem(400, "unknown-cursor", "The cursor names no delivery. Start again.")
        log = log.where(Delivery.id < before.id)
    rows = session.execute(log.order_by(Delivery.id.desc()).limit(limit + 1))
    entries = [_entry(delivery, channel) for delivery, channel in rows]
    more = len(entries) > limit
    return DeliveryList(
        deliveries=entries[:limit], next_cursor=entries[limit - 1].id if more else None
    )


def _checked_destination(form: ChannelForm, settings: Settings) -> str:
    if form.kind is ChannelKind.EMAIL:
        if settings.smtp_url is None:
            detail = "This instance sends no mail. Its operator can set TRUSTBENCH_SMTP_URL."
            raise Problem(409, "no-mail", detail)
        try:
            return email_address(form.destination)
        except ValueError as error:
            raise Problem(422, "bad-destination", f"The destination {error}.") from None
    try:
        url = destinations.parse(form.destination.strip())
        allowed = settings.webhook_networks
        destinations.checked_addresses(url, allowed, destinations.resolve_without_dns)
    except destinations.DestinationError as error:
        raise Problem(422, "bad-destination", str(error)) from None
    return str(url)


def _channel(session: Session, team: Team, public_id: str) -> Channel:
    channel = session.scalar(sa.select(Channel).filter_by(team_id=team.id, public_id=public_id))
    if channel is None:
        raise Problem(404, "unknown-channel", "The team has no such channel.")
    return channel


def _info(channel: Channel) -> ChannelInfo:
    shown = channel.destination
    if channel.kind is not ChannelKind.EMAIL:
        url = destinations.parse(shown)
        shown = f"{url.scheme}://{url.netloc.decode()}"
    return ChannelInfo(
        id=channel.public_id,
        kind=channel.kind,
        name=channel.name,
        destination=shown,
        enabled=channel.enabled,
        created_at=channel.created_at,
    )


def _entry(delivery: Delivery, channel: Channel) -> DeliveryInfo:
    return DeliveryInfo(
        id=delivery.public_id,
        channel_id=channel.public_id,
        channel_name=channel.name,
        type=delivery.event["type"],
        title=delivery.event["title"],
        status=delivery.status,
        attempts=delivery.attempts,
        outcome=delivery.outcome,
        created_at=delivery.created_at,
        last_attempt_at=delivery.last_attempt_at,
        next_attempt_at=delivery.next_attempt_at,
    )
