"""A webhook receiver and a mail server on loopback, and a service that is set up to use them."""

import asyncio
import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.smtp import SMTP
from starlette.datastructures import State

from trustbench.settings import Settings

LOOPBACK_ALLOWED = "127.0.0.1/32"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server.receiver
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = SimpleNamespace(
            path=self.path, headers=self.headers, body=body, json=json.loads(body)
        )
        receiver.requests.append(request)
        receiver.may_answer.wait()
        self.send_response(receiver.status)
        self.send_header("Location", "/moved")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def webhook_receiver(tls=None):
    """Keeps `requests`, and answers `status` once `may_answer` is set, as it is at first."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.handle_error = lambda *arguments: None
        server.receiver = receiver = SimpleNamespace(
            port=server.server_port,
            url=f"http://127.0.0.1:{server.server_port}",
            requests=[],
            status=200,
            may_answer=threading.Event(),
        )
        receiver.may_answer.set()
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield receiver
        finally:
            receiver.may_answer.set()
            server.shutdown()


class _Mailbox:
    def __init__(self):
        self.messages = []
        self.recipients = []
        self.answer = "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.recipients += envelope.rcpt_tos
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return self.answer


@contextmanager
def mail_server(**options):
    """Keeps `messages` and their `recipients`. Its `url` suits TRUSTBENCH_SMTP_URL."""
    mailbox, loop = _Mailbox(), asyncio.new_event_loop()
    server = loop.run_until_complete(
        loop.create_server(
            lambda: SMTP(mailbox, hostname="localhost", loop=loop, **options), "127.0.0.1", 0
        )
    )
    mailbox.url = f"smtp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    async def finish():
        server.close()
        sessions = asyncio.all_tasks() - {asyncio.current_task()}
        for task in sessions:
            task.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)

    try:
        yield mailbox
    finally:
        asyncio.run_coroutine_threadsafe(finish(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def configure(client, monkeypatch, **changes):
    """Changes the running service's settings until the test ends."""
    state = client.app.state
    settings = Settings(**{**dict(state.settings), **changes})
    kept = {"engine": state.engine, "editions": state.editions}
    monkeypatch.setattr(client.app, "state", State({**kept, "settings": settings}))
