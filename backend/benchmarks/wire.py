"""Has the real agent make a standard run against swtpm, and counts what it sends."""

import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from tests.support.programs import AGENT, tpm_proxy
from trustbench.embedded.processes import LOOPBACK


def standard_run_bytes(folder: Path) -> tuple[int, int]:
    """Of the result file with its evidence, and of the request that submits it."""
    sent = []

    class Counting(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            sent.append(len(self.raw_requestline) + len(self.headers.as_bytes()) + len(body))
            self.send_response_only(201)
            self.end_headers()
            self.wfile.write(b'{"id": "1", "url": "/runs/1"}')

        def log_message(self, *_: object) -> None:
            """The agent goes on to ask for a verdict, which this server need not give."""

    file = folder / "standard.json"
    with tpm_proxy() as tpm, HTTPServer((LOOPBACK, 0), Counting) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        places = ["--tpm", tpm, "--state", folder / "agent", "--out", file]
        submit = ["--submit", f"http://{LOOPBACK}:{server.server_port}", "--yes"]
        subprocess.run([AGENT, "run", *places, *submit], capture_output=True, check=True)
        server.shutdown()
    return file.stat().st_size, sent[0]
