"""wolfTPM and attested-tls-benchmarks, and the ways in which people save any text file."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.other_tools import DCAP, PROFILE, RESULTS, WOLFTPM, only, read_file
from trustbench.references.readers import BadFile, Notice
from trustbench.references.values import CitedFigure

TLS = """\
benchmark,mode,payload_bytes,chunk_bytes,concurrency,success_rounds,failures,wall_time_ms,throughput_bytes_s_p50,throughput_bytes_s_p95
tls_upload,nested_tls,65536,16384,2,200,0,4000,65536000,131072000
"""
SAVINGS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 unmarked": lambda text: text.encode("utf-16-le"),
    "UTF-16 big-endian": lambda text: f"Résumé\n{text}".encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "padded with zeros": lambda text: text.encode() + bytes(4096),
    "Windows-1252": lambda text: f"Résumé\n{text}".encode("cp1252"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "code fence": lambda text: f"```\n{text}```\n",
    "colours": lambda text: text.replace("\n", "\x1b[0m\n"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
}
SPREADSHEETS = {
    "tabs": DCAP.replace(",", "\t"),
    "decimal commas": DCAP.replace(",", ";").replace(".", ","),
    "title and padding": "sep=,\nResults\n\n" + DCAP.replace("\n", ",\n").replace(",", ", "),
    "capitals": DCAP.upper(),
    "reversed": "\n".join(",".join(line.split(",")[::-1]) for line in DCAP.splitlines()),
}


def figures(folder, content, name="slb9670.txt"):
    return only(CitedFigure, read_file(folder, name, content))


@pytest.mark.parametrize("text", [DCAP, PROFILE, WOLFTPM], ids=["dcap", "profile", "wolftpm"])
@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text, save):
    assert figures(tmp_path, save(text)) == figures(tmp_path, text) != []


@pytest.mark.parametrize("text", SPREADSHEETS.values(), ids=SPREADSHEETS)
def test_a_table_reads_the_same_after_a_spreadsheet(tmp_path, text):
    assert figures(tmp_path, text) == figures(tmp_path, DCAP) != []


def test_wolftpm_gives_only_the_operations_that_match_a_metric(tmp_path):
    [figure] = read_file(tmp_path, "pi_SLB9672-spi.log", WOLFTPM)
    assert (figure.platform.id, figure.label) == ("infineon-slb9672", "pi SLB9672 spi")
    assert (figure.metric, figure.n, figure.mean_ms) == ("tpm.sign.ecdsa-p256", 20, 50)


def test_wolftpm_output_under_any_other_name_is_an_unknown_tpm(tmp_path):
    notice, figure = read_file(tmp_path, "bench.txt", WOLFTPM)
    assert "put the model in the file's name" in notice.message
    assert figure.platform.class_ == "unknown"


def test_each_concurrency_is_a_figure(tmp_path):
    one, four = figures(tmp_path, DCAP)
    assert (one.metric, one.n, one.failures, one.value) == ("dcap.verify", 200, 3, 0.55)
    assert (four.params["concurrency"], four.ops_per_s, four.max_ms) == (4, 6142.03, 125.125)


def test_a_slow_verification_fetched_its_collateral(tmp_path):
    findings = read_file(tmp_path, "verify.csv", DCAP.replace("0.55", "950.0"))
    assert {figure.metric for figure in only(CitedFigure, findings)} == {"dcap.verify-fetch"}
    assert "dcap.verify-fetch" in only(Notice, findings)[0].message


def test_a_tls_rate_becomes_the_time_of_a_round(tmp_path):
    [figure] = figures(tmp_path, TLS)
    assert (figure.metric, figure.median_ms, figure.ops_per_s) == ("tls.nested", 2, 100)
    assert figure.params == {"bytes": 65536, "chunk": 16384, "concurrency": 2}
    assert (figure.statistic, figure.value) == ("p5", 1)
    assert "TCP_NODELAY" in figure.method


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        ("vendor_string,image_tag\nx,1\n", "not output of"),
        ("duration,return_code\n0.1,0000\n", "Perf_GetRandom.csv"),
        (WOLFTPM * 2, "line 11: a second result"),
        (WOLFTPM.replace("avg 50.000 ms,", ""), "line 5: cannot read the result"),
        (DCAP.replace("0.55", "#DIV/0!"), "line 2: p50 ms is '#DIV/0!'"),
        (DCAP.replace("p50_ms", "other"), "no p50_ms column"),
        (DCAP.replace("p50_ms", "p95_ms"), "two columns"),
        (DCAP.replace("verify_dcap,1,", "verify_dcap,0,"), "line 2: parameter concurrency"),
        (DCAP.replace("verify_dcap", "sgx"), "line 2: benchmark is 'sgx'"),
        (DCAP.replace(",", ";").replace("0.55", "1,055"), "decimal or thousands"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_gives_only_its_cause(tmp_path, content, cause):
    [bad] = read_file(tmp_path, "slb9670.csv", content)
    assert isinstance(bad, BadFile)
    assert cause in bad.cause


@settings(max_examples=300, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from([DCAP, TLS, PROFILE, WOLFTPM, RESULTS]),
    st.integers(0, 1000),
    st.integers(0, 8),
    st.text(max_size=8) | st.text(',;:\n"-0.e9[{&*', max_size=8),
)
def test_any_edit_gives_sound_figures_or_a_reason(tmp_path, text, start, length, inserted):
    start %= len(text)
    findings = read_file(tmp_path, "file", text[:start] + inserted + text[start + length :])
    assert findings
    assert all(0 < figure.value < float("inf") for figure in only(CitedFigure, findings))
