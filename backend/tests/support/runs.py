"""Builds result files as an agent would."""

import base64
import hashlib
import json

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

PAYLOAD_TYPE = "application/vnd.trustbench.run.v1+json"

AMD_CPU = {"vendor": "AuthenticAMD", "family": 25, "model": 33, "brand": "AMD Ryzen 7 5800X"}
AMD_TPM = {
    "manufacturer": "AMD",
    "vendor_string_hex": "414d4400",
    "firmware": "3.87.0.5",
    "transport": "device",
}


def host_key(host="host"):
    """The same name always gives the same key."""
    return Ed25519PrivateKey.from_private_bytes(hashlib.sha256(str(host).encode()).digest())


def measurement(metric="tpm.sign.ecdsa-p256", ms=(5.974, 6.003), params=None, **fields):
    return {
        "metric": metric,
        "params": params or {},
        "status": "ok",
        "samples_ns": [round(sample * 1e6) for sample in ms],
        **fields,
    }


def payload(measurements=None, *, host="host", cpu=AMD_CPU, tpm=AMD_TPM, guest=False, **fields):
    """A minimal payload. Vary `nonce` or the times to make another run of the same host."""
    public_key = encode(host_key(host).public_key().public_bytes_raw())
    return {
        "format": 1,
        "profile": "standard",
        "started_at": "2026-01-31T12:00:00Z",
        "finished_at": "2026-01-31T12:01:30Z",
        "host": {"public_key": public_key, "guest": guest, "cpu": dict(cpu)},
        **({"tpm": dict(tpm)} if tpm else {}),
        "measurements": [measurement()] if measurements is None else measurements,
        **fields,
    }


def sign(content, host="host", kind="run"):
    """The envelope of a payload, given as a dictionary or as exact bytes."""
    body = content if isinstance(content, bytes) else json.dumps(content).encode()
    payload_type = f"application/vnd.trustbench.{kind}.v1+json"
    return {
        "payloadType": payload_type,
        "payload": encode(body),
        "signatures": [{"sig": encode(host_key(host).sign(signed_bytes(body, payload_type)))}],
    }


def signed_run(measurements=None, *, host="host", **fields):
    return sign(payload(measurements, host=host, **fields), host)


def submit(client, measurements=None, **fields):
    """Posts a new run and returns its id."""
    response = client.post("/api/v1/runs", json=signed_run(measurements, **fields))
    assert response.status_code == 201, response.text
    return response.json()["id"]


def signed_bytes(body, payload_type=PAYLOAD_TYPE):
    return b"DSSEv1 %d %b %d %b" % (len(payload_type), payload_type.encode(), len(body), body)


def encode(raw):
    return base64.b64encode(raw).decode()
