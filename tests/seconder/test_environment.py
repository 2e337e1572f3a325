import os
import ssl
import subprocess
import sys
import tomllib

import kombu
import pytest
import redis
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError

from core.jobs import heartbeats
from core.models import Heartbeat
from seconder import environment as env
from tests.support.programs import free_port
from tests.support.stack import Stack


@pytest.mark.parametrize(
    ("read", "value"),
    [
        (lambda: env.flag("X", True), "maybe"),
        (lambda: env.number("X", 1), "soon"),
        (lambda: env.number("X", 1), "0"),
        (lambda: env.number("X", 1), "inf"),
        (lambda: env.whole("X", 1), "1.5"),
        (lambda: env.address("X", "redis"), "localhost:6379"),
        (lambda: env.address("X", "redis"), "redis://:hunter2@host:port"),
        (lambda: env.redis_address("X"), "rediss://:hunter2@host?ssl_cert_reqs=yes"),
        (lambda: env.redis_address("X"), "redis://:hunter2@host?ssl_ca_certs=ca.pem"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, read, value):
    monkeypatch.setenv("X", value)
    with pytest.raises(ImproperlyConfigured, match=r"^X ") as error:
        read()
    assert "hunter2" not in str(error.value)


def test_a_blank_setting_is_the_default(monkeypatch):
    monkeypatch.setenv("X", " ")
    assert (env.flag("X", True), env.whole("X", 3), env.address("X", "http")) == (True, 3, "")


@pytest.mark.parametrize(
    ("query", "check"),
    [
        ("", ssl.CERT_REQUIRED),
        ("?ssl_cert_reqs=", ssl.CERT_REQUIRED),
        ("/2?ssl_cert_reqs=Required", ssl.CERT_REQUIRED),
        ("?ssl_cert_reqs=CERT_REQUIRED", ssl.CERT_REQUIRED),
        ("?ssl_cert_reqs=none", ssl.CERT_NONE),
    ],
)
def test_both_of_rediss_clients_check_its_certificate_unless_told_not_to(monkeypatch, query, check):
    monkeypatch.setenv("X", f"rediss://127.0.0.1{query}")
    url = env.redis_address("X")
    assert kombu.Connection(url).ssl["ssl_cert_reqs"] == check
    assert redis.ConnectionPool.from_url(url).make_connection().cert_reqs == check


def test_a_generated_secret_is_private_and_kept(tmp_path):
    secret = env.generated_secret(tmp_path / "key")
    assert env.generated_secret(tmp_path / "key") == secret != env.generated_secret(tmp_path / "other")
    assert (tmp_path / "key").stat().st_mode & 0o077 == 0


def test_a_data_folder_that_cannot_be_used_names_its_setting(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SECONDER_DATA_DIR", str(tmp_path / "file" / "below"))
    for use in (env.data_folder, lambda: env.generated_secret(tmp_path / "file" / "key")):
        with pytest.raises(ImproperlyConfigured, match="SECONDER_DATA_DIR"):
            use()


@pytest.mark.system
def test_a_dotenv_file_is_read_and_its_mistake_is_one_line(tmp_path):
    (tmp_path / ".env").write_bytes("\ufeffAGENT_MODEL=gpt\r\n".encode())
    finished = Stack(tmp_path).run("token", "x")
    assert finished.returncode == 1
    assert finished.stderr.splitlines() == [
        "Error: AGENT_MODEL must be builtin, openai:NAME, anthropic:NAME, gemini:NAME; not 'gpt'."
    ]


@pytest.mark.system
def test_an_unreachable_database_is_one_line(tmp_path):
    url = f"postgresql://seconder:hunter2@127.0.0.1:{free_port()}/seconder"
    finished = Stack(tmp_path, DATABASE_URL=url).run("token", "x")
    assert finished.returncode == 1
    [line] = finished.stderr.splitlines()
    assert "The database failed" in line
    assert "hunter2" not in line


@pytest.mark.system
def test_help_lists_our_commands_and_the_web_process_needs_neither_adk_nor_redis(tmp_path):
    assert "  adduser " in Stack(tmp_path).run("--help").stdout
    probe = "import sys, seconder.asgi, seconder.urls; sys.exit(any(map(sys.modules.get, ['google.adk', 'redis'])))"
    variables = {**os.environ, "DJANGO_SETTINGS_MODULE": "seconder.settings", "DATABASE_URL": ""}
    assert subprocess.run([sys.executable, "-c", probe], env=variables).returncode == 0


@pytest.mark.system
@pytest.mark.parametrize("words", ["--version", "version", "doctor --version"])
def test_the_version_is_seconder_s_own(tmp_path, pytestconfig, words):
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    assert Stack(tmp_path).run(*words.split()).stdout == f"{project['version']}\n"


def test_readiness_needs_every_role_and_changes_nothing(db, client):
    assert client.get("/healthz").status_code == 200
    heartbeats.beat("agent")
    answer = client.get("/readyz")
    assert answer.status_code == 503
    assert [name for name, ok in answer.json()["checks"].items() if ok] == ["database", "schema", "agent"]
    assert Heartbeat.objects.count() == 1


def test_readiness_reports_a_lost_database(db, client, monkeypatch):
    def lost():
        raise OperationalError

    monkeypatch.setattr("seconder.health.schema_is_current", lost)
    assert client.get("/readyz").json() == {"status": "unavailable", "checks": {"database": False}}


def test_postgresql_without_its_driver_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://never-called/seconder")
    monkeypatch.setattr(env, "find_spec", lambda name: None)
    with pytest.raises(ImproperlyConfigured, match="`postgres` extra"):
        env.database(tmp_path)


@pytest.mark.system
def test_output_that_nobody_reads_any_more_ends_a_command_quietly(tmp_path):
    stack, (reading, writing) = Stack(tmp_path), os.pipe()
    os.close(reading)
    ended = subprocess.run(stack.program, env=stack.env, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (141, b"")
