import base64

import pytest

from integrations.errors import IntegrationError
from integrations.kubernetes import client, reads
from tests.support.http import Reply
from tests.support.kubernetes import write_kubeconfig
from tests.support.programs import eventually

pytestmark = pytest.mark.system

ON_A_NODE = {"nodeName": "node"}
TWO_CONTAINERS = {
    **ON_A_NODE,
    "initContainers": [{"name": "migrate", "image": "none"}],
    "containers": [{"name": "proxy", "image": "none"}, {"name": "app", "image": "shop:2"}],
}
CRASHING = {
    "conditions": [{"type": "Ready", "status": "False"}],
    "initContainerStatuses": [{"name": "migrate", "ready": True, "state": {"terminated": {"exitCode": 0}}}],
    "containerStatuses": [
        {"name": "proxy", "ready": True, "state": {"running": {}}},
        {
            "name": "app",
            "restartCount": 4,
            "state": {"waiting": {"reason": "CrashLoopBackOff"}},
            "lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137}},
        },
    ],
}


@pytest.fixture(scope="module")
def app(cluster):
    """Three pods, the last of them crashing, beside another workload's pod with the same labels."""
    app = cluster.deploy(replicas=3, pod=TWO_CONTAINERS)
    app.own = sorted(app.pods())
    app.report(app.own[-1], CRASHING)
    cluster.deploy(name="inventory-db", namespace=app.workload.namespace, pod=ON_A_NODE)
    (app.stranger,) = set(app.pods()) - set(app.own)
    return app


def serve_log(cluster, lines):
    cluster.kubelet.on("*", lambda request: Reply(body=b"".join(lines[-int(request.query["tailLines"]) :])))


def test_the_crashing_pod_comes_first_with_its_reason(app):
    found = reads.pods(app.workload)
    assert [pod.name for pod in found.pods] == [app.own[2], *app.own[:2]]
    assert (found.total, found.ready, found.truncated, found.pods[0].restarts) == (3, 2, False, 4)
    assert found.pods[0].containers[2] == reads.Container(
        "app", "shop:2", False, False, 4, "waiting: CrashLoopBackOff", "terminated: OOMKilled, exit code 137"
    )


def test_pods_are_paged_and_bounded(app, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 1)
    assert reads.pods(app.workload).total == 3
    with monkeypatch.context() as patch:
        patch.setattr(client, "MAX_ITEMS", 2)
        assert reads.pods(app.workload).truncated
    monkeypatch.setattr(reads, "MAX_PODS", 1)
    found = reads.pods(app.workload)
    assert (len(found.pods), found.total, found.truncated) == (1, 3, True)


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
def test_other_kinds_and_selectors_find_their_pods(cluster, kind):
    terms = [
        {"key": "app", "operator": "In", "values": ["inventory", "stock"]},
        {"key": "app", "operator": "NotIn", "values": ["cart"]},
        {"key": "app", "operator": "Exists"},
        {"key": "canary", "operator": "DoesNotExist"},
    ]
    app = cluster.deploy(kind, selector={"matchExpressions": terms})
    assert [pod.name for pod in reads.pods(app.workload).pods] == list(app.pods()) != []


def test_a_pod_that_fits_no_node_says_why_and_has_no_logs(cluster):
    app = cluster.deploy(settle=False)
    (name,) = eventually(app.pods)
    app.report(name, {"conditions": [{"type": "PodScheduled", "status": "False", "message": "No memory."}]})
    assert reads.pods(app.workload).pods[0].problem == "No memory."
    with pytest.raises(IntegrationError, match="not on a node"):
        reads.pod_logs(app.workload)


def test_no_pods_is_an_error_for_logs(cluster):
    with pytest.raises(IntegrationError, match="has no pods"):
        reads.pod_logs(cluster.deploy(replicas=0).workload)


