import hashlib
import random
from datetime import UTC, datetime, timedelta

import dcap_qvl
import pytest

from tests.support.loopback import Answer, loopback_site
from tests.support.shared_data import DATA, needs_data
from tests.support.tdx import serve_collateral, tdx_platform
from trustbench.settings import Settings
from trustbench.trust.tdx import check_quote, verdicts

DIGEST = hashlib.sha256(b"a run").digest()
NOW = datetime(2030, 1, 1, tzinfo=UTC)
TD_ATTRIBUTES = 48 + 120
MRTD = 48 + 136


@pytest.fixture
def tdx(tmp_path):
    with tdx_platform(tmp_path) as platform:
        yield platform


@pytest.fixture
def check(session, tdx):
    def check(quote, digest=DIGEST, now=NOW, **changes):
        settings = Settings(**tdx.settings | changes)
        return check_quote(session, bytes(quote), digest, settings=settings, now=now)

    return check


def flipped(quote, position):
    return quote[:position] + bytes([quote[position] ^ 1]) + quote[position + 1 :]


def tcb_path(pccs):
    return next(path for path in pccs.answers if "/tcb?" in path)


def test_a_minted_quote_verifies_under_its_own_root_only(tdx, check):
    earlier = tdx.quote(DIGEST)
    quote = tdx.quote(DIGEST, ppid=b"0123456789abcdef")
    verdict = check(quote)
    assert (verdict.trusted, verdict.ppid) == (True, b"0123456789abcdef")
    for refused in check(quote, tdx_root=None), check(earlier):
        assert (refused.trusted, refused.retry, refused.ppid) == (False, False, None)
    assert "does not chain to the root" in check(quote, tdx_root=None).reason


def test_what_needs_no_collateral_is_refused_without_asking_for_any(tdx, check):
    quote = tdx.quote(DIGEST)
    assert "another run" in check(quote, digest=bytes(32)).reason
    assert "debug mode" in check(flipped(quote, TD_ATTRIBUTES)).reason
    assert "damaged" in check(quote[:700]).reason
    assert "over 32,768 bytes" in check(quote + bytes(40_000)).reason
    assert "no PCCS" in check(quote, pccs_url=None).reason
    assert tdx.pccs.requests == []


def test_an_altered_quote_is_refused_and_no_damage_crashes(tdx, check):
    quote = tdx.quote(DIGEST)
    assert check(quote).trusted
    assert check(flipped(quote, MRTD)).reason == "The TDX quote does not verify."
    for position in random.Random(1).sample(range(1200), 150):
        verdict = check(flipped(quote, position))
        assert not verdict.trusted, position
        assert not verdict.retry, position


def test_collateral_is_cached_refreshed_daily_and_outlasts_an_outage(tdx, check):
    quote = tdx.quote(DIGEST)
    for hours, requests in (0, 4), (23, 4), (25, 8), (26, 8):
        assert check(quote, now=NOW + timedelta(hours=hours)).trusted
        assert len(tdx.pccs.requests) == requests
    tdx.pccs.down = True
    assert check(quote, now=NOW + timedelta(days=9)).trusted


def test_expired_collateral_is_never_used(tdx, check):
    quote = tdx.quote(DIGEST)
    assert check(quote).trusted
    verdict = check(quote, now=datetime(2060, 1, 1, tzinfo=UTC))
    assert (verdict.trusted, verdict.retry) == (False, True)
    assert "expired" in verdict.reason


@pytest.mark.parametrize("fault", ["down", "page", "altered", "wrong address", "root unreadable"])
def test_a_failing_pccs_means_later_and_is_not_remembered(tdx, check, fault):
    quote = tdx.quote(DIGEST)
    path, good = tcb_path(tdx.pccs), dict(tdx.pccs.answers)
    changes = {
        "wrong address": {"pccs_url": f"{tdx.pccs.url}/other"},
        "root unreadable": {"tdx_root": tdx.folder / "collateral.json"},
    }.get(fault, {})
    if fault == "root unreadable":
        changes["tdx_root"].write_text("not a certificate")
    tdx.pccs.down = fault == "down"
    if fault == "page":
        tdx.pccs.answers[path] = Answer(b"<html>Sign in</html>")
    if fault == "altered":
        body = good[path].body.replace(b"UpToDate", b"OutOfDate")
        tdx.pccs.answers[path] = Answer(body, good[path].headers)
    verdict = check(quote, **changes)
    assert (verdict.trusted, verdict.retry) == (False, True)
    tdx.pccs.down, tdx.pccs.answers = False, good
    assert check(quote, pccs_url=f"{tdx.pccs.url}/sgx/certification/v4/").trusted


def test_an_unknown_kind_of_platform_is_a_verdict(tdx, check):
    quote = tdx.quote(DIGEST)
    del tdx.pccs.answers[tcb_path(tdx.pccs)]
    verdict = check(quote)
    assert (verdict.trusted, verdict.retry) == (False, False)


def test_a_status_outside_the_policy_is_refused(tdx, check, monkeypatch):
    monkeypatch.setattr(verdicts, "ACCEPTED_STATUSES", verdicts.ACCEPTED_STATUSES - {"UpToDate"})
    verdict = check(tdx.quote(DIGEST))
    assert not verdict.trusted
    assert "TCB status is UpToDate" in verdict.reason


@needs_data
@pytest.mark.parametrize(
    ("name", "time", "reason"),
    [
        ("tdx-v4-flashbots", 1769509141, "verifies, with TCB status UpToDate"),
        ("tdx-v4-flashbots", 1772096505, "verifies"),
        ("tdx-v4-flashbots", 1772096506, "expired"),
        ("tdx-v4-phala", 1751600000, "verifies, with TCB status UpToDate"),
        ("tdx-v4-phala", 1750329146, "not valid yet"),
        ("tdx-v5-no-tcb-level", 1772700000, "matches no TCB level"),
        ("sgx-v3-phala", 1751600000, "SGX enclave"),
    ],
)
def test_real_quotes_under_intels_root(session, monkeypatch, name, time, reason):
    quote = (DATA / "dcap" / f"{name}.quote").read_bytes()
    # They were made for other purposes, so their report data is no run's.
    report_data = bytes(dcap_qvl.parse_quote(quote).report.report_data)
    monkeypatch.setattr(verdicts, "report_data_for", lambda digest: report_data)
    with loopback_site() as pccs:
        serve_collateral(pccs, quote, DATA / "dcap" / f"{name}.collateral.json")
        settings, now = Settings(pccs_url=pccs.url), datetime.fromtimestamp(time, UTC)
        verdict = check_quote(session, quote, DIGEST, settings=settings, now=now)
    assert reason in verdict.reason
    assert verdict.trusted == reason.startswith("verifies")


@needs_data
@pytest.mark.parametrize(("name", "cause"), [("debug-td", "debug mode"), ("service-td", "service")])
def test_a_real_quote_that_the_agent_only_times_is_no_evidence(
    tdx, check, monkeypatch, name, cause
):
    folder = DATA / "field" / "quotes"
    quote = (folder / f"{name}.quote").read_bytes()
    serve_collateral(tdx.pccs, quote, folder / f"{name}.collateral.json")
    report_data = bytes(dcap_qvl.parse_quote(quote).report.report_data)
    monkeypatch.setattr(verdicts, "report_data_for", lambda _: report_data)
    verdict = check(quote, now=datetime.fromtimestamp(1773964800, UTC), tdx_root=None)
    assert (verdict.trusted, verdict.retry) == (False, False)
    assert cause in verdict.reason
