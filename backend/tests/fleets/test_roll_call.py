from datetime import timedelta

import sqlalchemy as sa

from tests.support.fleets import on
from trustbench.alerts.models import Delivery
from trustbench.fleets.tasks import call_all_rolls


def test_silent_hosts_are_announced_once_and_together(fleet, session, engine):
    def told():
        call_all_rolls(engine)
        events = session.scalars(sa.select(Delivery.event).order_by(Delivery.id))
        return [(each["type"], each["title"], each["text"]) for each in events]

    fleet.post("channels", kind="webhook", name="On call", destination="https://hook.invalid/")
    fleet.enrol(*"abcd")
    fleet.days(2)
    assert told() == []
    fleet.run("c", header="interval=108000")
    fleet.days(3, **on("abc", None))
    first = ("hosts.silent", "2 hosts are silent", "a, b")
    assert told() == told() == [first]

    fleet.age(timedelta(hours=4))
    assert told() == [first, ("hosts.silent", "1 host is silent", "c")]
    fleet.run("d", header="interval=1")
    fleet.age(timedelta(minutes=1))
    assert len(told()) == 2, "an hour must pass between two"

    fleet.days()
    assert len(told()) == 2
    fleet.days(3, a=None)
    assert told()[2:] == [("hosts.silent", "1 host is silent", "a")]
