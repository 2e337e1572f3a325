import subprocess
from contextlib import suppress
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.utils import timezone

from accounts.models import User
from agent.governor import controls
from audit.checkpoints import checkpoint_file, checkpointing
from core.errors import Refusal
from core.jobs import heartbeats
from core.models import Heartbeat
from tests.support import factories
from tests.support.http import HANG_UP, Reply, Server
from tests.support.models import Fail, call
from tests.support.programs import eventually, free_port, need


@pytest.fixture
def doctor(target, settings, admin, engineer, approver, tmp_path):
    """Runs it on an installation that is well, and returns its lines by subject."""
    settings.NOTIFY_URLS = f"json://127.0.0.1:{free_port()}/hook"
    settings.DATA_DIR = tmp_path / "data"
    (settings.DATA_DIR / "queue").mkdir(parents=True)
    target.healthy.touch()
    checkpointing.make()

    def run(running=heartbeats.ROLES):
        for role in running:
            Heartbeat(process=role, role=role, seen_at=timezone.now()).save()
        failed, out = True, StringIO()
        with suppress(CommandError):
            call_command("doctor", stdout=out)
            failed = False
        lines = out.getvalue().splitlines()
        assert failed == any(line.startswith("FAIL") for line in lines)
        return {line[6:].partition(":")[0]: line for line in lines}

    return run


def says(line, level, words):
    assert line.startswith(level), line
    assert words in line


def test_all_is_well_and_nothing_is_run(doctor, target):
    found = doctor()
    assert {
        "database",
        "broker",
        "audit log",
        "logs of inventory",
        "restart of inventory",
        "health of inventory",
        "checkpoints",
        "people",
        "model",
    } < found.keys()
    assert [line for line in found.values() if not line.startswith("ok")] == []
    assert target.restarts == 0


def test_a_missing_worker(doctor):
    found = doctor(running=["agent"])
    says(found["worker tools"], "FAIL", "`seconder worker tools`")
    says(found["scheduler"], "FAIL", "`seconder scheduler`")
    says(found["worker agent"], "ok", "running")


def test_channels_that_are_missing_or_wrong(doctor, settings, tmp_path):
    settings.NOTIFY_URLS = ""
    says(doctor()["notifications"], "warn", "SECONDER_NOTIFY_URLS")
    settings.NOTIFY_URLS = "pigeon://loft"
    says(doctor()["channel default-1"], "FAIL", "does not understand")
    settings.NOTIFY_FILE = str(tmp_path / "absent.yaml")
    says(doctor()["notifications"], "FAIL", "absent.yaml")


def test_no_services(doctor, target):
    target.service.delete()
    says(doctor()["services"], "warn", "seconder load services")


def test_a_broken_log_source_executor_and_prometheus(doctor, tmp_path, monkeypatch):
    factories.service("bare")
    factories.service(
        "broken", logs={"files": [str(tmp_path / "absent.log")]}, restart={"command": ["absent-program"]}
    )
    with Server() as server:
        monkeypatch.setenv("PROMETHEUS_URL", server.url)
        found = doctor()
    says(found["logs of broken"], "FAIL", "absent.log")
    says(found["restart of broken"], "FAIL", "Install it")
    says(found["Prometheus"], "FAIL", "PROMETHEUS_URL")


def test_tools_that_are_unpinned_changed_off_or_cannot_run(doctor, tool_folder):
    def definitions(word):
        commands = {"fresh": ["true"], "changed": ["echo", word], "lost": ["absent-program"]}
        return {
            f"{name}.tool.yaml": {"description": "Runs.", "command": argv} for name, argv in commands.items()
        }

    tools = tool_folder.load({"mine.py": "def plain(): ...", **definitions("one")})
    controls.pin(tools["changed"], actor="root")
    controls.switch(tools["list_services"], on=False, actor="root")
    tool_folder.load(
        definitions("two"), policy={"rules": [{"effect": "deny", "services": ["Inventory", "inventroy"]}]}
    )
    found = doctor()
    says(found["tool plain"], "warn", "`seconder tools pin plain`")
    says(found["tool fresh"], "warn", "unpinned")
    says(found["tool changed"], "FAIL", "blocked")
    says(found["transport of lost"], "FAIL", "Install it")
    says(found["tool list_services"], "warn", "switched off")
    says(found["policy rule 1"], "warn", "do not exist: inventroy.")


@pytest.mark.parametrize(
    ("reply", "level", "words"),
    [
        (call("get_service_status", name="checkout"), "ok", "called a tool"),
        ("I would rather talk.", "FAIL", "supports tools (AGENT_MODEL)"),
        (Fail(401), "FAIL", "OPENAI_API_KEY"),
    ],
)
def test_whether_the_model_can_call_a_tool(doctor, model, reply, level, words):
    model.will(reply)
    says(doctor()["model"], level, words)


@pytest.mark.parametrize(
    ("window", "level", "words"),
    [
        (4096, "FAIL", "read only 4,096"),
        (32_768, "FAIL", "OLLAMA_CONTEXT_LENGTH"),
        (65_536, "ok", "and read a"),
    ],
)
def test_whether_the_model_reads_all_of_a_long_conversation(doctor, model, window, level, words):
    model.window = window
    model.will(call("get_service_status", name="checkout"))
    says(doctor()["model"], level, words)
    assert len(model.requests[0]["tools"]) > 15


