"""Alerts with the labels that kube-prometheus gives them."""

import pytest
from django.utils import timezone

from incidents.alerts.placing import Catalog
from integrations.alerts.alertmanager import read_alert
from tests.support import factories
from tests.support.alerts import alert

STATE = {
    "job": "kube-state-metrics",
    "service": "kps-kube-state-metrics",
    "namespace": "store",
    "pod": "kps-kube-state-metrics-5b7d9c8f64-zq7lm",
    "container": "kube-state-metrics",
}
KUBELET = {"job": "kubelet", "service": "kps-kubelet", "node": "n1", "pod": None, "container": None}
OWN = {"job": None, "service": None, "container": "app"}
NODES = {"job": "node-exporter", "namespace": "watch", "pod": "node-exporter-b2x7k", "container": "proxy"}
POD = "-7f9c6d5b48-w4n8t"
LONG = "ledger-" + "reconciliation-" * 3 + "eu"


def kube(name, **labels):
    return alert(name, **STATE | labels)


def crash(pod, **labels):
    return kube("KubePodCrashLooping", **{"pod": pod, "container": "app"} | labels)


@pytest.fixture(autouse=True)
def catalog(db):
    def runs(service, name, namespace="store", kind="Deployment", **fields):
        factories.service(service, kubernetes={"name": name, "namespace": namespace, "kind": kind}, **fields)

    runs("cart", "cart")
    runs("cart-eu", "cart", "eu")
    runs("cart-api", "cart-api")
    runs("database", "cart-db", kind="StatefulSet")
    runs("shipper", "logs", kind="DaemonSet")
    runs("ledger", LONG)
    runs("old", "old", retired_at=timezone.now())
    runs("kps-kube-state-metrics", "kps-kube-state-metrics", "watch")
    runs("pg-exporter", "pg-exporter")
    runs("vault", "keys", "secrets", "StatefulSet", owner="security", restricted=True)
    runs("payroll", "payroll", owner="finance", restricted=True)
    factories.service("web", restart={"kubernetes": {"name": "front", "namespace": "store"}})
    factories.service("mailer")
    factories.service("kubelet")


CASES = [
    (crash("cart" + POD), "cart"),
    (crash("cart" + POD, namespace="eu"), "cart-eu"),
    (crash("cart" + POD, namespace="staging", container="cart"), None),
    (crash("cart-api" + POD, container="cart"), "cart-api"),
    (crash("cart-worker" + POD), None),
    (crash("cart-canary" + POD, container="cart"), "cart"),
    (crash("cart-db-12"), "database"),
    (crash("logs-w4n8t"), "shipper"),
    (crash("front" + POD), "web"),
    (crash("mailer" + POD, namespace="any", container="cart"), "mailer"),
    (crash("smtp" + POD, container="mailer"), "mailer"),
    (crash("old" + POD), None),
    (crash(f"{LONG}-7f9w4n8t"), "ledger"),
    (crash("cart" + POD, service="mailer"), "cart"),
    (crash("cart" + POD, service="vault"), "vault"),
    (crash("unlisted" + POD, service="mailer"), "mailer"),
    (crash("cart" + POD, job="state", service="state"), "cart"),
    (crash(STATE["pod"], namespace="watch"), "kps-kube-state-metrics"),
    (
        kube("KubePodCrashLooping", namespace="watch", exported_namespace="eu", exported_pod="cart" + POD),
        "cart-eu",
    ),
    (kube("KubePodNotReady", **OWN, pod="cart" + POD), "cart"),
    (kube("CPUThrottlingHigh", **KUBELET | {"pod": "cart" + POD}), "cart"),
    (kube("MemoryHigh", **KUBELET | {"container": "cart"}), "cart"),
    (kube("KubeDeploymentReplicasMismatch", deployment="front"), "web"),
    (kube("KubeDeploymentReplicasMismatch", deployment="cart", namespace="staging"), None),
    (kube("KubeStatefulSetReplicasMismatch", statefulset="cart-db"), "database"),
    (kube("KubeDaemonSetRolloutStuck", daemonset="logs"), "shipper"),
    (kube("KubeJobFailed", job_name="mailer-29310420"), "mailer"),
    (kube("KubeJobFailed", job_name="cart-export-29310420"), None),
    (kube("KubeHpaMaxedOut", horizontalpodautoscaler="cart-api"), "cart-api"),
    (kube("KubeHpaMaxedOut", horizontalpodautoscaler="keda-hpa-front"), "web"),
    (kube("KubePdbNotEnoughHealthyPods", poddisruptionbudget="cart-pdb"), "cart"),
    (kube("KubePersistentVolumeFillingUp", **KUBELET, persistentvolumeclaim="wal-log-cart-db-0"), "database"),
    (kube("KubePersistentVolumeFillingUp", **KUBELET, persistentvolumeclaim="cart-data"), "cart"),
    (kube("KubePersistentVolumeErrors", namespace="watch", persistentvolume="pv-1"), None),
    (kube("KubeNodeNotReady", namespace="watch", node="cart"), None),
    (kube("KubeletTooManyPods", **KUBELET), None),
    (kube("KubeQuotaExceeded", resourcequota="cart"), None),
    (kube("TargetDown", namespace="watch", pod=None, container=None), "kps-kube-state-metrics"),
    (kube("Slow", **OWN | {"job": "cart"}, namespace="eu", pod="cart" + POD), "cart-eu"),
    (kube("Slow", **OWN | {"service": "database"}, pod="pg-exporter" + POD), "database"),
    (kube("Slow", **OWN | {"service": "mailer"}, namespace=None, pod="cart" + POD), "mailer"),
]


