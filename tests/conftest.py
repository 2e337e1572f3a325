import gc
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

import pytest
from django.contrib.contenttypes.management import create_contenttypes
from django.contrib.contenttypes.models import ContentType
from django.db import connection
from django.db.models.signals import post_migrate

from agent.tools import registry
from agent.tools.functions import from_function, tool
from audit import attempts
from tests.approvals.faults import Clock
from tests.support import commits, factories, programs
from tests.support.chat import Chat
from tests.support.http import Server
from tests.support.kubernetes import control_plane
from tests.support.models import ScriptedModel
from tests.support.postgres import Postgres
from tests.support.target import Target, propose_restart
from tests.support.tools import ToolFolder
from tests.support.workers import InlineWorkers

pytest_plugins = ["tests.support.visits"]

gc.set_threshold(100_000, 20, 100)  # by default, collecting takes a tenth of the run

# Django would fill these two tables again after each test. Permissions are unused, and content types made on demand.
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
post_migrate.disconnect(create_contenttypes)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    programs.in_system_tier = bool(item.get_closest_marker("system"))


@pytest.fixture(autouse=True)
def _no_cover_in_subprocesses(request, monkeypatch):
    """`no_cover` is for a test that repeats, many times over, paths that others take. Measuring doubles its time."""
    if request.node.get_closest_marker("no_cover"):
        monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)


@pytest.fixture
def workers(monkeypatch):
    """Stands in for the broker; `workers.drain()` performs what was queued. tests/system uses real ones."""
    inline = InlineWorkers()
    monkeypatch.setattr("core.jobs.work.publish", inline.publish)
    # The thread that renews leases would race with a test that makes one lapse.
    monkeypatch.setattr("core.jobs.leases._renewer", lambda pid: None)
    return inline


@pytest.fixture
def db(db, workers, monkeypatch):
    """Rolled back after the test. A test with threads or other processes asks for `transactional_db` too."""
    is_rolled_back = connection.in_atomic_block
    if is_rolled_back:
        commits.run_hooks_without_committing(monkeypatch)
    yield
    if not is_rolled_back:
        # The triggers forbid emptying the tables. They are installed again straight after.
        factories.drop_audit_triggers(connection)
    ContentType.objects.clear_cache()
    attempts.buffer.clear()


@pytest.fixture
def transactional_db(transactional_db, db):
    """Real commits, so that other connections see the rows and meet the locks. The tables are emptied afterwards."""


@pytest.fixture
def engineer(db):
    return factories.user("erin", "engineer")


@pytest.fixture
def approver(db):
    return factories.user("ada", "approver")


@pytest.fixture
def admin(db):
    return factories.user("root", "admin")


@pytest.fixture
def target(db, tmp_path):
    """The service `inventory`, down, and cured by a restart."""
    return Target(tmp_path).create()


@pytest.fixture
def proposal(engineer, target):
    return propose_restart(engineer)


@pytest.fixture
def second(db):
    """Another approver."""
    return factories.user("bo", "approver")


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def model(settings):
    """A scripted language model, over HTTP, set as the agent's."""
    scripted = ScriptedModel()
    settings.AGENT_MODEL, settings.AGENT_MODEL_URL = "openai:scripted", scripted.url
    yield scripted
    scripted.close()


@pytest.fixture
def server():
    """A real HTTP server, which answers as the test tells it to."""
    with Server() as started:
        yield started


@pytest.fixture(scope="session")
def postgres():
    """A real PostgreSQL. `postgres.database()` makes an empty database; a test that stops it starts its own."""
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A real Kubernetes control plane."""
    with control_plane(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture
def chat(engineer, workers):
    return Chat(engineer, workers)


@pytest.fixture
def add_tool(monkeypatch):
    """Registers a function as a read for this test: `add_tool(function, **manifest)`."""

    def add(function, **manifest):
        made = from_function(tool(**{"side_effect": "read", **manifest})(function))
        monkeypatch.setitem(registry.tools, made.name, replace(made, source="test.py"))

    return add


@pytest.fixture
def remove():
    """`remove(registry, name)` for this test. Unlike `monkeypatch.delitem`, it puts the order back too."""
    with ExitStack() as undo:

        def remove(mapping, key):
            undo.enter_context(patch.dict(mapping))
            del mapping[key]

        yield remove


@pytest.fixture
def tool_folder(tmp_path, settings):
    """A team's AGENT_TOOLS_DIR and policy file: `tool_folder.load({"mine.py": "..."}, policy={...})`."""
    folder = ToolFolder(tmp_path, settings)
    yield folder
    folder.unload()
