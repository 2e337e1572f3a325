"""Against a real PostgreSQL, with the rights that the manual gives."""

import psycopg
import pytest

from agent.models import ToolState
from approvals.models import Proposal
from core.errors import Refusal
from diagnosis.detectors import datastores as detector
from incidents.models import Service
from integrations.datastores import Postgres, sessions
from integrations.errors import IntegrationError
from integrations.executors import sessions as executor
from tests.support import factories
from tests.support.datastores import Orders
from tests.support.programs import eventually, free_port
from tests.support.reads import reader
from tests.support.target import propose, sign

pytestmark = pytest.mark.system

ACTION = "terminate_database_session"
STORE = Postgres(url="${STORE_URL}")


@pytest.fixture(scope="module")
def orders():
    with Orders() as server:
        yield server


@pytest.fixture
def clients(orders, db, monkeypatch):
    monkeypatch.setenv("STORE_URL", orders.url_of())
    factories.service("store", postgres=STORE.model_dump())
    with orders.clients() as clients:
        yield clients


def ending(person, connection):
    return propose(person, ACTION, name="store", pid=connection.info.backend_pid)


def test_the_prescribed_blocker_is_ended_once_signed_and_its_waiters_go_on(
    clients, engineer, carry_out, monkeypatch
):
    monkeypatch.setattr(detector, "HELD_S", 0)
    holder, bystander = clients.hold(), clients.hold("SELECT 1")
    pid, waiters = holder.info.backend_pid, [clients.wait(), clients.wait()]
    remedy = reader(engineer)("rank_causes", service="store")["causes"][0]["remedy"]
    assert remedy == {"action": ACTION, "arguments": {"name": "store", "pid": pid}}
    proposal = propose(engineer, ACTION, **remedy["arguments"])
    page = factories.browser(engineer).get(f"/approvals/{proposal.pk}/").text
    for shown in (f"End session {pid} of reports on store", "SET email = ?", "Blocks: 2 sessions", "Age: "):
        assert shown in page
    assert ("example.com" in page, "choose" in proposal.how, waiters[0].done()) == (False, False, False)
    assert carry_out(proposal).status == "succeeded"
    assert [each.result(30).rowcount for each in waiters] == [1, 1]
    assert bystander.execute("SELECT 1").fetchone() == (1,)
    with pytest.raises(psycopg.OperationalError):
        holder.commit()
    assert Service.objects.get(name="store").changes.get().kind == ACTION


def test_nothing_is_prescribed_where_two_sessions_would_have_to_go(clients, engineer, monkeypatch):
    monkeypatch.setattr(detector, "HELD_S", 0)
    clients.hold("SELECT * FROM orders"), clients.hold("SELECT * FROM orders")
    clients.wait("DO $$ BEGIN LOCK orders; END $$")
    cause = reader(engineer)("rank_causes", service="store")["causes"][0]
    assert (cause["kind"], cause["remedy"], "no one session" in cause["no_remedy"]) == ("lock", None, True)


@pytest.mark.parametrize("meanwhile", ["has ended", "moved on", "no longer end", "services file"])
def test_it_goes_stale_when_what_was_shown_no_longer_holds(
    clients, orders, engineer, approver, workers, meanwhile
):
    holder = clients.hold()
    proposal = ending(engineer, holder)
    sign(approver, proposal)
    if meanwhile == "has ended":
        holder.close()
        eventually(lambda: not sessions.find(STORE, proposal.arguments["pid"]))
    elif meanwhile == "moved on":
        holder.commit(), holder.execute("SELECT 1")
    elif meanwhile == "no longer end":
        orders.sql("REVOKE pg_signal_backend FROM seconder_watch")
    else:
        Service.objects.update(config={})
    workers.drain()
    orders.sql("GRANT pg_signal_backend TO seconder_watch")
    done = Proposal.objects.get()
    assert (done.status, meanwhile in done.outcome) == ("stale", True)
    assert holder.closed if meanwhile == "has ended" else holder.execute("SELECT 1").fetchone()


def test_the_statement_itself_spares_another_session_or_transaction_under_that_id(clients):
    earlier, holder = (sessions.find(STORE, clients.hold("SELECT 1").info.backend_pid) for _ in range(2))
    pid = holder.session.pid
    assert executor.end(STORE, pid, earlier.started, holder.transaction).status == "failed"
    assert executor.end(STORE, pid, holder.started, earlier.transaction).status == "failed"
    assert executor.end(STORE, pid, holder.started, None).status == "failed"
    assert executor.end(STORE, pid, holder.started, holder.transaction).status == "done"


def test_a_server_that_is_not_reached_is_a_failure_that_changed_nothing(
    clients, engineer, carry_out, monkeypatch
):
    proposal = ending(engineer, clients.connect())
    monkeypatch.setenv("STORE_URL", f"postgresql://127.0.0.1:{free_port()}")
    done = carry_out(proposal)
    assert (done.status, done.service.changes.count()) == ("failed", 0)


def test_an_answer_that_is_lost_is_unknown(clients, engineer, carry_out, monkeypatch):
    proposal, talk = ending(engineer, clients.connect()), executor.postgres.talk

    def losing(store, work):
        talk(store, work)
        raise IntegrationError("It did not answer.")

    monkeypatch.setattr(executor.postgres, "talk", losing)
    assert carry_out(proposal).status == "unknown"


def test_what_cannot_be_ended_is_refused_at_once(clients, orders, engineer):
    ((own,),) = orders.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    superuser = clients.connect("seconder").info.backend_pid
    for pid, said in [
        (own, "no client"),
        (2**31 - 1, "no client"),
        (superuser, "superuser"),
        (True, "a number"),
    ]:
        with pytest.raises(Refusal, match=said):
            propose(engineer, ACTION, name="store", pid=pid)
    ToolState.objects.update_or_create(pk="inspect_datastore", defaults={"disabled": True})
    with pytest.raises(Refusal, match="inspect_datastore"):
        ending(engineer, clients.connect())


def test_the_form_lists_sessions_with_the_blocker_first(clients, engineer):
    idle, pid = clients.connect().info.backend_pid, clients.hold().info.backend_pid
    clients.wait()
    browser = factories.browser(engineer)
    assert "Propose ending a session" in browser.get("/services/store/").text
    form = browser.get(f"/approvals/new/{ACTION}/?name=store").text
    assert 0 < form.index(f"{pid}: reports, idle in transaction, blocks 1") < form.index(f"{idle}: reports")


@pytest.mark.parametrize("effect", ["deny", "needs_approval"])
def test_it_is_no_way_round_the_policy_on_inspecting(clients, engineer, settings, tmp_path, effect):
    policy = tmp_path / "policy.yaml"
    policy.write_text(f"rules: [{{effect: {effect}, tools: [inspect_datastore]}}]")
    settings.AGENT_POLICY_FILE = str(policy)
    with pytest.raises(Refusal, match=r"denies this|wants a signature"):
        ending(engineer, clients.connect())
    assert "reports, idle" not in factories.browser(engineer).get(f"/approvals/new/{ACTION}/?name=store").text
