"""The server's limits on one connection, made short."""

import asyncio
import socket
import threading
from contextlib import suppress

import pytest
import uvicorn

from tests.support.parts import eventually
from trustbench.web import connections

LARGE = bytes(12 * 2**20)


async def app(scope, receive, send):
    while (await receive()).get("more_body"):
        pass
    if scope["path"] == "/slow":
        await asyncio.sleep(1.5)
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": LARGE if scope["path"] == "/large" else b""})


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(connections, "HEAD_SECONDS", 1)
    config = uvicorn.Config(app, http=connections.BoundedProtocol, lifespan="off", log_config=None)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server.address = listener.getsockname()
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        eventually(lambda: server.started)
        yield server
        server.should_exit = server.force_exit = True
        thread.join()


def ask(server, request):
    client = socket.create_connection(server.address, timeout=60)
    with suppress(OSError):
        client.sendall(request)
    return client


def get(path):
    return f"GET {path} HTTP/1.1\r\nHost: a\r\n\r\n".encode()


def all_of(client):
    received = bytearray()
    with client, suppress(ConnectionResetError):
        while data := client.recv(2**20):
            received += data
    return bytes(received)


def test_a_slow_answer_is_not_cut_off(server):
    assert all_of(ask(server, get("/slow"))).startswith(b"HTTP/1.1 200")


def test_a_second_request_must_finish_its_headers_too(server):
    client = ask(server, get("/"))
    assert client.recv(4096).startswith(b"HTTP/1.1 200")
    client.sendall(b"GET / HT")
    assert b"HTTP" not in all_of(client)


@pytest.mark.parametrize(
    "start", [b"GET / HTTP/1.1\r\n", b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n"]
)
def test_headers_and_trailers_cannot_grow_for_ever(server, monkeypatch, start):
    monkeypatch.setattr(connections, "HEAD_SECONDS", 600)
    assert b" 200 " not in all_of(ask(server, start + b"X: " + b"x" * 2**20))


def test_a_large_body_is_no_header(server):
    request = b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(LARGE), LARGE)
    assert all_of(ask(server, request)).startswith(b"HTTP/1.1 200")


def test_only_a_few_requests_may_be_sent_ahead(server):
    assert all_of(ask(server, get("/") * 10)).count(b" 200 ") == 10
    assert all_of(ask(server, get("/") * 1_000)).startswith(b"HTTP/1.1 400")


def test_an_answer_that_is_never_read_is_dropped(server, monkeypatch):
    monkeypatch.setattr(connections, "UNREAD_SECONDS", 0.2)
    client = ask(server, get("/large"))
    client.recv(1)
    eventually(lambda: not server.server_state.connections)
    assert len(all_of(client)) < len(LARGE)


def test_unread_answers_give_way_to_newer_ones(server):
    clients = []
    for _ in range(8):
        clients.append(ask(server, get("/large")))
        clients[-1].recv(1)
    is_whole = [len(all_of(client)) > len(LARGE) for client in (clients[-1], *clients[:-1])]
    assert is_whole[:2] == [True, False]


def test_a_newcomer_takes_the_place_of_the_longest_silent(server, monkeypatch):
    monkeypatch.setattr(connections, "HEAD_SECONDS", 600)
    monkeypatch.setattr(connections, "_most_connections", lambda: 2)
    first = ask(server, b"")
    eventually(lambda: server.server_state.connections)
    with ask(server, b""), ask(server, get("/")) as newcomer:
        assert newcomer.recv(4096).startswith(b"HTTP/1.1 200")
        assert all_of(first) == b""
