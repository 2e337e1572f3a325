import pytest

from integrations import process
from integrations.actions import Restart
from integrations.errors import IntegrationError
from integrations.executors.outcome import Outcome
from integrations.executors.service_actions import check, execute, fingerprints


@pytest.fixture
def script(tmp_path):
    def restart(text, **options):
        (tmp_path / "go").write_text(f"#!/bin/sh\necho >>runs\n{text}\n")
        (tmp_path / "go").chmod(0o755)
        return Restart.model_validate({"command": ["./go"], **options}, context={"base": tmp_path})

    return restart


@pytest.mark.parametrize(("code", "status"), [(0, "done"), (3, "failed")])
def test_it_runs_once_beside_the_services_file(script, tmp_path, code, status):
    outcome = execute(script(f"echo out; echo err >&2; exit {code}"))
    assert outcome == Outcome(status, f"The command exited with status {code}.", "out\n", "err\n")
    assert (tmp_path / "runs").read_text() == "\n"


def test_a_time_out_is_unknown(script):
    assert execute(script("sleep 600", timeout_s=0.1)).status == "unknown"


@pytest.mark.parametrize("text", ["kill -KILL $$", "kill -TERM $$", "sh -c 'kill -KILL $$'; exit $?"])
def test_a_command_that_was_killed_is_unknown(script, text):
    outcome = execute(script(text))
    assert (outcome.status, outcome.summary.endswith("It may have restarted the service.")) == (
        "unknown",
        True,
    )


@pytest.mark.parametrize(
    ("command", "edited", "is_covered"),
    [
        (["./go"], "services/go", True),
        (["sh", "plain"], "services/plain", True),
        (["compose", "-f", "compose.yaml"], "services/compose.yaml", True),
        (["sh", "-c", "./stop.sh && ./go"], "services/go", True),
        (["sudo", "TMP/elsewhere/go"], "elsewhere/go", True),
        (["python3", "--file=TMP/elsewhere/restart.py"], "elsewhere/restart.py", True),
        (["go"], "bin/go", True),
        (["sh", "-c", "cd sub && ./go"], "services/sub/go", True),
        (["sh", "-c", "'sub/a b.sh'; true"], "services/sub/a b.sh", True),
        (["python3", "-m", "ops.restart"], "services/ops/restart.py", True),
        (["python3", "-m", "ops"], "services/ops/__main__.py", True),
        (["sh", "-c", "$SCRIPT"], "opt/go", True),
        (["./go", "app.log"], "services/app.log", False),
        (["./go", "app.pid"], "services/app.pid", False),
        (["./go", "TMP/elsewhere/state"], "elsewhere/state", False),
    ],
)
def test_the_fingerprints_follow_what_it_would_run(tmp_path, monkeypatch, command, edited, is_covered):
    file = tmp_path / edited
    file.parent.mkdir(parents=True)
    file.write_text("#!/bin/sh\n" if file.name == "go" else "one\n")
    file.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    words = [word.replace("TMP", str(tmp_path)) for word in command]
    restart = Restart.model_validate(
        {"command": words, "env": {"SCRIPT": f"{tmp_path}/opt/go"}}, context={"base": tmp_path / "services"}
    )
    before = fingerprints(restart)
    file.write_text(file.read_text() + "two\n")
    assert (fingerprints(restart) != before) == is_covered


def test_a_variable_reaches_the_program_but_not_the_record(script, tmp_path, monkeypatch):
    monkeypatch.setenv("DEPLOY_KEY", "hunter2")
    monkeypatch.setenv("ZONE", "k")
    outcome = execute(script('echo "$KEY" | tee seen', env={"KEY": "key=${DEPLOY_KEY} ${ZONE}"}))
    assert ((tmp_path / "seen").read_text(), outcome.output) == ("key=hunter2 k\n", "key=${DEPLOY_KEY} k")


def test_an_unset_variable_stops_it_before_it_runs(script, tmp_path):
    restart = script("", env={"KEY": "${NEVER_SET}"})
    assert execute(restart).status == "failed"
    with pytest.raises(IntegrationError, match="Set NEVER_SET"):
        check(restart)
    assert not (tmp_path / "runs").exists()


def test_check_finds_the_program_without_running_it(script, tmp_path):
    assert str(tmp_path / "go") in check(script(""))
    assert not (tmp_path / "runs").exists()


def test_a_missing_program_fails():
    restart = Restart(command=["no-such-program"])
    assert execute(restart).status == "failed"
    with pytest.raises(IntegrationError, match="Install it"):
        check(restart)


def test_an_unexpected_error_is_unknown_and_opaque(script, monkeypatch, caplog):
    monkeypatch.setattr(process, "run", lambda *args, **options: 1 / 0)
    outcome = execute(script(""))
    assert outcome.status == "unknown"
    assert "division" in caplog.text
    assert "division" not in outcome.summary
