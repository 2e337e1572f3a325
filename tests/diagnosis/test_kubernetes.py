"""Faults on a real control plane. It has no kubelet, so what one would report is patched in."""

import time
import uuid
from datetime import timedelta

import pytest
from django.utils import timezone

from agent.models import ToolState
from diagnosis.gathering.gatherer import Gatherer
from incidents.changes.models import Change
from incidents.models import Service
from integrations.kubernetes import client, problems, revisions
from integrations.kubernetes.survey import Surveyor
from tests.support.kubernetes import NAME, SCHEDULER
from tests.support.programs import eventually

pytestmark = pytest.mark.system

SCHEDULED = {"schedulerName": SCHEDULER}
UNREADY = [{"type": "Ready", "status": "False"}]
PULLING = {"reason": "ImagePullBackOff", "message": 'Back-off pulling image "shop:v2"'}
NO_SECRET = {"reason": "CreateContainerConfigError", "message": 'secret "keys" not found'}
LOOPING = {"waiting": {"reason": "CrashLoopBackOff"}}


def stamp(minutes=0):
    return f"{timezone.now() + timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%SZ}"


def died(reason, code, minutes=0):
    return {"terminated": {"reason": reason, "exitCode": code, "finishedAt": stamp(minutes)}}


def status(state, last=None, phase="Running", key="containerStatuses", ready=False):
    container = {
        "name": "app",
        "ready": ready,
        "state": state,
        "lastState": last or {},
        "restartCount": 4 * bool(last),
    }
    return {"phase": phase, key: [container]} | ({} if ready else {"conditions": UNREADY})


def warn(app, pod, reason, message):
    about = {"kind": "Pod", "name": pod, "namespace": app.workload.namespace}
    event = {"involvedObject": about, "type": "Warning", "reason": reason, "message": message}
    app.cluster.post(f"{app.core}/events", {"metadata": {"name": uuid.uuid4().hex}, **event})


def standing(app):
    return Surveyor().survey([app.workload])[0]


def roll(app, image="shop:v2", restarted=None):
    """Returns the pods that it made."""
    before, revision = set(app.pods()), standing(app).rollouts[0].revision
    metadata = {"annotations": {revisions.RESTARTED_AT: restarted}}
    app.change(template={"metadata": metadata, "spec": {"containers": [{"name": "app", "image": image}]}})
    eventually(lambda: standing(app).rollouts[0].revision > revision, "the revision")
    return lambda: set(app.pods()) - before


@pytest.fixture
def rank(catalog):
    """The shop calls the workload's service, and its errors name nobody."""

    def rank(app, minutes=50, **incident):
        """By default the incident is too long after the first rollout for that to be blamed."""
        opened = timezone.now() + timedelta(minutes=minutes)
        lines = [
            f"{stamp(minutes - ago / 60)} {'ERROR POST /orders failed' if ago < 30 else 'INFO handled'}\n"
            for ago in range(3000, -1, -3)
        ]
        catalog.write("shop", "".join(lines))
        if not Service.objects.filter(name=NAME):
            how = {"kubernetes": app.workload.model_dump()}
            catalog.add(NAME, calm=None, restart=how, rollback=how, scale=how | {"min": 1, "max": 5})
            catalog.add("shop", calm=None, calls=[NAME])
        found = catalog.rank("shop", opened_at=opened, **incident)
        own = [
            each for cause in found["causes"] for each in cause["evidence"] if each["kind"] == "kubernetes"
        ]
        return found | found["causes"][0] | {"said": " ".join(each["text"] for each in own)}

    return rank


