"""A real OpenID provider, and a person's visit to it."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2

_PROVIDER = Path(__file__).parents[3] / "frontend" / "e2e" / "support" / "provider.js"


@contextmanager
def provider():
    """Yields the settings that make the service use it."""
    command = ["node", _PROVIDER, "https://testserver/sign-on"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as it:
        issuer = it.stdout.readline().strip()
        assert issuer.startswith("http"), "The provider did not start. Run `npm ci` in frontend."
        yield {
            "oidc_issuer": issuer,
            "oidc_client_id": "trustbench",
            "oidc_client_secret": "test secret",
        }


def visit_provider(client, email, *, request=None, **person):
    """Gives what the dashboard would then post. `request` alters what the provider is asked."""
    started = client.post("/api/v1/sign-on")
    assert started.status_code == 200, started.text
    with httpx2.Client(trust_env=False, timeout=60) as browser:
        asked = browser.get(httpx2.URL(started.json()["url"]).copy_merge_params(request or {}))
        typed = browser.post(asked.next_request.url, data={"email": email, **person})
        back = browser.get(typed.next_request.url).next_request.url
    return {"code": back.params["code"], "state": back.params["state"]}