def test_each_alert_finds_its_service():
    catalog = Catalog()
    found = [catalog.place(read_alert(one)).service for one, _ in CASES]
    assert [(one["labels"], got and got.name) for (one, _), got in zip(CASES, found, strict=True)] == [
        (one["labels"], wanted) for one, wanted in CASES
    ]


def test_the_cluster_label_chooses_between_two_services_with_one_workload():
    factories.service("cart-us", kubernetes={"name": "cart", "namespace": "store", "context": "us"})
    places = [Catalog().place(read_alert(crash("cart" + POD, cluster=name))) for name in ("us", "other")]
    assert [place.service.name for place in places] == ["cart-us", "cart"]


def test_alerts_of_no_service_share_an_incident_only_with_those_of_the_same_object(monitor, incidents):
    monitor.send(
        crash("a" + POD),
        crash("a-5c8d7f6b94-b2x7k"),
        kube("KubeDeploymentReplicasMismatch", deployment="a"),
        crash("a" + POD, namespace="eu"),
        crash("b" + POD),
        *(kube("KubeJobFailed", job_name=f"nightly-{run}") for run in (29310420, 29311860)),
        kube("KubeNodeNotReady", namespace="watch", node="n1"),
        kube("NodeClockSkewDetected", **NODES, instance="n1:9100"),
        kube("NodeClockSkewDetected", **NODES, instance="n2:9100"),
        *(kube("KubeQuotaExceeded", namespace=name) for name in ("store", "eu")),
    )
    assert [(one["title"].partition("(")[2], len(one["alerts"]), one["service"]) for one in incidents()] == [
        (f"{name})", count, None)
        for name, count in [
            *[("store/a", 3), ("eu/a", 1), ("store/b", 1), ("store/nightly", 2)],
            *[("n1", 2), ("n2", 1), ("store", 1), ("eu", 1)],
        ]
    ]
    assert "kube-state-metrics" not in str([one["summary"] for one in incidents()])


def test_what_may_be_a_restricted_services_is_shown_to_its_team_alone(monitor, incidents, engineer):
    monitor.send(
        crash("keys-0", namespace="secrets"),
        kube(
            "KubePersistentVolumeFillingUp",
            **KUBELET,
            namespace="secrets",
            persistentvolumeclaim="data-keys-0",
        ),
        crash("unsealer" + POD, namespace="secrets", container="mailer"),
        kube("KubeQuotaExceeded", namespace="secrets"),
        kube("KubeJobFailed", job_name="run-payroll-export-29310420"),
        crash("payroll" + POD, namespace="staging"),
    )
    found = [(one["service"], len(one["alerts"])) for one in incidents()]
    assert found == [("vault", 2), ("vault", 1), ("vault", 1), ("payroll", 1), ("payroll", 1)]
    assert "kept with vault" in incidents()[1]["summary"]
    assert factories.api(engineer).get("/api/v1/incidents/").json()["results"] == []


def test_it_ends_where_it_began_and_the_page_names_its_object(monitor, incidents, engineer):
    labels = {"deployment": "later", "namespace": "new"}
    monitor.send(kube("KubeDeploymentReplicasMismatch", **labels), kube("KubeNodeNotReady", node="n7"))
    factories.service("late", kubernetes={"name": "later", "namespace": "new"})
    monitor.send(kube("KubeDeploymentReplicasMismatch", **labels, end=5))
    assert [one["alert_state"] for one in incidents()] == ["cleared", "firing"]
    for id_, name in (("INC-001", "later"), ("INC-002", "n7")):
        assert (
            f'<span class="muted">{name}</span>' in factories.browser(engineer).get(f"/incidents/{id_}/").text
        )
