"""Programs written against a release keep working. Anything may be added, and nothing removed."""

import signal
import subprocess

import pytest

from tests.compatibility import interface, readings
from tests.compatibility.openapi_changes import breaking_changes
from tests.compatibility.releases import each_release_with, missing, recorded
from tests.support.parts import trustbench
from tests.support.programs import AGENT, tpm_proxy
from trustbench.embedded.processes import unused_port

pytestmark = each_release_with("openapi.json")

SHORT = ["--profile", "quick", "--only", "dcap.verify-cached"]


def test_routes_parameters_and_answer_fields(release):
    assert list(breaking_changes(recorded(release, "openapi"), interface.openapi())) == []


def test_the_comparison_notices_each_kind_of_break(release):
    old, new = recorded(release, "openapi"), recorded(release, "openapi")
    del new["paths"]["/api/v1/agents"]
    dump = new["components"]["schemas"]["DumpInfo"]
    del dump["properties"]["runs"]
    dump["required"].remove("url")
    dump["properties"]["bytes"] = {"anyOf": [{"type": "integer"}, {"type": "null"}]}
    query = {each["name"]: each for each in new["paths"]["/api/v1/runs"]["get"]["parameters"]}
    query["limit"]["schema"]["maximum"] = 2
    query["cursor"]["name"] = "after"
    query["platform"]["required"] = True

    assert {change.split()[-1] for change in breaking_changes(old, new)} == {
        *("gone", "absent", "['null']", "maximum", "taken", "required")
    }
    assert len(list(breaking_changes(old, new))) == 7


def test_settings_and_their_defaults(release):
    assert recorded(release, "commands")["settings"].items() <= interface.settings().items()


def test_the_services_commands_and_flags(release):
    offered = interface.service_commands()
    for command, promised in recorded(release, "commands")["service"].items():
        assert set(promised["takes"]) <= set(offered[command]["takes"]), command
        assert set(offered[command]["needs"]) <= set(promised["needs"]), command


def test_the_services_exit_codes(release, database_url, tmp_path):
    (tmp_path / "empty.txt").touch()
    for code, *words in [
        (0, "--version"),
        (0, "migrate"),
        (1, "health", "worker"),
        (1, "import", "--dry-run", tmp_path / "empty.txt"),
        (1, "restore", release / "database.backup"),
        (2, "serve", "--port", "none"),
        (2, "no-such-command"),
    ]:
        assert trustbench(*words, database_url=database_url).exit_code == code, words
    assert trustbench("serve").exit_code == 1


def test_the_agents_commands_flags_and_variables(release):
    for command, promised in recorded(release, "commands")["agent"].items():
        text = interface.agent_help(command)
        assert [name for name in promised["variables"] if name not in text] == []
        # Asked of the parser, so that a flag may leave the help and still work.
        for flag in promised["flags"]:
            takes_any_value = flag.endswith("=")
            words = [command, f"{flag}1" if takes_any_value else flag, "--help"]
            asked = subprocess.run([AGENT, *words], capture_output=True, text=True, check=False)
            refused = "unexpected" in asked.stderr if takes_any_value else asked.returncode != 0
            assert not refused, (words, asked.stderr)


def test_the_agents_json_and_csv(release):
    promised = recorded(release, "commands")["agent_output"]
    assert missing(promised, readings.agent_output(release / "result.json")) == {}


@pytest.fixture
def agent(tmp_path):
    def start(*words):
        variables = {"TRUSTBENCH_STATE": tmp_path, "TRUSTBENCH_TPM": f"device:{tmp_path}/none"}
        streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([AGENT, *words], env=variables, cwd=tmp_path, **streams)

    return start


def test_the_agents_exit_codes(release, agent):
    """Those of `gate` and `daemon` need a fleet, and are in test_an_instance_upgrades.py."""
    result, nobody = release / "result.json", f"http://127.0.0.1:{unused_port()}"
    for code, *words in [
        (0, "run", *SHORT, "--out", "done.json"),
        (0, "show", result),
        (0, "compare", result, result),
        (0, "doctor"),
        (1, "show", "absent.json"),
        (2, "run", "--profile", "none"),
        (3, "run", *SHORT, "--out", "unsent.json", "--submit", nobody, "--yes"),
        (4, "run", "--only", "tpm.random", "--out", "unreached.json"),
    ]:
        with agent(*words) as process:
            complaint = process.stderr.read()
        assert process.returncode == code, (words, complaint)


def test_an_interrupted_agent_exits_with_130(release, agent):
    with (
        tpm_proxy("--delay", "GetRandom=100") as tpm,
        agent("run", "--only", "tpm.random", "--tpm", tpm, "--out", "cut.json") as process,
    ):
        assert process.stderr.readline()
        process.send_signal(signal.SIGINT)
        process.stderr.read()
    assert process.returncode == 130
