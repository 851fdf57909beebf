"""A team with hosts that enrol and send runs as agents do."""

import itertools
import json
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from tests.support.accounts import make_team, make_user, signed_in
from tests.support.runs import AMD_TPM, measurement, payload, sign
from trustbench.fleets.tasks import analyse
from trustbench.intake.submission import Delivery, submit
from trustbench.limits.limiter import Limiter

QUOTE = "tpm.quote.ecdsa-p256"
SIGN = "tpm.sign.ecdsa-p256"

_USUAL = ((QUOTE, 100), (SIGN, 60))
_AGE = sa.text("""
    WITH hosts AS (
        UPDATE fleet_hosts SET joined_at = joined_at - :by, last_seen_at = last_seen_at - :by,
            silent_at = silent_at - :by, fresh_until = fresh_until - :by,
            changed_at = (
                SELECT coalesce(jsonb_object_agg(key, value::float - extract(epoch FROM :by)), '{}')
                FROM jsonb_each_text(changed_at)
            )
        WHERE team_id = :team RETURNING id
    ), history AS (
        UPDATE fleet_runs SET at = at - :by WHERE fleet_host_id IN (SELECT id FROM hosts)
        RETURNING run_id
    ), baselines AS (
        UPDATE fleet_baselines SET since = since - :by, accepted_at = accepted_at - :by
        WHERE fleet_host_id IN (SELECT id FROM hosts)
    ), members AS (
        UPDATE incident_hosts SET started_at = started_at - :by
        WHERE fleet_host_id IN (SELECT id FROM hosts)
    ), analysis AS (
        UPDATE fleet_analyses SET alerted_at = alerted_at - :by WHERE team_id = :team
    )
    UPDATE runs SET received_at = received_at - :by, finished_at = finished_at - :by
    WHERE id IN (SELECT run_id FROM history)
""")
_nonces = itertools.count()


class Fleet:
    def __init__(self, client, session):
        self.client, self.session = client, session
        self.owner = make_user(session)
        self.team = make_team(session, self.owner)
        self.team_id = self.team.id
        self.url = f"/api/v1/teams/{self.team.public_id}"
        self.browser = signed_in(client, session, self.owner)
        self.token = self.post("enrolment-tokens", name="Image")["token"]
        self.ids = {}
        self._limiter = Limiter(session.get_bind(), enabled=False)

    def get(self, path, **query):
        return _content(self.browser.get(f"{self.url}/{path}", params=query or None))

    def post(self, path, **body):
        return _content(self.browser.post(f"{self.url}/{path}", json=body))

    def update(self, host, **changes):
        return _content(self.browser.patch(f"{self.url}/hosts/{self.ids[host]}", json=changes))

    def publish(self, publish):
        _content(self.browser.put(f"{self.url}/fleet-settings", json={"publish": publish}))

    def try_to_join(self, host, **fields):
        """Enrols the host, or claims it if given a `code`."""
        kind, route = ("claim", "claim") if "code" in fields else ("enrolment", "enroll")
        secret = {} if "code" in fields else {"token": self.token}
        content = {"host": payload(host=host)["host"], **secret, **fields}
        response = self.client.post(f"/api/v1/fleet/{route}", json=sign(content, host, kind))
        if response.is_success:
            self.ids[host] = response.json()["id"]
        return response

    def enrol(self, *hosts, **labels):
        for host in hosts:
            _content(self.try_to_join(host, labels={"name": host, **labels}))

    def signed_run(self, host, quote=100, *, bios="1.14", kernel="6.8", days_ago=0, **fields):
        """`quote` is a time in milliseconds. Give `measurements` for anything else."""
        finished = datetime.now(UTC) - timedelta(days=days_ago)
        usual = [measurement(QUOTE, [quote] * 3), measurement(SIGN, [60] * 3)]
        content = payload(
            host=host,
            started_at=(finished - timedelta(minutes=1)).isoformat(),
            finished_at=finished.isoformat(),
            nonce=str(next(_nonces)),
            **{"tpm": AMD_TPM, "measurements": usual, **fields},
        )
        content["host"] |= {"board": {"bios_version": bios}, "kernel": kernel}
        return sign(content, host)

    def try_to_run(self, host, quote=100, *, header="", **fields):
        file, headers = self.signed_run(host, quote, **fields), {"Trustbench-Host": header}
        return self.client.post("/api/v1/fleet/runs", json=file, headers=headers)

    def run(self, host, quote=100, **fields):
        return _content(self.try_to_run(host, quote, **fields))["id"]

    def days(self, count=1, **unusual):
        """Every host runs once a day, with the fields given under its name, or not if None."""
        for _ in range(count):
            self.age(timedelta(days=1))
            for host in self.ids:
                if (fields := unusual.get(host, {})) is not None:
                    self._submit(host, **fields)
            self.session.commit()
        self.analyse()

    def _submit(self, host, header="", **fields):
        """Past HTTP and in one transaction, which is several times faster."""
        file = json.dumps(self.signed_run(host, **fields)).encode()
        delivery = Delivery("127.0.0.1", fleet_only=True, host_header=header)
        submit(self.session, file, delivery, self._limiter)

    def age(self, by):
        """Lets time pass, by moving all that the fleet remembers into the past."""
        self.session.execute(_AGE, {"by": by, "team": self.team_id})
        self.session.commit()

    def gate(self, **query):
        return self.get("gate", **query)["verdict"]

    def incidents(self, **query):
        return self.get("incidents", **query)["incidents"]

    def analyse(self):
        analyse(self.session, self.team_id)

    def names(self, **query):
        return [host["name"] for host in self.get("hosts", **query)["hosts"]]


def on(hosts, fields):
    """The same unusual fields for each of these hosts."""
    return dict.fromkeys(hosts, fields)


def _content(response):
    assert response.is_success, response.text
    return response.json()


def failing(share=1.0):
    """Fields of a run in which this share of each TPM series' attempts fail."""
    if share == 1:
        return _without_samples(status="failed", reason="TPM_RC_FAILURE", failures=10)
    failures = round(3 * share / (1 - share))
    return {"measurements": [measurement(m, [ms] * 3, failures=failures) for m, ms in _USUAL]}


def without_tpm():
    return _without_samples(status="skipped", reason="no TPM") | {"tpm": None}


def stalling(quote=100):
    samples = [quote] * 6 + [2000] * 4
    return {"measurements": [measurement(QUOTE, samples), measurement(SIGN, [60] * 3)]}


def _without_samples(**fields):
    return {"measurements": [{"metric": metric, "params": {}, **fields} for metric, _ in _USUAL]}
