import pytest
from django.core.management import CommandError

from incidents.models import Service
from tests.support.programs import eventually, free_port

pytestmark = pytest.mark.system


def test_a_draft_loads_and_passes_doctor(db, cluster, discover, scraped):
    web, store, idle = (
        cluster.deploy(),
        cluster.deploy("StatefulSet"),
        cluster.deploy(name="idle", replicas=0),
    )
    first, second, third = (app.workload.namespace for app in (web, store, idle))
    cluster.patch(web.path, {"metadata": {"labels": {"example.com/team": "shop"}}})
    cluster.patch(web.path, {"metadata": {"annotations": {"a8r.io/description": "Stock: levels\n# é"}}})
    cluster.patch(store.core, {"metadata": {"labels": {"owner": "data"}}})
    pod = f'namespace="{first}",pod="{next(iter(web.pods()))}"'
    counters = {
        f'container_cpu_usage_seconds_total{{{pod},container="app"}}': 1,
        f"container_cpu_usage_seconds_total{{{pod}}}": 1,
        f'http_requests_total{{job="any",{pod},code="200"}}': 1,
        f'http_requests_total{{job="any",namespace="{first}",pod="inventory-db-0"}}': 1,
    }
    scraped(counters, {'up{job="idle"}': 0, 'up{job="inventory"}': 1})
    admin = ["--kubeconfig", str(cluster.folder / "admin")]
    draft = discover("kubernetes", *admin, "-n", first, "-n", second, "-n", third)
    assert not Service.objects.exists()
    assert web.read()["spec"]["template"]["metadata"].get("annotations") is None
    web_name, store_name = f"inventory.{first}", f"inventory.{second}"
    assert {
        name: (one.get("owner"), list(one.get("metrics", ""))) for name, one in draft.services.items()
    } == {
        web_name: ("shop", ["errors", "requests", "cpu"]),
        store_name: ("data", []),
        "idle": (None, ["availability"]),
    }
    assert f"replace every pod: {third}/idle." in draft.notes
    subjects = [
        f"metrics of {web_name}",
        f"restart of {web_name}",
        f"rollback of {web_name}",
        f"scaling of {web_name}",
        f"restart of {store_name}",
        f"rollback of {store_name}",
        "scaling of idle",
        "metrics of idle",
    ]
    assert draft.doctor() == dict.fromkeys(subjects, "ok")
    assert Service.objects.get(name=web_name).description == "Stock: levels # é"
    assert Service.objects.get(name=store_name).settings.workload.kind == "StatefulSet"


def test_what_cannot_be_read_is_said(cluster, discover, monkeypatch):
    namespace = cluster.deploy(name="seen", settle=False).workload.namespace
    cluster.deploy(name="unseen", namespace="kube-system", settle=False)
    monkeypatch.setenv("KUBECONFIG", str(cluster.folder / "admin"))
    assert {"seen", "unseen"} & discover("kubernetes").services.keys() == {"seen"}
    with pytest.raises(CommandError, match="no Deployment, StatefulSet or DaemonSet in nowhere"):
        discover("kubernetes", "-n", "nowhere")

    monkeypatch.setenv("KUBECONFIG", cluster.kubeconfig)
    with pytest.raises(CommandError, match="may not list Deployments in all namespaces"):
        discover("kubernetes")
    role = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/roles/seconder"
    cluster.patch(role, {"rules": [{"apiGroups": ["apps"], "resources": ["*"], "verbs": ["list"]}]})
    probe = f"/apis/apps/v1/namespaces/{namespace}/deployments"
    as_seconder = {"Impersonate-User": "system:serviceaccount:seconder:seconder"}
    eventually(lambda: cluster.api.get(probe, headers=as_seconder).is_success, "the Role to apply")
    monkeypatch.setenv("PROMETHEUS_URL", f"http://127.0.0.1:{free_port()}")
    draft = discover("kubernetes", "-n", namespace)
    assert list(draft.services) == ["seen"]
    assert "No owner comes from a namespace" in draft.notes
    assert "No `metrics`" in draft.notes

    monkeypatch.setattr("integrations.kubernetes.client.MAX_ITEMS", 0)
    with pytest.raises(CommandError, match="There are over 5,000 Deployments"):
        discover("kubernetes", "-n", namespace)
