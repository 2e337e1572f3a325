import os
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import ValidationError

from integrations.errors import IntegrationError
from integrations.executors.program import Program
from integrations.executors.tool_calls import Identity, OutOfTime
from integrations.http import NoAnswer
from tests.support.http import Server
from tests.support.programs import eventually, need
from tests.support.stack import still_alive

SAM = Identity("sam", ["engineer"], [])
LINGER = ["sh", "-c", "sleep 600 & echo $! > draft; mv draft pid; wait"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "tool").mkdir()
    return tmp_path / "tool"


@pytest.fixture
def program(folder):
    return lambda *command, **fields: Program.model_validate(
        {"command": command, **fields}, context={"base": folder}
    )


def run(program, timeout_s=60, **arguments):
    return program.call(arguments, SAM, timeout_s)


def test_no_shell_reads_a_value(program, folder):
    text = "a b; touch made $(touch made) *"
    words = program("printf", "[%s]", "{text}", "--size={size}", "--gone={none}", "{many}", "${HOME}")
    answer = run(words, text=text, size=-1, none=None, many=["x", 2])
    assert answer == {"output": f"[{text}][--size=-1][x][2][${{HOME}}]"}
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    ("template", "value"),
    [("{x}", "-rf"), ("{x}", ["a", "--all"]), ("{x}.txt", "-o"), ("{x}", -1), ("{x}-a", "")],
)
def test_no_value_is_taken_as_an_option(program, template, value):
    with pytest.raises(ValueError, match="x: a value cannot start with `-`"):
        program("echo", template).render({"x": value})


def test_the_environment_is_clean(program, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ours")
    monkeypatch.setenv("THEIRS", "plainwords")
    seen = dict(
        line.split("=", 1) for line in run(program("env", env={"KEY": "${THEIRS}"}))["output"].splitlines()
    )
    assert seen.keys() <= {"PATH", "HOME", "LANG", "KEY", "SECONDER_USER"}
    assert (seen["KEY"], seen["SECONDER_USER"]) == ("${THEIRS}", "sam")  # it was passed on, and hidden again


def test_limits_apply(program):
    limits = run(program("sh", "-c", "ulimit -t; ulimit -d; ulimit -c", memory_mb=64), timeout_s=59)
    assert limits["output"].split() == ["60", "65536", "0"]
    with pytest.raises(IntegrationError, match="MemoryError"):
        run(program(sys.executable, "-S", "-c", "bytearray(200_000_000)", memory_mb=64))


def test_a_failure_gives_the_status_and_the_last_words(program):
    with pytest.raises(IntegrationError, match=r"(?s)exited with status 3. …\n\d+\n.*5000\nno such queue$"):
        run(program("sh", "-c", "seq 5000; echo no such queue >&2; exit 3"))


@pytest.mark.parametrize(
    ("script", "result"),
    [("true", {"output": ""}), ("echo '{ \"n\": 1 }'", {"n": 1}), ("echo '[1]'", {"result": [1]})],
)
def test_a_success_keeps_its_standard_error(program, script, result):
    assert run(program("sh", "-c", f"echo no such file >&2; {script}")) == {
        **result,
        "stderr": "no such file",
    }


def test_a_killed_program_may_have_had_its_effect(program):
    with pytest.raises(NoAnswer, match="status 137"):
        run(program("sh", "-c", "kill -KILL $$"))


def test_a_script_that_cannot_start_says_why(program, folder):
    (folder / "run").write_text("#!/no/such/interpreter\n")
    (folder / "run").chmod(0o755)
    with pytest.raises(IntegrationError, match="check its #! line"):
        run(program("./run"))


def test_it_is_stopped_at_its_time_limit(program):
    with pytest.raises(OutOfTime, match=r"stopped after 0\.2 s"):
        run(program("sleep", "600"), timeout_s=0.2)


def test_it_and_its_children_end_with_their_worker(folder):
    code = (
        "from integrations.executors.program import Program, Identity\n"
        f"Program(command={LINGER!r}, cwd={str(folder)!r}).call({{}}, Identity('sam', [], []), 600)"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[3]) as worker:
        try:
            eventually((folder / "pid").exists, "the program to start")
        finally:
            worker.kill()
    eventually(lambda: not still_alive([int((folder / "pid").read_text())]), "its child to end")


def test_the_fingerprint_follows_the_script(program, folder):
    script = program("sh", "run.sh", "x" * 5000)
    (folder / "run.sh").write_text("echo one")
    before = script.fingerprints()
    (folder / "other.txt").write_text("unrelated")
    assert script.fingerprints() == before
    (folder / "run.sh").write_text("echo two")
    assert script.fingerprints() != before


@pytest.mark.parametrize(
    ("command", "fields", "said"),
    [
        (["{program}"], {}, "cannot name the program"),
        (["env"], {"env": {"A": "{x}"}}, "or stand in `env`"),
        (["/bin/bash", "-ec", "du {path}"], {}, "a shell would run the argument"),
        (["true"], {"readable": ["logs"]}, "only goes with `sandbox: true`"),
    ],
)
def test_a_definition_that_would_run_a_value_is_refused(program, command, fields, said):
    with pytest.raises(ValidationError, match=said):
        program(*command, **fields)


def test_a_sandbox_is_refused_without_bubblewrap(program, folder, monkeypatch):
    touch = program(need("touch"), "made", sandbox=True)
    monkeypatch.setenv("PATH", str(folder))
    with pytest.raises(IntegrationError, match="Install bubblewrap"):
        run(touch)
    assert list(folder.iterdir()) == []


class TestSandbox:
    @pytest.fixture(autouse=True)
    def _usable(self, program):
        need("bwrap")
        try:
            program("true", sandbox=True).check()
        except IntegrationError as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))

    def test_it_has_no_network(self, program):
        with Server() as server:
            connect = [need("bash"), "-c", f"exec 3<>/dev/tcp/127.0.0.1/{server.server_port} && echo reached"]
            assert run(program(*connect)) == {"output": "reached\n"}
            with pytest.raises(IntegrationError, match=r"refused|unreachable"):
                run(program(*connect, sandbox=True))

    def test_it_reads_only_what_it_is_given_and_writes_nothing(self, program, folder):
        for path in (folder / "own", folder.parent / "given", folder.parent / "other"):
            path.write_text(f"{path.name} ")
        script = "cat own ../given ../other; touch made; true"
        assert run(program("sh", "-c", script, sandbox=True, readable=["../given"]))["output"] == "own given "
        assert not (folder / "made").exists()

    def test_the_check_says_why_it_does_not_start(self, program):
        with pytest.raises(IntegrationError, match=r"does not start: .*absent"):
            program("true", sandbox=True, readable=["absent"]).check()
