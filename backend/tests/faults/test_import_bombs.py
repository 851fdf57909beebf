"""Small files that once took gigabytes to import. Each is read by a real process, under a cap."""

import io
import lzma
import random
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest

from tests.support.memory import CAP_BYTES
from tests.support.other_tools import RANDOM, RESULTS, run_files, tarred, zipped

MIB = 2**20
# A child's own `ru_maxrss` would start at its parent's.
_IMPORT = """
import atexit, os, sys
from tests.support.memory import peak_bytes
from trustbench.cli import main
atexit.register(lambda: print(peak_bytes(os.getpid()), file=sys.stderr))
main(["import", "--dry-run", sys.argv[1]])
"""


def nested_zips():
    """Each inner one is stored, so all three are 130 MiB."""
    stored = zipfile.ZIP_STORED
    innermost = zipped({"zeros": bytes(130 * MIB), **run_files()}, stored)
    padding = random.Random(1).randbytes(3 * MIB)
    return zipped({"detail/padding": padding, "1.zip": zipped({"2.zip": innermost}, stored)})


def expanding_text():
    return zipped({"text.txt": "\ufdfa" * 5_000_000})


def accents():
    return zipped({"text.txt": "a" + "\u0301\u0316" * 200_000})


def wide_sheets():
    sheet = RESULTS + "".join(f"k{n}: [{'{},' * 100}]\n" for n in range(3_000))
    padding = random.Random(1).randbytes(MIB)
    return zipped({"detail/padding": padding} | {f"{n}/results.yaml": sheet for n in range(60)})


def many_full_sheets():
    sheet = RESULTS + f"k: [{'{},' * 29_000}]\n"
    return zipped({f"{n}/results.yaml": sheet for n in range(100)} | run_files())


def sheets_of_one_run():
    return zipped({f"results{'.' * n}yaml": f"key{n}: 1" for n in range(1, 20)} | {RANDOM: ""})


def empty_lines():
    return zipped({"detail/Perf_GetRandom.csv": "duration,return_code" + "\n" * 15 * MIB})


def crowded_index():
    """One empty file, listed 450,000 times."""
    plain = zipped({"a": ""})
    start, end = plain.index(b"PK\x01\x02"), plain.index(b"PK\x05\x06")
    index = plain[start:end] * 450_000
    last = plain[end : end + 12] + struct.pack("<IIH", len(index), start, 0)
    padding = random.Random(1).randbytes(MIB)
    return zipped({"detail/padding": padding, "inner.zip": plain[:start] + index + last})


def wide_window():
    """The header asks for a gigabyte."""
    packed = io.BytesIO(lzma.compress(tarred(run_files(), ""), preset=0))
    header = packed.getbuffer()[12:24]
    header[4] = 36
    header[8:] = struct.pack("<I", zlib.crc32(header[:8]))
    return packed.getvalue()


@pytest.mark.parametrize(
    ("make", "outcome"),
    [
        (nested_zips, "Read 1 run"),
        (expanding_text, "over 100,000 more letters"),
        (accents, "nothing to import"),
        (wide_sheets, "more than 30,000 keys and values"),
        (many_full_sheets, "Read 1 run"),
        (sheets_of_one_run, "more than 12 sheets"),
        (empty_lines, "250,000 lines"),
        (crowded_index, "more than 100,000 files"),
        (wide_window, "Memory usage limit"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_it_is_read_or_refused_within_the_cap(tmp_path, request, make, outcome):
    (tmp_path / "file").write_bytes(make())
    done = subprocess.run(
        [sys.executable, "-c", _IMPORT, tmp_path / "file"],
        cwd=request.config.rootpath / "backend",
        capture_output=True,
        text=True,
        check=False,
    )
    *said, peak = done.stderr.splitlines()
    print(f"{make.__name__}: {int(peak) / 1e6:.0f} MB")
    assert outcome in "\n".join(said)
    assert int(peak) < CAP_BYTES