def test_a_model_that_refuses_a_long_conversation_is_quoted(doctor, model):
    model.will(call("list_services"), Fail(400, message="The maximum context length is 8192 tokens."))
    line = doctor()["model"]
    says(line, "FAIL", "The maximum context length is 8192 tokens.")
    says(line, "FAIL", "AGENT_CONTEXT_TOKENS")


def test_the_judge(doctor, settings):
    with Server() as server:
        settings.AGENT_JUDGE_MODEL, settings.AGENT_JUDGE_URL = "judge", server.url
        server.on("*", Reply(json={"choices": [{"message": {"content": '{"verdict": "allow"}'}}]}), HANG_UP)
        says(doctor()["judge"], "ok", "gives verdicts")
        says(doctor()["judge"], "FAIL", "every call is blocked")
        server.on("*", Reply(404, json={"error": {"message": "No such model"}}))
        says(doctor()["judge"], "FAIL", "No such model")


def test_an_audit_log_without_its_triggers(doctor):
    factories.drop_audit_triggers(connection)
    says(doctor()["audit log"], "FAIL", "seconder migrate")
    call_command("migrate", verbosity=0)
    says(doctor()["audit log"], "ok", "refuses")


@pytest.mark.parametrize(
    "error", [OperationalError("disk I/O error"), CommandError("Run `seconder migrate`.")]
)
def test_a_broken_database_is_one_finding_among_others(doctor, monkeypatch, error):
    def fail(command):
        raise error

    monkeypatch.setattr("core.commands.Command.prepare", fail)
    found = doctor()
    says(found["database"], "FAIL", str(error))
    assert list(found) == ["database", "broker", "channel default-1", "model"]


def test_a_queue_folder_that_cannot_be_written(doctor, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    says(doctor()["broker"], "FAIL", "Cannot write in")


@pytest.mark.system
def test_redis_up_and_down(doctor, settings, tmp_path):
    port = free_port()
    settings.REDIS_URL = f"redis://:hunter2222@127.0.0.1:{port}"
    options = ["--port", str(port), "--bind", "127.0.0.1", "--requirepass", "hunter2222", "--save", ""]
    with subprocess.Popen(
        [need("redis-server"), *options], cwd=tmp_path, stdout=subprocess.DEVNULL
    ) as server:
        try:
            eventually(lambda: doctor()["broker"].startswith("ok"), "Redis to answer")
            settings.REDIS_URL = settings.REDIS_URL.replace("hunter2222", "hunter3333")
            line = doctor()["broker"]
        finally:
            server.terminate()
    says(line, "FAIL", "Check REDIS_URL")
    assert "hunter" not in line


def test_an_audit_folder_that_the_scheduler_does_not_share(doctor, settings):
    settings.CHECKPOINT_INTERVAL_S = -heartbeats.GONE_AFTER.seconds
    says(doctor()["checkpoints"], "FAIL", "must share that folder")
    settings.CHECKPOINT_INTERVAL_S = 300
    checkpoint_file.own().unlink()
    says(doctor()["checkpoints"], "FAIL", "must share that folder")


def test_damage_that_the_scheduler_found(doctor):
    checkpoint_file.own().write_text("not a checkpoint\n")
    with pytest.raises(Refusal):
        checkpointing.make()
    says(doctor()["checkpoints"], "FAIL", "`seconder audit verify`")


def test_too_few_people(doctor):
    User.objects.update(is_active=False)
    says(doctor()["people"], "warn", "--role admin")
    factories.user("alone", "admin", "engineer", "approver")
    says(doctor()["people"], "warn", "cannot both propose and sign")


def test_a_failing_health_check_and_queries_that_find_nothing(doctor, target, monkeypatch):
    target.healthy.unlink()
    factories.service("measured", metrics={"errors": "absent"})
    says(doctor()["metrics of measured"], "FAIL", "PROMETHEUS_URL")
    with Server() as server:
        monkeypatch.setenv("PROMETHEUS_URL", server.url)
        results = [[], [{"metric": {}, "values": [[timezone.now().timestamp(), "1"]]}]]
        answers = ({"status": "success", "data": {"resultType": "matrix", "result": one}} for one in results)
        server.on("/api/v1/query_range", *(Reply(json=answer) for answer in answers))
        found = doctor()
        says(doctor()["metrics of measured"], "ok", "has series")
    says(found["health of inventory"], "warn", "It is down. The check exited with status 1")
    says(found["metrics of measured"], "warn", "for errors")


def test_a_sign_on_provider_that_is_away_or_is_none(doctor, settings):
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    says(doctor()["single sign-on"], "FAIL", "refused")
    with Server() as server:
        settings.OIDC_ISSUER = server.url
        server.on("/.well-known/openid-configuration", Reply(json={"issuer": server.url}))
        says(doctor()["single sign-on"], "FAIL", "token_endpoint")
