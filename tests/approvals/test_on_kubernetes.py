"""Signed rollbacks and scalings on a real control plane, with the manual's Role."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from approvals import forecast
from core.errors import Conflict
from integrations.actions import Rollback, Scale
from integrations.executors import kubernetes, service_actions
from tests.support import factories
from tests.support.programs import eventually
from tests.support.target import propose, step

pytestmark = pytest.mark.system


@pytest.fixture
def serve(db, cluster, monkeypatch):
    """Makes a workload the service `shop`, and starts each pod whose image is not `stuck`."""
    monkeypatch.setattr(kubernetes, "POLL_S", 0.05)
    ended = Event()

    def kubelet(app):
        while not ended.wait(0.1):
            for name, pod in app.pods().items():
                if (
                    pod["status"]["phase"] == "Pending"
                    and "stuck" not in pod["spec"]["containers"][0]["image"]
                ):
                    app.report(
                        name, {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
                    )

    def serve(kind="Deployment", **spec):
        app = cluster.deploy(kind, pod=pod("v1"), **spec)
        way = {"kubernetes": app.workload, "timeout_s": 45}
        scale = None if kind == "DaemonSet" else way | {"min": 0, "max": 5}
        app.service = factories.service(
            "shop", restart=way, rollback=way, scale=scale, approval={"cooldown_s": 0}
        )
        pool.submit(kubelet, app)
        return app

    with ThreadPoolExecutor() as pool:
        yield serve
        ended.set()


def pod(tag, **container):
    return {"containers": [{"name": "app", "image": f"example/shop:{tag}", **container}]}


def deploy(app, tag, **container):
    app.change(template={"spec": pod(tag, **container)})
    eventually(
        lambda: (found := app.read())["status"]["observedGeneration"] == found["metadata"]["generation"]
    )


def containers(app):
    return app.read()["spec"]["template"]["spec"]["containers"]


def roll_back(person, **arguments):
    return propose(person, "rollback_service", name="shop", **arguments)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_a_rollback_puts_the_whole_template_back_and_never_defaults_to_what_it_undid(
    serve, engineer, carry_out, kind
):
    app = serve(kind)
    before = containers(app)
    time.sleep(kind != "Deployment")  # their revisions are told apart by their times, which are to the second
    deploy(app, "v2", env=[{"name": "STRIPE", "value": "tell-nobody"}])
    eventually(lambda: service_actions.execute(app.service.settings.restart).status == "done")
    proposal = roll_back(engineer)
    assert proposal.title == "Roll back shop from v2 to v1"
    assert "containers.app.image: example/shop:v2 → example/shop:v1" in proposal.how
    assert ("env.STRIPE.value: removed" in proposal.how, "tell-nobody" in proposal.how) == (True, False)
    assert (carry_out(proposal).status, containers(app)) == ("succeeded", before)
    assert {one["spec"]["containers"][0]["image"] for one in app.pods().values()} == {"example/shop:v1"}
    app.service.changes.all().delete()  # the cluster alone must tell
    with pytest.raises(Conflict, match=r"was rolled back\. Name one: v2"):
        roll_back(engineer)


def test_a_stuck_deploy_of_the_same_image_is_rolled_back_by_revision(serve, engineer, carry_out):
    app = serve(progressDeadlineSeconds=2)
    deploy(app, "v1", args=["--quick"])
    deploy(app, "stuck")
    eventually(lambda: "ProgressDeadlineExceeded" in str(app.read()["status"]))
    done = carry_out(roll_back(engineer, version=1))
    assert (done.title, done.status) == ("Roll back shop from stuck to revision 1", "succeeded")


def test_what_changed_in_the_cluster_makes_it_stale(serve, engineer, carry_out):
    app = serve()
    deploy(app, "v2")
    rollback, scaling = roll_back(engineer), propose(engineer, "scale_service", name="shop", replicas=3)
    app.change(replicas=2)
    deploy(app, "v3")
    assert (carry_out(rollback).status, carry_out(scaling).status) == ("stale", "stale")
    # Past that check, the executor has its own.
    settings, facts = app.service.settings, rollback.facts
    assert (
        "deployed again"
        in service_actions.execute(settings.rollback, facts["present"], facts["wanted"]).summary
    )
    assert "no longer keeps" in service_actions.execute(settings.rollback, None, "gone").summary
    assert "was scaled to 2" in service_actions.execute(settings.scale, 1, 3).summary
    assert (containers(app)[0]["image"], app.read()["spec"]["replicas"]) == ("example/shop:v3", 2)


def test_a_plan_scales_down_rolls_back_and_scales_up(serve, engineer, carry_out):
    app = serve(replicas=2)
    deploy(app, "v2")
    steps = [step("scale", replicas=0), step("rollback"), step("scale", replicas=3), step("restart")]
    done = carry_out(propose(engineer, "run_plan", steps=steps))
    assert done.status == "succeeded", done.outcome
    assert done.title.startswith(
        "Scale shop from 2 to 0, then roll back shop from v2 to v1, then scale shop from 0 to 3"
    )
    assert (app.read()["status"]["availableReplicas"], containers(app)[0]["image"]) == (3, "example/shop:v1")


def test_pods_that_do_not_follow_fail_a_scaling_that_was_made(cluster):
    app = cluster.deploy(settle=False)
    outcome = service_actions.execute(Scale(kubernetes=app.workload, max=5, timeout_s=0.1), 1, 2)
    assert (outcome.status, outcome.left_changes, app.read()["spec"]["replicas"]) == ("failed", True, 2)


def test_an_autoscaler_is_named(serve, cluster, engineer):
    app = serve()
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "inventory"}
    cluster.post(
        f"/apis/autoscaling/v2/namespaces/{app.workload.namespace}/horizontalpodautoscalers",
        {"metadata": {"name": "auto"}, "spec": {"scaleTargetRef": target, "maxReplicas": 4}},
    )
    found = forecast.forecast(engineer, "scale_service", {"name": "shop", "replicas": 2})
    assert found.cautions == ["The autoscaler auto (1 to 4 pods) sets its count, and would undo this."]
    assert "already" in str(
        forecast.forecast(engineer, "scale_service", {"name": "shop", "replicas": 1}).refusal
    )


def test_each_documented_verb_is_needed(serve, cluster, engineer):
    for kind, resource in [("Deployment", "replicasets"), ("DaemonSet", "controllerrevisions")]:
        app = cluster.deploy(kind, namespace=cluster.namespace(without=(resource, "list")), settle=False)
        assert "cannot list resource" in service_actions.execute(Rollback(kubernetes=app.workload)).summary
    serve(namespace=cluster.namespace(without=("horizontalpodautoscalers", "list")))
    assert "could not list autoscalers" in str(
        propose(engineer, "scale_service", name="shop", replicas=2).evidence
    )
