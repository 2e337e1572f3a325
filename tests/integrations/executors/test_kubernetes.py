from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from integrations.actions import Restart
from integrations.errors import IntegrationError
from integrations.executors import kubernetes, service_actions
from tests.support.http import HANG_UP, Reply, Server
from tests.support.kubernetes import write_kubeconfig
from tests.support.programs import eventually

pytestmark = pytest.mark.system


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(kubernetes, "POLL_S", 0.05)


def restart(app, meanwhile=lambda: None, timeout_s=45):
    """Restarts, and calls `meanwhile` over and over once the patch is in."""
    generation = app.read()["metadata"]["generation"]
    with ThreadPoolExecutor() as pool:
        running = pool.submit(service_actions.execute, Restart(kubernetes=app.workload, timeout_s=timeout_s))
        eventually(lambda: running.done() or app.read()["metadata"]["generation"] > generation)
        eventually(lambda: meanwhile() or running.done())
        return running.result()


def uids(app):
    return {pod["metadata"]["uid"] for pod in app.pods().values()}


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("Deployment", {"replicas": 2}),
        ("Deployment", {"replicas": 2, "strategy": {"type": "Recreate"}}),
        ("StatefulSet", {"replicas": 2}),
        ("DaemonSet", {}),
    ],
)
def test_done_means_that_every_pod_is_new_even_twice_in_a_row(cluster, kind, spec):
    app = cluster.deploy(kind, **spec)
    for _ in range(2):
        before = uids(app)
        outcome = restart(app, app.start_pods)
        assert outcome.status == "done", outcome
        assert len(uids(app)) == len(before) > 0
        assert not uids(app) & before


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_new_pods_that_never_get_ready_leave_it_unknown(cluster, kind):
    outcome = restart(cluster.deploy(kind), timeout_s=0.5)
    assert outcome.status == "unknown"
    assert "in time" in outcome.summary


def test_a_stuck_rollout_fails_though_available_and_can_be_restarted_again(cluster):
    app = cluster.deploy(progressDeadlineSeconds=1)
    outcome = restart(app)
    assert outcome.status == "failed"
    assert "1 of 1 pods updated, 1 available, 1 old left" in outcome.output
    app.change(progressDeadlineSeconds=600)
    assert restart(app, app.start_pods).status == "done"


@pytest.mark.parametrize(
    ("kind", "spec", "reason"),
    [
        ("Deployment", {"paused": True}, "is paused"),
        ("Deployment", {"replicas": 0}, "no pods"),
        ("DaemonSet", {"pod": {"nodeSelector": {"disk": "none"}}}, "no pods"),
        ("DaemonSet", {"updateStrategy": {"type": "OnDelete"}}, "OnDelete"),
        ("StatefulSet", {"updateStrategy": {"type": "OnDelete"}}, "OnDelete"),
        ("StatefulSet", {"updateStrategy": {"rollingUpdate": {"partition": 1}}}, "partition 1"),
        ("StatefulSet", {}, "not ready"),
    ],
)
def test_a_restart_that_would_not_replace_the_pods_is_never_sent(cluster, kind, spec, reason):
    app = cluster.deploy(kind, settle=False, **spec)
    outcome = restart(app)
    assert outcome.status == "failed"
    assert reason in outcome.summary
    with pytest.raises(IntegrationError, match=reason):
        service_actions.check(Restart(kubernetes=app.workload))
    assert app.read()["metadata"]["generation"] == 1


def test_a_deployment_whose_pods_are_down_can_be_restarted(cluster):
    app = cluster.deploy(settle=False)
    assert restart(app, app.start_pods).status == "done"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"paused": True}, "is paused"),
        ({"replicas": 0}, "no pods"),
        ({"template": {"metadata": {"annotations": None}}}, "rolled"),
    ],
)
def test_a_change_by_someone_else_leaves_it_unknown(cluster, change, reason):
    app = cluster.deploy()
    outcome = restart(app, lambda: app.change(**change))
    assert outcome.status == "unknown"
    assert reason in outcome.summary


