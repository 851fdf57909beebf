"""Loads that once stalled an instance or filled its memory or disk, on loopback.

Each returns a count of how it was answered. Tests check that, and `benchmarks.overload` times them.
"""

import gzip
import json
import random
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count

import httpx2

from tests.support.accounts import PASSWORD
from tests.support.memory import peak_bytes
from tests.support.parts import answers, eventually, local_client, part
from tests.support.runs import AMD_TPM, measurement, payload, sign, signed_run
from trustbench.catalog import metrics
from trustbench.embedded.processes import LOOPBACK, unused_port
from trustbench.web.connections import HEAD_SECONDS, allow_enough_files

BOARD = "/api/v1/leaderboards/tpm.sign.ecdsa-p256"
RUNS = "/api/v1/runs"

_numbers = count(1)


@dataclass
class Instance:
    port: int
    engine: object
    processes: dict

    def visitor(self):
        """A client from an address of its own, as the proxy would report it."""
        headers = {"X-Forwarded-For": _new_address()}
        return local_client(self.port, headers=headers, timeout=120)

    def connect(self):
        return socket.create_connection((LOOPBACK, self.port), timeout=120)

    def peak_bytes(self):
        return {name: peak_bytes(process.pid) for name, process in self.processes.items()}


@contextmanager
def limited_instance(engine, logs):
    """One API process, a worker and beat, with limits on."""
    port, url = unused_port(), engine.url.render_as_string(hide_password=False)
    settings = {"database_url": url, "rate_limits": "on", "trusted_proxies": LOOPBACK}
    commands = {"api": ["serve", "--port", port], "worker": ["worker"], "beat": ["beat"]}
    with ExitStack() as stack:
        processes = {
            name: stack.enter_context(part(*words, log=logs / f"{name}.log", **settings))
            for name, words in commands.items()
        }
        instance = Instance(port, engine, processes)
        with instance.visitor() as client:
            eventually(lambda: answers(client))
        with bystanders(instance):
            pass  # Once one is ranked, the worker has started.
        yield instance


@dataclass
class Experience:
    """Of other people, during a load."""

    seconds_to_rank: list = field(default_factory=list)
    seconds_for_board: list = field(default_factory=list)


@contextmanager
def bystanders(instance):
    """Newcomers send a run each and watch the board for it, one after another, at least once."""
    seen, done = Experience(), threading.Event()

    def devices(client):
        start = time.monotonic()
        board = client.get(BOARD).raise_for_status().json()
        seen.seconds_for_board.append(time.monotonic() - start)
        return sum(row["devices"] for row in board["rows"])

    def take_part():
        with instance.visitor() as client:
            before, file = devices(client), signed_run(host=f"bystander-{next(_numbers)}")
            start = time.monotonic()
            while (answer := client.post(RUNS, json=file)).status_code == 503:
                devices(client)
            answer.raise_for_status()
            eventually(lambda: devices(client) > before)
            seen.seconds_to_rank.append(time.monotonic() - start)

    def keep_coming():
        take_part()
        while not done.is_set():
            take_part()

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(keep_coming)
        try:
            yield seen
        finally:
            done.set()
        coming.result()


def many_series(instance):
    """One key posts 100 runs, each of 1,000 series that no other has."""
    host = f"wide-{next(_numbers)}"

    def file(run):
        sizes = range(1 + run * 1_000, 1 + (run + 1) * 1_000)
        series = [measurement("tls.single", [5], {"bytes": size}) for size in sizes]
        return _packed(signed_run(series, host=host))

    return _post_all(instance, map(file, range(100)))


def many_firmwares(instance):
    """300 keys each post a whole run, on the bystanders' platform, with a firmware of its own."""
    series = [measurement(name, [50]) for name in metrics() if name.startswith("tpm.")]
    series = [each for each in series if not BOARD.endswith(each["metric"])]

    def file(number):
        tpm = AMD_TPM | {"firmware": f"3.{number}.0.5"}
        return _packed(signed_run(series, host=f"inventor-{next(_numbers)}", tpm=tpm))

    return _post_all(instance, map(file, range(300)), at_once=4)


def padded_runs(instance):
    """40 files of 8 MB, nearly all in a field that the format does not have."""
    host, padding = f"padded-{next(_numbers)}", "x" * 6_000_000
    files = (signed_run(_tls(), host=host, nonce=run, padding=padding) for run in range(40))
    return _post_all(instance, map(_packed, files))