def test_events_are_the_workloads_own_and_warnings_survive_the_limit(cluster, app, monkeypatch):
    for pod in (app.own[2], app.stranger):
        subject = {"kind": "Pod", "name": pod, "namespace": app.workload.namespace}
        event = {"type": "Warning", "reason": "BackOff", "count": 7, "lastTimestamp": "2020-01-01T00:00:00Z"}
        cluster.post(f"{app.core}/events", {"metadata": {"name": pod}, "involvedObject": subject, **event})
    eventually(lambda: len(reads.events(app.workload).events) == 5, "the controllers' events")
    found = reads.events(app.workload)
    assert {event.about.split("/")[0] for event in found.events} == {"Deployment", "ReplicaSet", "Pod"}
    assert (found.events[-1].about, found.events[-1].count, found.truncated) == (
        f"Pod/{app.own[2]}",
        7,
        False,
    )
    monkeypatch.setattr(reads, "MAX_EVENTS", 1)
    assert reads.events(app.workload) == reads.Events((found.events[-1],), truncated=True)


def test_logs_default_to_the_crashing_container_newest_first(cluster, app):
    serve_log(cluster, [b"one\n", b"two\r\n", b"bad \xff\n"])
    logs = reads.pod_logs(app.workload, previous=True, limit=3)
    assert logs == reads.PodLogs(app.own[2], "app", True, ("bad \ufffd", "two", "one"), truncated=False)
    asked = cluster.kubelet.requests[-1]
    assert (asked.path.split("/")[-2:], asked.query["previous"]) == ([app.own[2], "app"], "true")


def test_logs_of_a_named_pod_and_container_say_when_there_are_more(cluster, app):
    serve_log(cluster, [b"one\n", b"two\n", b"three\n"])
    logs = reads.pod_logs(app.workload, app.own[0], "proxy", limit=2)
    assert logs == reads.PodLogs(app.own[0], "proxy", False, ("three", "two"), truncated=True)


def test_an_empty_log_has_no_lines(cluster, app):
    serve_log(cluster, [])
    assert reads.pod_logs(app.workload).lines == ()


def test_huge_lines_never_push_out_the_newest(cluster, app):
    serve_log(cluster, [b"x" * 2**20 + b"\n"] * 10 + [b"newest\n"])
    logs = reads.pod_logs(app.workload, limit=10)
    assert logs.lines == ("newest", "x" * 1999 + "…")
    assert logs.truncated


def test_a_pod_of_another_workload_is_refused_like_a_missing_one(app):
    for name in (app.stranger, "../secrets"):
        with pytest.raises(IntegrationError, match=f"no such pod. Choose from: {app.own[2]}"):
            reads.pod_logs(app.workload, name)


@pytest.mark.parametrize(
    ("arguments", "message"), [({"container": "db"}, "migrate, proxy, app"), ({"limit": 0}, "1 to 500")]
)
def test_bad_arguments_say_what_is_valid(app, arguments, message):
    with pytest.raises(IntegrationError, match=message):
        reads.pod_logs(app.workload, **arguments)


@pytest.mark.parametrize(
    ("resource", "verb", "read"),
    [("pods", "list", reads.pods), ("events", "list", reads.events), ("pods/log", "get", reads.pod_logs)],
)
def test_each_documented_verb_is_needed(cluster, resource, verb, read):
    app = cluster.deploy(namespace=cluster.namespace(without=(resource, verb)), pod=ON_A_NODE)
    with pytest.raises(IntegrationError, match=f'cannot {verb} resource "{resource}"'):
        read(app.workload)


def test_a_client_certificate_signs_in(cluster, app, tmp_path):
    cert, key = (
        base64.b64encode((cluster.folder / name).read_bytes()).decode() for name in ("cert.pem", "key.pem")
    )
    user = {"client-certificate-data": cert, "client-key-data": key}
    kubeconfig = write_kubeconfig(tmp_path / "config", cluster.address, user)
    assert reads.pods(app.workload.model_copy(update={"kubeconfig": kubeconfig})).total == 3


def test_a_bad_token_gets_its_cure(cluster, app, tmp_path):
    kubeconfig = write_kubeconfig(tmp_path / "config", cluster.address, {"token": "expired"})
    with pytest.raises(IntegrationError, match=r"401.*Renew"):
        reads.pods(app.workload.model_copy(update={"kubeconfig": kubeconfig}))
