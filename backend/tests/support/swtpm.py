"""swtpm as a maker would ship it, with EK certificates, and an owner's access to it."""

import shutil
import socket
import struct
import subprocess
import time
from contextlib import contextmanager

OWNER, ENDORSEMENT, PLATFORM = 0x40000001, 0x4000000B, 0x4000000C
RSA_EK, ECC_EK = 0x81010001, 0x81010016
RSA_CERTIFICATE, ECC_CERTIFICATE = 0x01C00002, 0x01C00016

_EMPTY_PASSWORD = bytes.fromhex("00000009 40000009 0000 01 0000")
_LOW_RANGE = (
    "000b 000300b2 0020 837197674484b3f81a90cc8d46a5d724fd52d76e06520b64f2a1da1b331469aa"
    "0006 0080 0043 0010"
)
TEMPLATE_L1 = bytes.fromhex(f"0001 {_LOW_RANGE} 0800 00000000 0100" + "00" * 256)
TEMPLATE_L2 = bytes.fromhex(f"0023 {_LOW_RANGE} 0003 0010" + ("0020" + "00" * 32) * 2)


def manufacture(folder):
    """Makes a TPM's state in `folder`, and returns its maker's certificate."""
    for name in ("state", "maker"):
        (folder / name).mkdir()
    maker = folder / "maker"
    (folder / "maker.conf").write_text(
        f"statedir = {maker}\nsigningkey = {maker}/key.pem\n"
        f"issuercert = {maker}/issuer.pem\ncertserial = {maker}/serial\n"
    )
    (folder / "maker.options").touch()
    (folder / "setup.conf").write_text(
        f"create_certs_tool = {shutil.which('swtpm_localca')}\n"
        f"create_certs_tool_config = {folder}/maker.conf\n"
        f"create_certs_tool_options = {folder}/maker.options\n"
    )
    flags = ["--tpm2", "--create-ek-cert", "--pcr-banks", "sha256", "--tpmstate", folder / "state"]
    command = ["swtpm_setup", *flags, "--config", folder / "setup.conf"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return (maker / "issuer.pem").read_bytes()


@contextmanager
def running_swtpm(state):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["swtpm", "socket", "--tpm2", "--flags", "not-need-init,startup-clear"]
    command += ["--server", f"type=tcp,bindaddr=127.0.0.1,port={port}"]
    command += ["--tpmstate", f"dir={state}", "--pid", f"file={state}/pid"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while not (state / "pid").exists():
                assert process.poll() is None
                time.sleep(0.02)
            yield Owner(port)
        finally:
            process.kill()


class Owner:
    def __init__(self, port):
        self.port = port

    def quote(self, key_area, data):
        """With the key that this public area describes. Gives the attest and the signature."""
        template = key_area[: -2 * 34] + bytes(4)
        with self._primary(template) as (handle, _):
            reply = self._send(0x158, [handle], sized(data) + b"\x00\x10" + bytes(4))[4:]
        attest, rest = split_sized(reply)
        r, rest = split_sized(rest[4:])
        return attest, r.rjust(32, b"\0") + split_sized(rest)[0].rjust(32, b"\0")

    def ek(self, template):
        """The public area of the key that the template gives."""
        with self._primary(template) as (_, area):
            return area

    def p256_ek(self):
        """The point of the key that template L-2 gives."""
        area = self.ek(TEMPLATE_L2)
        return b"\x04" + area[-66:-34] + area[-32:]

    def store(self, index, content, *, counts_towards_lockout=False):
        attributes = 0x40070001 | (0 if counts_towards_lockout else 0x02000000)
        public = struct.pack(">IHIHH", index, 0x0B, attributes, 0, len(content))
        self._send(0x12A, [PLATFORM], sized(b"x" * counts_towards_lockout) + sized(public))
        for at in range(0, len(content), 512):
            self._send(0x137, [PLATFORM, index], sized(content[at : at + 512]) + at.to_bytes(2))

    def evict(self, handle):
        self._send(0x120, [OWNER, handle], handle.to_bytes(4))

    def undefine(self, index):
        self._send(0x122, [PLATFORM, index])

    def set_endorsement_password(self):
        self._send(0x129, [ENDORSEMENT], sized(b"secret"))

    def contents(self):
        """NV indices, sessions, objects, and the count of wrong passwords."""
        questions = [(1, kind << 24, 64) for kind in (0x01, 0x02, 0x80, 0x81)] + [(6, 0x20E, 1)]
        return [self._send(0x17A, [], struct.pack(">III", *question)) for question in questions]

    @contextmanager
    def _primary(self, template):
        reply = self._send(0x131, [ENDORSEMENT], sized(bytes(4)) + sized(template) + bytes(6))
        yield int.from_bytes(reply[:4]), split_sized(reply[8:])[0]
        self._send(0x165, [], reply[:4])

    def _send(self, code, handles, parameters=b""):
        body = b"".join(handle.to_bytes(4) for handle in handles)
        body += (_EMPTY_PASSWORD if handles else b"") + parameters
        header = struct.pack(">HII", 0x8002 if handles else 0x8001, 10 + len(body), code)
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.sendall(header + body)
            with connection.makefile("rb") as reply:
                _, size, response_code = struct.unpack(">HII", reply.read(10))
                assert response_code == 0, hex(response_code)
                return reply.read(size - 10)


def sized(content):
    return len(content).to_bytes(2) + content


def split_sized(content):
    end = 2 + int.from_bytes(content[:2])
    return content[2:end], content[end:]
