"""A team with hosts that enrol and send runs as agents do."""

import itertools
from datetime import UTC, datetime, timedelta

from tests.support.accounts import make_team, make_user, signed_in
from tests.support.runs import AMD_TPM, measurement, payload, sign
from trustbench.fleets.tasks import analyse

QUOTE = "tpm.quote.ecdsa-p256"
SIGN = "tpm.sign.ecdsa-p256"

_FIRST_DAY = datetime(2025, 3, 1, tzinfo=UTC)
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
        self.day = 0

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

    def try_to_run(self, host, quote=100, *, bios="1.14", kernel="6.8", header="", **fields):
        started = _FIRST_DAY + timedelta(days=self.day)
        content = payload(
            [measurement(QUOTE, [quote] * 3), measurement(SIGN, [60] * 3)],
            host=host,
            started_at=started.isoformat(),
            finished_at=(started + timedelta(minutes=1)).isoformat(),
            nonce=str(next(_nonces)),
            **{"tpm": AMD_TPM, **fields},
        )
        content["host"] |= {"board": {"bios_version": bios}, "kernel": kernel}
        headers = {"Trustbench-Host": header}
        return self.client.post("/api/v1/fleet/runs", json=sign(content, host), headers=headers)

    def run(self, host, quote=100, **fields):
        return _content(self.try_to_run(host, quote, **fields))["id"]

    def days(self, count=1, **unusual):
        """Every host runs once a day, with the fields given under its name."""
        for _ in range(count):
            self.day += 1
            for host in self.ids:
                self.run(host, **unusual.get(host, {}))
        self.analyse()

    def analyse(self):
        analyse(self.session, self.team_id)

    def names(self, **query):
        return [host["name"] for host in self.get("hosts", **query)["hosts"]]


def _content(response):
    assert response.is_success, response.text
    return response.json()