@pytest.mark.parametrize(
    ("reported", "warning", "kind", "said"),
    [
        (lambda: status(LOOPING, died("Error", 1)), None, "down", "exit code 1"),
        (
            lambda: status(LOOPING, died("Error", 2), "Pending", "initContainerStatuses"),
            None,
            "down",
            "crash loop",
        ),
        (lambda: status(LOOPING, died("OOMKilled", 137)), None, "memory", "OOMKilled"),
        (lambda: status({"waiting": PULLING}, phase="Pending"), None, "config", "shop:v2"),
        (lambda: status({"waiting": NO_SECRET}, phase="Pending"), None, "config", 'secret "keys"'),
        (
            lambda: status({"waiting": {"reason": "ContainerCreating"}}, phase="Pending"),
            ("FailedMount", 'MountVolume.SetUp failed for volume "tls" : secret "tls" not found'),
            "config",
            'secret "tls"',
        ),
        (
            lambda: status({"running": {}}),
            ("Unhealthy", "Readiness probe failed: HTTP 503"),
            "down",
            "HTTP 503",
        ),
        (
            lambda: status({"running": {}}, died("Error", 137)),
            ("Unhealthy", "Liveness probe failed: timeout"),
            "down",
            "Liveness probe failed",
        ),
    ],
)
def test_what_a_kubelet_reports_is_the_cause(cluster, rank, monkeypatch, reported, warning, kind, said):
    monkeypatch.setattr(problems, "STARTING", timedelta())
    app = cluster.deploy(settle=False)
    (pod,) = eventually(app.pods)
    app.report(pod, reported())
    if warning:
        warn(app, pod, *warning)
    found = rank(app)
    assert (found["service"], found["kind"], found["thin"], found["remedy"]) == (NAME, kind, False, None)
    assert said in found["said"]


def test_a_pod_that_is_starting_or_died_long_ago_is_no_fault(cluster, rank):
    app = cluster.deploy(replicas=2)
    starting, old = app.pods()
    app.report(starting, status({"running": {}}))
    warn(app, starting, "Unhealthy", "Readiness probe failed: connection refused")
    app.report(old, status({"running": {}}, died("OOMKilled", 137, -600), ready=True))
    assert not rank(app)["said"]
    app.report(old, status({"running": {}}, died("OOMKilled", 137), ready=True))
    assert "OOMKilled" in rank(app, 0)["said"]


def test_the_scheduler_says_why_a_pod_fits_nowhere(cluster, rank):
    greedy = [{"name": "app", "image": "shop:v1", "resources": {"requests": {"cpu": "64"}}}]
    app = cluster.deploy(pod=SCHEDULED | {"containers": greedy}, settle=False)
    eventually(lambda: standing(app).problems)
    found = rank(app, 0)
    assert (found["service"], found["kind"], found["remedy"]) == (NAME, "scheduling", None)
    assert "1 Insufficient cpu" in found["said"]


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_quota_refuses_its_pods(cluster, rank, kind):
    quotas = f"/api/v1/namespaces/{(namespace := cluster.namespace())}/resourcequotas"
    cluster.post(quotas, {"metadata": {"name": "tight"}, "spec": {"hard": {"pods": "0"}}})
    eventually(lambda: cluster.api.get(f"{quotas}/tight").json()["status"].get("used"))
    app = cluster.deploy(kind, namespace=namespace, settle=False)
    eventually(lambda: standing(app).problems)
    found = rank(app)
    assert (found["service"], found["kind"], "exceeded quota: tight" in found["said"]) == (
        NAME,
        "scheduling",
        True,
    )


def test_no_replicas_calls_for_scaling_even_after_a_rollout(cluster, rank):
    found = rank(cluster.deploy(replicas=0), 0)
    assert found["remedy"] == {"action": "scale_service", "arguments": {"name": NAME, "replicas": 1}}


@pytest.mark.parametrize(
    "wrong", [{"selector": {"app": "typo"}}, {"ports": [{"port": 80, "targetPort": "typo"}]}]
)
def test_a_service_that_misses_its_ready_pods(cluster, rank, wrong):
    app = cluster.deploy(pod=SCHEDULED)
    app.report(*app.pods(), {"podIP": "10.1.0.1", "podIPs": [{"ip": "10.1.0.1"}]})
    right = {"selector": {"app": NAME}, "ports": [{"port": 80}]}
    cluster.post(f"{app.core}/services", {"metadata": {"name": NAME}, "spec": right | wrong})
    eventually(lambda: standing(app).problems)
    found = rank(app)
    assert (found["service"], found["kind"], "typo" in found["said"]) == (NAME, "config", True)
    cluster.patch(f"{app.core}/services/{NAME}", {"spec": right})
    eventually(lambda: not standing(app).problems)