def largest_runs(instance):
    """20 runs of 500,000 samples arrive together, and then 30 people read one with a stall."""
    host, noise = f"large-{next(_numbers)}", random.Random(1)
    samples = [noise.randrange(10**10, 10**11) for _ in range(100_000)]
    series = [measurement("tls.single", [], {"bytes": n}, samples_ns=samples) for n in range(1, 5)]
    series.append(measurement("tpm.sign.ecdsa-p256", [], samples_ns=[*samples[1:], 3 * 10**12]))

    def file(run):
        content = json.dumps(payload(series, host=host, nonce=run), separators=",:").encode()
        return _packed(sign(content, host))

    files = [file(run) for run in range(20)]
    with instance.visitor() as client, ThreadPoolExecutor(30) as pool:
        run = _post(client, files[0]).json()["url"].rpartition("/")[2]
        outcome = _post_all(instance, files[1:], at_once=6)
        pages = ("/samples", "/envelope", "") * 10
        paths = [f"{RUNS}/{run}{page}?uncached={n}" for n, page in enumerate(pages)]
        return outcome + Counter(pool.map(lambda path: client.get(path).status_code, paths))


def busy_team(instance):
    """Someone signs up, makes a team, enrols 8 keys and posts 800 runs."""
    return fleet(instance, hosts=8, runs_each=100)


def fleet(instance, hosts, runs_each=1, series=None):
    """All behind one address."""
    team = next(_numbers)
    with instance.visitor() as client:
        account = {"name": "Ada", "email": f"ada{team}@example.org", "password": PASSWORD}
        session = client.post("/api/v1/accounts", json=account).raise_for_status().json()
        client.headers["X-CSRF-Token"] = session["csrf_token"]
        made = client.post("/api/v1/teams", json={"name": "Fleet"}).raise_for_status().json()
        tokens = f"/api/v1/teams/{made['id']}/enrolment-tokens"
        token = client.post(tokens, json={"name": "Image"}).json()["token"]
        client.cookies.clear()

        def report(number):
            host = f"member-{team}-{number}"
            request = sign({"host": payload(host=host)["host"], "token": token}, host, "enrolment")
            client.post("/api/v1/fleet/enroll", json=request).raise_for_status()
            files = (signed_run(series or _tls(), host=host, nonce=n) for n in range(runs_each))
            return [client.post("/api/v1/fleet/runs", json=file).status_code for file in files]

        with ThreadPoolExecutor(4) as pool:
            return Counter(code for codes in pool.map(report, range(hosts)) for code in codes)


def unfinished_uploads(instance):
    """60 uploads of 8 MB stop one byte short, and wait."""
    size = 8_000_000
    head = f"POST {RUNS} HTTP/1.1\r\nHost: a\r\nX-Forwarded-For: {_new_address()}\r\n"
    request = f"{head}Content-Length: {size}\r\n\r\n".encode() + bytes(size - 1)
    with ExitStack() as stack:
        sockets = [stack.enter_context(instance.connect()) for _ in range(60)]
        for each in sockets:
            with suppress(OSError):
                each.sendall(request)
        time.sleep(2)
        return Counter(_state_of(each) for each in sockets)


def idle_connections(instance):
    """1,500 connections say nothing, or never finish their headers."""
    allow_enough_files()
    openings = (b"", b"GET / HTTP/1.1\r\nHost: a\r\nX: " + b"x" * 30_000)
    with ExitStack() as stack:
        sockets = []
        for number in range(1_500):
            sockets.append(stack.enter_context(instance.connect()))
            with suppress(OSError):
                sockets[-1].sendall(openings[number % 2])
        deadline = time.monotonic() + 6 * HEAD_SECONDS
        while (states := Counter(map(_state_of, sockets)))["open"] and time.monotonic() < deadline:
            time.sleep(0.5)
        return states


def locked_table(instance):
    """Somebody locks `runs`, and then 26 people read it."""
    with (
        instance.visitor() as client,
        ThreadPoolExecutor(26) as pool,
        instance.engine.begin() as blocker,
    ):
        blocker.exec_driver_sql("LOCK runs")
        reads = [pool.submit(client.get, RUNS) for _ in range(26)]
        others = Counter()
        while not all(read.done() for read in reads):
            others.update(f"other {client.get(path).status_code}" for path in (BOARD, "/healthz"))
            time.sleep(0.2)
        return others + Counter(read.result().status_code for read in reads)


def _new_address():
    number = next(_numbers)
    return f"198.18.{number // 256}.{number % 256}"


def _tls():
    return [measurement("tls.single")]


def _packed(file):
    return gzip.compress(json.dumps(file).encode(), compresslevel=1)


def _post(client, packed):
    return client.post(RUNS, content=packed, headers={"Content-Encoding": "gzip"})


def _post_all(instance, files, at_once=1):
    def status(packed):
        with suppress(httpx2.TransportError):
            return _post(client, packed).status_code
        return "closed"

    with instance.visitor() as client, ThreadPoolExecutor(at_once) as pool:
        return Counter(pool.map(status, files))


def _state_of(connection):
    """The status of the answer that waits on a socket, or `open`, or `closed`."""
    connection.setblocking(False)
    try:
        start = connection.recv(12, socket.MSG_PEEK)
    except BlockingIOError:
        return "open"
    except OSError:
        return "closed"
    return int(start[9:12]) if start else "closed"
