"""The real agent on a machine with a swtpm, and a service to submit to."""

import base64
import hashlib
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.support import swtpm
from tests.support.chips import QUOTE
from tests.support.programs import AGENT
from tests.support.runs import encode, signed_bytes
from tests.test_worker import eventually


@dataclass
class Machine:
    folder: Path
    owner: swtpm.Owner
    tpm: str
    url: str
    work: object

    def run(self, *flags, state="state"):
        return self.agent(
            "run", "--only", QUOTE, "--tpm", self.tpm, "--out", "r", *flags, state=state
        )

    def submit(self, *flags, state="state"):
        return self.agent("submit", "r", "--to", self.url, "--yes", *flags, state=state)

    def agent(self, *arguments, state="state", exit_code=0):
        """Gives its commentary. A submission waits for a verdict, so the checks run meanwhile."""
        command = [AGENT, *arguments, "--state", state]
        with (self.folder / "said").open("w+") as said:
            quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": said}
            with subprocess.Popen(command, cwd=self.folder, **quiet) as process:
                eventually(lambda: self.work() or process.poll() is not None)
            self.work()
            said.seek(0)
            text = " ".join(said.read().split())
        assert process.returncode == exit_code, text
        return text

    def forge(self, change):
        """Changes the payload, and signs and quotes it again as the machine's owner can."""
        file = json.loads((self.folder / "r").read_text())
        run, evidence = (
            json.loads(base64.b64decode(e["payload"])) for e in (file, file["evidence"])
        )
        change(run)
        self._sign(file, run)
        digest = hashlib.sha256(base64.b64decode(file["payload"])).digest()
        attest, signature = self.owner.quote(base64.b64decode(evidence["tpm"]["key"]), digest)
        evidence["run"] = digest.hex()
        evidence["tpm"]["quote"] = {"attest": encode(attest), "signature": encode(signature)}
        self._sign(file["evidence"], evidence)
        (self.folder / "r").write_text(json.dumps(file))

    def _sign(self, envelope, content):
        pem = (self.folder / "state" / "host.key").read_text()
        seed = base64.b64decode("".join(pem.splitlines()[1:-1]))[16:48]
        body = json.dumps(content).encode()
        signed = signed_bytes(body, envelope["payloadType"])
        signature = Ed25519PrivateKey.from_private_bytes(seed).sign(signed)
        envelope.update(payload=encode(body), signatures=[{"sig": encode(signature)}])


def tier(latest):
    return latest()[1]["suites"][0]["tier"]
