import pytest

from trustbench.catalog import CatalogError, Series, Subject, floors, metrics


@pytest.mark.parametrize("name", metrics())
def test_every_entry_is_consistent(name):
    series = Series.of(name)
    assert Series.from_key(series.key) == series
    assert Series.of(name, series.params) == series
    assert all(each.default in each.values for each in series.metric.params.values())
    assert series.baseline is None or series.baseline.metric.unit == series.metric.unit


def test_keys_are_fixed_because_they_are_stored():
    assert Series.of("tpm.random").key == "tpm.random"
    series = Series.from_query("tls.single", {"concurrency": "4", "bytes": "65536"})
    assert series.key == "tls.single?bytes=65536&chunk=16384&concurrency=4"
    assert Series.of("tpm.pcr-read", {"bank": "sha256"}).key == "tpm.pcr-read"
    assert Series.of("tpm.pcr-read", {"bank": "sha1"}).key == "tpm.pcr-read?bank=sha1"


def test_a_parameter_can_make_the_cpu_the_subject():
    assert Series.of("task.attested-handshake").subject is Subject.TPM
    assert Series.of("task.attested-handshake", {"attester": "tdx"}).subject is Subject.CPU


@pytest.mark.parametrize("text", ["", "-1", "1.5", "\u00b2", "9" * 5000], ids=lambda text: text[:5])
def test_a_query_that_is_no_count_is_refused(text):
    with pytest.raises(CatalogError, match="whole number"):
        Series.from_query("tls.single", {"bytes": text})


def test_the_api_serves_the_catalogue_in_order(client):
    served = client.get("/api/v1/metrics").json()["metrics"]
    assert [metric["name"] for metric in served] == list(metrics())


@pytest.mark.parametrize("name", [name for name, metric in metrics().items() if metric.ranked])
def test_every_ranked_metric_has_a_floor_and_ranks_its_default_series(name):
    assert metrics()[name].floor in floors(), "give it a `floor` from floors.toml"
    assert Series.of(name).floor_ms > 0
    assert Series.of(name).profiled
