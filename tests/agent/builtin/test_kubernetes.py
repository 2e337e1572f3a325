"""`get_pods` and `get_pod_logs` against a real API server, whose kubelet is scripted."""

import pytest

from tests.support import factories
from tests.support.http import Reply
from tests.support.programs import eventually
from tests.support.reads import reader

pytestmark = pytest.mark.system

ON_A_NODE = {"nodeName": "node"}
KILLED = {
    "name": "app",
    "restartCount": 4,
    "state": {"waiting": {"reason": "CrashLoopBackOff"}},
    "lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137}},
}


@pytest.fixture(scope="module")
def app(cluster):
    app = cluster.deploy(replicas=2, pod=ON_A_NODE)
    app.crashing = max(app.pods())
    app.report(
        app.crashing, {"conditions": [{"type": "Ready", "status": "False"}], "containerStatuses": [KILLED]}
    )
    return app


@pytest.fixture
def read(engineer):
    return reader(engineer)


def test_pods_and_events_of_the_workload_that_restarts_a_service(app, read):
    factories.service(restart={"kubernetes": app.workload.model_dump()})
    found = eventually(lambda: (found := read("get_pods", service="inventory"))["events"] and found, "events")
    assert (found["ready"], found["total"], found["pods"][0]["name"]) == (1, 2, app.crashing)
    for shown in ("1 of 2", "4 restarts", "CrashLoopBackOff", "OOMKilled", found["events"][0]["reason"]):
        assert shown in found["card"]


def test_pods_are_still_shown_when_events_may_not_be_read(cluster, read):
    app = cluster.deploy(namespace=cluster.namespace(without=("events", "list")))
    factories.service(kubernetes=app.workload.model_dump())
    found = read("get_pods", service="inventory")
    assert (found["ready"], "events" in found) == (1, False)
    assert "Events could not be read" in found["card"]


def test_the_log_from_before_a_crash_is_masked_and_shown_as_text(cluster, app, read):
    factories.service(kubernetes=app.workload.model_dump())
    cluster.kubelet.on("*", Reply(body=b"old\npassword=hunter2hunter2\n<b>out of memory\n"))
    found = read("get_pod_logs", service="inventory", pod="", previous=True, limit=2)
    assert found["lines"] == ["<b>out of memory", "password=[secret]"]
    assert cluster.kubelet.requests[-1].query["previous"] == "true"
    for shown in ("&lt;b&gt;out of memory", app.crashing, "before its last restart", "there are more"):
        assert shown in found["card"]
    assert app.crashing in read("get_pod_logs", service="inventory", pod="other")["detail"]


@pytest.mark.parametrize("tool", ["get_pods", "get_pod_logs"])
def test_a_service_that_is_elsewhere_or_hidden_is_refused(app, read, tool):
    factories.service()
    factories.service("vault", owner="security", restricted=True, kubernetes=app.workload.model_dump())
    assert [read(tool, service=name)["code"] for name in ("inventory", "vault")] == [
        "not_configured",
        "not_found",
    ]


def test_the_investigator_says_how_many_pods_are_ready(app, chat):
    factories.service(kubernetes=app.workload.model_dump())
    [answer] = chat.say("how many pods does inventory have?").answers
    assert answer.startswith("1 of the 2 pods of **inventory** are ready.")
    assert "restarts: 4" in answer
