"""A TPM written in Python, whose keys and clock a test controls, and a host that has one."""

import base64
import hashlib
import hmac
import struct

from cryptography.hazmat.decrepit.ciphers.modes import CFB
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms

from tests.support import authorities
from tests.support.runs import encode, host_key, measurement, payload, sign
from tests.support.swtpm import ENDORSEMENT, sized, split_sized

ATTESTATION_KEY, ENDORSEMENT_KEY = 0x00050472, 0x000300B2
QUOTE = "tpm.quote.ecdsa-p256"
FIRMWARE = struct.pack(">4H", 3, 87, 0, 5)
CLOCK = 987_654_321_000
QUOTE_TIMES_MS = (20,) * 30

_AES_128_CFB, _NULL, _ECDSA = b"\0\x06\0\x80\0\x43", b"\0\x10", b"\0\x18\0\x0b"


def public_area(key, attributes, cipher=_AES_128_CFB, scheme=_NULL):
    numbers = key.public_key().public_numbers()
    if isinstance(key, rsa.RSAPrivateKey):
        kind, rest = 0x01, struct.pack(">HI", 2048, 0) + sized(numbers.n.to_bytes(256))
    else:
        point = sized(numbers.x.to_bytes(32)) + sized(numbers.y.to_bytes(32))
        kind, rest = 0x23, b"\0\x03" + _NULL + point
    return struct.pack(">HHI", kind, 0x0B, attributes) + sized(b"") + cipher + scheme + rest


class Chip:
    def __init__(self, maker=None, vendor="AMD"):
        self.maker, self.vendor = maker, vendor
        self._keys = {}

    def ek(self, kind="ecc"):
        if kind not in self._keys:
            self._keys[kind] = rsa.generate_private_key(65537, 2048) if kind == "rsa" else _p256()
        return self._keys[kind]

    def identity(self, kind="ecc", attributes=ENDORSEMENT_KEY):
        key = self.ek(kind)
        issued = self.maker and authorities.endorsement(self.maker, self.vendor, key=key)
        return {
            "endorsement_key": encode(public_area(key, attributes)),
            "certificate": issued and encode(issued.der),
        }

    def read_secret(self, challenge, name, kind="ecc"):
        """TPM2_ActivateCredential, written apart from the service's code."""
        key, sealed = self.ek(kind), base64.b64decode(challenge["encrypted_seed"])
        if kind == "rsa":
            sha256 = hashes.SHA256()
            seed = key.decrypt(sealed, padding.OAEP(padding.MGF1(sha256), sha256, b"IDENTITY\0"))
        else:
            x, y = sealed[2:34], sealed[36:]
            peer = ec.EllipticCurvePublicKey.from_encoded_point(key.curve, b"\x04" + x + y)
            own_x = key.public_key().public_numbers().x.to_bytes(32)
            shared = key.exchange(ec.ECDH(), peer)
            seed = _sha256(b"\0\0\0\x01" + shared + b"IDENTITY\0" + x + own_x)
        storage = hmac.digest(seed, b"\0\0\0\x01STORAGE\0" + name + b"\0\0\0\x80", "sha256")[:16]
        _, encrypted = split_sized(base64.b64decode(challenge["credential"]))
        return Cipher(algorithms.AES(storage), CFB(bytes(16))).decryptor().update(encrypted)[2:]


class Host:
    """Speaks to the service as an agent does."""

    def __init__(self, client, name="host", chip=None, attributes=ATTESTATION_KEY):
        self.client, self.name, self.chip = client, name, chip or Chip()
        self.key = _p256()
        self.area = public_area(self.key, attributes, _NULL, _ECDSA)
        self.key_name = b"\0\x0b" + _sha256(self.area)
        self.runs = 0

    def run(self, ms=QUOTE_TIMES_MS, **fields):
        self.runs += 1
        self.nonce = self.runs.to_bytes(16)
        measurements = [measurement(QUOTE, ms), measurement("dcap.verify", (0.7, 0.8))]
        content = payload(measurements, host=self.name, nonce=self.nonce.hex(), **fields)
        self.file = sign(content, self.name)
        self.digest = _sha256(base64.b64decode(self.file["payload"]))
        return self.file

    def quote(self, data, clock=CLOCK, resets=7, firmware=FIRMWARE, hierarchy=ENDORSEMENT):
        signer = b"\0\x0b" + _sha256(hierarchy.to_bytes(4) + self.key_name)
        attest = b"\xffTCG\x80\x18" + sized(signer) + sized(data)
        attest += struct.pack(">QIIB", clock, resets, 0, 1) + firmware
        attest += b"\0\0\0\x01\0\x0b\x03\xff\0\0" + sized(bytes(32))
        r, s = decode_dss_signature(self.key.sign(attest, ec.ECDSA(hashes.SHA256())))
        return {"attest": encode(attest), "signature": encode(r.to_bytes(32) + s.to_bytes(32))}

    def quotes(self, restart_at=None, **options):
        """The latest run's quote, and a chain of 30 that are 20 ms apart."""
        public = host_key(self.name).public_key().public_bytes_raw()
        before, chain = b"trustbench quote chain v1\0" + public + self.nonce, []
        for index in range(30):
            resets = 8 if restart_at and index >= restart_at else 7
            chain.append(self.quote(_sha256(before), CLOCK + 20 * index, resets, **options))
            before = base64.b64decode(chain[-1]["attest"])
        return {
            "key": encode(self.area),
            "quote": self.quote(self.digest, **options),
            "chain": chain,
        }

    def message(self, kind, **members):
        public = encode(host_key(self.name).public_key().public_bytes_raw())
        content = {"host": {"public_key": public}, "run": self.digest.hex(), **members}
        return sign(content, self.name, kind)

    def ask(self, route, kind, **members):
        return self.client.post(f"/api/v1/trust/{route}", json=self.message(kind, **members))

    def submit(self, **evidence):
        """Posts the latest run, with honest evidence unless given other."""
        file = {
            **self.file,
            "evidence": self.message("evidence", **evidence or {"tpm": self.quotes()}),
        }
        response = self.client.post("/api/v1/runs", json=file)
        assert response.is_success, response.text
        assert not response.json()["evidence_error"]
        return response.json()["id"]

    def challenge(self, kind="ecc"):
        """Gives the members of the right answer."""
        response = self.ask("challenges", "challenge", **self.chip.identity(kind))
        assert response.status_code == 201, response.text
        secret = self.chip.read_secret(response.json(), self.key_name, kind)
        return {"challenge": response.json()["id"], "secret": encode(secret)}

    def activate(self, kind="ecc"):
        response = self.ask("activations", "activation", **self.challenge(kind))
        assert response.status_code == 201, response.text

    def prove(self, kind="ecc", **fields):
        """Makes a run, submits it and activates its key."""
        self.run(**fields)
        run_id = self.submit()
        self.activate(kind)
        return run_id

    def standing(self):
        return self.ask("standing", "standing").json()


def _p256():
    return ec.generate_private_key(ec.SECP256R1())


def _sha256(content):
    return hashlib.sha256(content).digest()
