"""What one sender, or one machine, can do to a board."""

import random

import pytest
import sqlalchemy as sa

from tests.rankings.test_rollups import clear, rollups
from tests.support.runs import measurement
from tests.support.site import dumped_runs
from trustbench.rankings.rollup import rebuild
from trustbench.runs import decisions
from trustbench.runs.models import Run
from trustbench.runs.vocabulary import Cap, RunStatus, Tier

SIGN = "tpm.sign.ecdsa-p256"


def from_their_own_addresses(site, values):
    runs = []
    for number, ms in enumerate(values):
        site.come_from(f"198.51.100.{number}")
        runs += site.fleet("amd", [ms])
    return runs


def ranked(board):
    columns = ("key", "rank", "tied", "value", "low", "high", "devices", "runs", "spread")
    return [[row[name] for name in columns] for row in board["rows"] if row["rank"]]


def test_500_invented_runs_from_one_address_leave_the_default_boards_alone(guarded):
    site = guarded
    site.load_references()
    metrics = (SIGN, "tpm.random", "tpm.hash.sha256", "tpm.sign.rsa-2048", "tpm.create.ecc-p256")
    boards = {metric: site.board(metric) for metric in (*metrics, "tpm.score-v1")}
    true_ms = {
        metric: next(r["value"] for r in boards[metric]["rows"] if r["key"].endswith("slb9670"))
        for metric in metrics
    }

    def community():
        [row] = [row for row in site.board(tier="community")["rows"] if row["rank"]]
        return row["value"] / true_ms[SIGN], row["devices"]

    def send(name, factors):
        for number, factor in enumerate(factors):
            if number % 100 == 0:
                site.forget_rates()
            if name == "honest":
                site.come_from(f"198.51.100.{number}")
            samples = [measurement(metric, [ms * factor]) for metric, ms in true_ms.items()]
            site.run(f"{name}-{number}", chip="infineon", measurements=samples)

    site.come_from("203.0.113.9")
    send("junk", [0.001, 0.7, 0.7, 0.7] * 125)
    statuses = site.session.execute(
        sa.select(Run.status, sa.func.count()).where(Run.host_id.is_not(None)).group_by(Run.status)
    )
    assert dict(statuses.all()) == {RunStatus.QUARANTINED: 125, RunStatus.ACCEPTED: 375}
    for metric, before in boards.items():
        assert len(ranked(before)) > 5
        assert ranked(site.board(metric)) == ranked(before)

    # At worst they are twelve devices of the community, which thirteen honest ones outvote.
    assert community() == (pytest.approx(0.7), 12)
    send("honest", [1] * 13)
    assert community() == (pytest.approx(1), 25)


def test_junk_in_an_empty_pool_does_not_replace_a_trusted_board(site):
    for chip in ("amd", "intel"):
        site.fleet(chip, [9], approved=True, tpm={"transport": "resource-manager"})
    before = ranked(site.board())
    site.run("junk", 1, chip="infineon")
    assert ranked(site.board()) == before != []


def test_an_office_counts_in_full_and_a_crowd_keeps_its_median(guarded):
    guarded.fleet("amd", range(1, 11))
    assert guarded.rows("value", "devices") == [("AMD", 5.5, 10)]
    guarded.fleet("amd", range(11, 37))
    # Of 1 to 36, those that count are 2, 5, ... 35.
    for query in ({}, {"tier": "signed"}, {"group": "firmware"}, {"source": "agent"}):
        assert guarded.rows("value", "devices", "runs", **query) == [("AMD", 18.5, 12, 12)]


def test_the_cap_is_off_with_the_rate_limits(site):
    site.fleet("amd", [5] * 14)
    assert site.rows("devices") == [("AMD", 14)]


def test_one_ipv6_prefix_is_one_sender_and_approved_hosts_are_not_capped(guarded):
    runs = []
    for number in range(14):
        guarded.come_from(f"2001:db8:0:{number:x}::{number}")
        runs.append(guarded.run(number))
    assert guarded.rows("devices") == [("AMD", 12)]
    for run in runs:
        guarded.approve(run)
    assert guarded.rows("devices") == [("AMD", 14)]


def test_a_flood_does_not_make_honest_runs_look_slow(guarded):
    guarded.fleet("amd", [1] * 30)
    run, *_ = from_their_own_addresses(guarded, [20] * 14)
    [series] = guarded.get(f"runs/{run}/standing")["series"]
    assert (series["peers"]["value"], series["peers"]["devices"]) == (20, 25)


def test_verified_cloud_tpms_are_capped_by_sender(guarded):
    for address, count in [("192.0.2.1", 5), ("192.0.2.2", 1)]:
        guarded.come_from(address)
        for run in map(guarded.row_id, guarded.fleet("amd", [5] * count)):
            decisions.set_tiers(guarded.session, run, tpm=Tier.VERIFIED, cpu=Tier.SIGNED)
            decisions.set_vote_cap(guarded.session, run, Cap.CLOUD_TPM)
        guarded.session.commit()
    assert guarded.rows("devices", tier="trusted") == [("AMD", 4)]


def test_tenants_of_one_tdx_machine_have_one_vote_and_stay_apart(site):
    for host, (ms, machine) in enumerate([(1, "a"), (2, "a"), (9, "a"), (4, "b")]):
        both = [measurement("dcap.generate", [ms]), measurement(SIGN)]
        run = site.row_id(site.run(host, measurements=both))
        decisions.set_tiers(site.session, run, tpm=Tier.SIGNED, cpu=Tier.VERIFIED)
        decisions.set_vote_cap(site.session, run, Cap.TDX_MACHINE, machine)
        site.session.commit()
    assert site.rows("value", "devices", metric="dcap.generate") == [("AMD", 3, 2)]
    assert site.rows("devices") == [("AMD", 4)]


def test_capped_rollups_depend_on_neither_arrival_nor_increments(guarded):
    chance = random.Random(2)
    history = [
        (f"192.0.2.{chance.choice([1] * 6 + [2])}", chance.randrange(25), chance.randint(1, 5), n)
        for n in range(45)
    ]
    outcomes = []
    for order in (history, chance.sample(history, len(history))):
        for address, host, ms, minute in order:
            guarded.come_from(address)
            guarded.run(host, ms, minute=minute)
            if chance.random() < 0.2:
                guarded.drain()
        [(_, devices)] = guarded.rows("devices")
        assert 12 < devices < len({host for _, host, *_ in history})
        incremental = rollups(guarded.session)
        rebuild(guarded.session)
        assert rollups(guarded.session) == incremental
        outcomes.append(incremental[1])  # Votes name their sender, by each instance's own hash.
        clear(guarded.session)
    assert outcomes[0] == outcomes[1]


def test_the_dump_links_devices_only_where_a_cap_may_bite(guarded):
    guarded.come_from("192.0.2.1")
    office = guarded.fleet("amd", [5] * 12)
    guarded.come_from("192.0.2.2")
    crowd = guarded.fleet("amd", [5] * 13)
    runs = dumped_runs(guarded)
    caps = {run["id"]: run["tpm_cap"] for run in runs}
    assert [caps[run] for run in office] == [None] * 12
    group = caps[crowd[0]]["group"]
    assert [caps[run] for run in crowd] == [{"group": group, "votes": 12}] * 13
    for secret in ("192.0.2", *guarded.session.scalars(sa.select(Run.sender))):
        assert secret not in repr(runs)