@pytest.mark.parametrize("posted", [False, True])
def test_a_bad_image_is_one_bad_deploy_whether_ci_posted_it_or_not(cluster, rank, engineer, posted):
    app = cluster.deploy(pod={"containers": [{"name": "app", "image": "shop:v1"}]})
    app.report(*eventually(roll(app)), status({"waiting": PULLING}, phase="Pending"))
    if posted:  # late, as by a pipeline that waited for the rollout
        rank(app, 0)
        later = timezone.now() + timedelta(minutes=12)
        Change.objects.create(service=Service.objects.get(name=NAME), kind="deploy", version="v2", time=later)
    found = rank(app, 0.5)
    assert (found["service"], found["kind"]) == (NAME, "bad_deploy")
    assert found["remedy"] == {"action": "rollback_service", "arguments": {"name": NAME, "version": "v1"}}
    incident = Service.objects.get(name="shop").incidents.first()
    changes = Gatherer(engineer, lambda *call: None, 20).gather(incident, "shop").services[NAME].changes
    assert [(each.version, bool(each.summary)) for each in changes] == [("v2", not posted), ("v1", True)]


def test_a_restart_and_a_rollback_are_told_from_a_deploy(cluster, rank):
    app = cluster.deploy(pod={"containers": [{"name": "app", "image": "shop:v1"}]})
    kinds = []
    for image, restarted in [("v2", None), ("v2", stamp()), ("v1", None), ("v2", None), ("v1", stamp())]:
        roll(app, f"shop:{image}", restarted)
        kinds.append(standing(app).rollouts[0].kind)
    assert kinds == ["deploy", "restart", "rollback", "deploy", "rollback"]
    # Emptying the last deploy's ReplicaSet edits it after the rollback, and times are to the second.
    time.sleep(1.1)
    sets = f"/apis/apps/v1/namespaces/{app.workload.namespace}/replicasets"
    (undone,) = (each for each in cluster.api.get(sets).json()["items"] if revisions.number(each) == 5)
    cluster.patch(f"{sets}/{undone['metadata']['name']}", {"metadata": {"annotations": {"edited": "late"}}})
    for pod in app.pods():
        app.report(pod, status(LOOPING, died("Error", 1)))
    found = rank(app, 0.5)
    assert (found["service"], found["kind"]) == (NAME, "down")


def test_pods_are_not_read_for_the_past_nor_against_the_operators_will(cluster, rank):
    app = cluster.deploy(replicas=0)
    assert not rank(app, 0, status="resolved", resolved_at=timezone.now() + timedelta(minutes=1))["said"]
    ToolState.objects.update_or_create(pk="get_pods", defaults={"disabled": True})
    found = rank(app)
    assert (found["said"], "workload of inventory could not be read" in str(found["not_checked"])) == (
        "",
        True,
    )


@pytest.mark.parametrize("resource", ["replicasets", "services", "endpointslices", "events"])
def test_a_list_that_the_role_lacks_is_named_and_the_pods_still_count(cluster, rank, resource):
    app = cluster.deploy(namespace=cluster.namespace(without=(resource, "list")), replicas=2)
    spec = {"selector": {"app": NAME}, "ports": [{"port": 80}]}
    app.report(min(app.pods()), status(LOOPING, died("Error", 1)))
    cluster.post(f"{app.core}/services", {"metadata": {"name": NAME}, "spec": spec})
    found = rank(app)
    assert "crash loop, with 1 of 2 ready" in found["said"]
    assert f"The {resource} of {app.workload.namespace} could not be listed" in str(found["not_checked"])


def test_a_namespace_takes_a_few_lists_for_all_its_workloads_and_one_that_fails_spares_the_rest(
    cluster, monkeypatch
):
    namespace, asked, get = cluster.namespace(), [], client.Client._get
    workloads = [cluster.deploy(name=f"app{n}", namespace=namespace).workload for n in range(3)]
    monkeypatch.setattr(
        client.Client, "_get", lambda *call: asked.append(call[1].split("/")[-1]) or get(*call)
    )
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    gone, *found = Surveyor().survey([workloads[0].model_copy(update={"name": NAME}), *workloads])
    assert (gone.status, [(each.ready, each.wanted) for each in found]) == (404, [(1, 1)] * 3)
    assert asked == ["pods", "pods", "replicasets", "replicasets", NAME, "services"]