def test_deletion_leaves_it_unknown(cluster):
    app = cluster.deploy()
    outcome = restart(app, lambda: cluster.api.delete(app.path).close())
    assert (outcome.status, outcome.summary) == ("unknown", f"{app.workload} was deleted during its restart.")


def test_check_changes_nothing(cluster):
    app = cluster.deploy(settle=False)
    assert "dry run" in service_actions.check(Restart(kubernetes=app.workload))
    assert app.read()["metadata"]["generation"] == 1


@pytest.mark.parametrize("verb", ["get", "patch"])
def test_each_documented_verb_is_needed(cluster, verb):
    app = cluster.deploy(namespace=cluster.namespace(without=("deployments", verb)), settle=False)
    with pytest.raises(IntegrationError, match=rf"cannot {verb} .*docs/kubernetes\.md"):
        service_actions.check(Restart(kubernetes=app.workload))
    assert restart(app).status == "failed"


def test_the_documented_role_reaches_no_other_workload(cluster):
    outcome = restart(cluster.deploy(name="payments", settle=False))
    assert outcome.status == "failed"
    assert "forbidden" in outcome.summary


def test_a_missing_workload_fails_with_the_cure(cluster):
    workload = {"name": "inventory", "namespace": cluster.namespace(), "kubeconfig": cluster.kubeconfig}
    outcome = service_actions.execute(Restart(kubernetes=workload))
    assert outcome.status == "failed"
    assert "not found. Check `kind`, `name` and `namespace`" in outcome.summary


class TestWithAFailingApiServer:
    @pytest.fixture(autouse=True)
    def scripted(self, tmp_path):
        with Server() as self.server:
            self.kubeconfig = write_kubeconfig(
                tmp_path / "config", {"server": self.server.url}, {"token": "old"}
            )
            yield

    def healthy(self, request, observed=2):
        patches = [seen.json["spec"] for seen in self.server.requests if seen.method == "PATCH"]
        status = {"observedGeneration": observed, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}
        spec = {"replicas": 1, "selector": {}, "template": {}, **(patches[0] if patches else {})}
        return Reply(
            json={"kind": "Deployment", "metadata": {"generation": 2}, "spec": spec, "status": status}
        )

    def run(self, *replies, timeout_s=0.1):
        self.server.on("*", self.healthy, *replies)
        workload = {"name": "web", "kubeconfig": self.kubeconfig}
        outcome = service_actions.execute(Restart(kubernetes=workload, timeout_s=timeout_s))
        assert [request.method for request in self.server.requests].count("PATCH") == 1
        return outcome

    @pytest.mark.parametrize("reply", [HANG_UP, Reply(504), Reply(body="<html>")])
    def test_a_patch_with_no_clear_answer_is_unknown(self, reply):
        assert self.run(reply).status == "unknown"

    @pytest.mark.parametrize("status", [401, 307, 429])
    def test_a_refused_patch_has_failed_and_is_not_sent_again(self, status):
        assert self.run(Reply(status, headers={"Location": self.server.url})).status == "failed"

    def test_the_healthy_status_from_before_the_patch_is_not_success(self):
        outcome = self.run(self.healthy, lambda request: self.healthy(request, observed=1))
        assert (outcome.status, outcome.output) == ("unknown", "The controller has not seen the restart.")

    def test_losing_the_server_after_the_patch_is_unknown(self):
        outcome = self.run(self.healthy, Reply(body="<html>"))
        assert outcome.status == "unknown"
        assert "not from Kubernetes" in outcome.output

    def test_it_follows_through_an_outage_and_an_expired_token(self):
        def expire(request):
            write_kubeconfig(Path(self.kubeconfig), {"server": self.server.url}, {"token": "new"})
            return Reply(401)

        assert self.run(self.healthy, HANG_UP, expire, self.healthy, timeout_s=45).status == "done"
        assert self.server.requests[-1].headers["Authorization"] == "Bearer new"
