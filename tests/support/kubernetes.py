"""A real control plane on loopback. It has no kubelet, so tests report the status of pods themselves."""

import json
import re
import ssl
import subprocess
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import yaml

from integrations.kubernetes.config import Workload
from tests.support.http import Server, certificate
from tests.support.programs import eventually, free_port, need

MANUAL = Path(__file__).parents[2] / "docs/kubernetes.md"
NAME = "inventory"  # the workload that the manual's Role allows
SCHEDULER = "real"
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def write_kubeconfig(path, cluster, user):
    document = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
    }
    path.write_text(yaml.safe_dump(document))
    return str(path)


def documented_rbac():
    """The Role and the RoleBinding, as the manual gives them."""
    return list(
        yaml.safe_load_all(re.search(r"```yaml\n(apiVersion: rbac.*?)```", MANUAL.read_text(), re.S)[1])
    )


@contextmanager
def control_plane(folder):
    etcd, apiserver, controllers = need("etcd"), need("kube-apiserver"), need("kube-controller-manager")
    cert, key = certificate(folder)  # one serves as authority, server, administrator and token signer
    store, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    address = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(cert)}
    admin = write_kubeconfig(
        folder / "admin", address, {"client-certificate": str(cert), "client-key": str(key)}
    )
    tls = ssl.create_default_context(cafile=cert)
    tls.load_cert_chain(cert, key)

    with ExitStack() as stack:
        started = {}

        def start(program, flags):
            log = folder / f"{Path(program).name}.log"
            with log.open("w") as output:
                argv = [program, *(f"--{name}={value}" for name, value in flags.items())]
                started[log] = child = subprocess.Popen(argv, stdout=output, stderr=output, env={})
            stack.enter_context(child)
            stack.callback(child.kill)

        def ready():
            for log, child in started.items():
                assert child.poll() is None, log.read_text()[-2000:]
            with suppress(httpx.TransportError):
                return api.get("/readyz").is_success

        api = stack.enter_context(
            httpx.Client(base_url=address["server"], verify=tls, trust_env=False, timeout=30)
        )
        start(
            etcd,
            {
                "data-dir": folder / "etcd",
                "listen-client-urls": store,
                "advertise-client-urls": store,
                "listen-peer-urls": peers,
                "initial-advertise-peer-urls": peers,
                "initial-cluster": f"default={peers}",
            },
        )
        start(
            apiserver,
            {
                "etcd-servers": store,
                "bind-address": "127.0.0.1",
                "advertise-address": "127.0.0.1",
                "secure-port": port,
                "tls-cert-file": cert,
                "tls-private-key-file": key,
                "client-ca-file": cert,
                "service-account-key-file": cert,
                "service-account-signing-key-file": key,
                "service-account-issuer": address["server"],
                "authorization-mode": "RBAC",
                "endpoint-reconciler-type": "none",
                "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
                "kubelet-preferred-address-types": "InternalIP",
            },
        )
        eventually(ready, "the API server", timeout=120)
        start(
            controllers,
            {
                "kubeconfig": admin,
                "controllers": "deployment,replicaset,statefulset,daemonset,endpointslice,resourcequota",
                "leader-elect": "false",
                "secure-port": 0,
                "kube-api-qps": 200,
            },
        )
        # Under a name of its own, so that it leaves alone the pods that do not ask for it.
        scheduling = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": admin},
            "leaderElection": {"leaderElect": False},
            "profiles": [{"schedulerName": SCHEDULER}],
        }
        (folder / "scheduling").write_text(yaml.safe_dump(scheduling))
        start(need("kube-scheduler"), {"config": folder / "scheduling", "secure-port": 0})
        yield Cluster(api, address, folder, stack.enter_context(Server(tls=(cert, key))))


class Cluster:
    def __init__(self, api, address, folder, kubelet):
        self.api, self.address, self.folder, self.kubelet = api, address, folder, kubelet
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "allocatable": {"cpu": "4", "memory": "8Gi", "pods": "1000"},
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet.server_port}},
        }
        self.post("/api/v1/nodes", {"metadata": {"name": "node"}, "status": status})
        self.post("/api/v1/namespaces", {"metadata": {"name": "seconder"}})
        accounts = "/api/v1/namespaces/seconder/serviceaccounts"
        self.post(accounts, {"metadata": {"name": "seconder"}})
        self.token = self.post(f"{accounts}/seconder/token", {"spec": {}})["status"]["token"]
        self.kubeconfig = write_kubeconfig(folder / "seconder", address, {"token": self.token})

    def post(self, path, body):
        response = self.api.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def patch(self, path, body):
        headers = {"Content-Type": "application/merge-patch+json"}
        response = self.api.patch(path, content=json.dumps(body), headers=headers)
        assert response.is_success or response.status_code == 404, response.text  # a pod may have just gone

    def namespace(self, without=None):
        """A new one, in which Seconder has the manual's Role, less one `(resource, verb)` if given."""
        name = f"test-{uuid.uuid4().hex[:8]}"
        self.post("/api/v1/namespaces", {"metadata": {"name": name}})
        role, binding = documented_rbac()
        role["rules"] = [
            {**rule, "resources": [resource], "verbs": [verb]}
            for rule in role["rules"]
            for resource in rule["resources"]
            for verb in rule["verbs"]
            if (resource, verb) != without
        ]
        for item in (role, binding):
            item["metadata"]["namespace"] = name
            self.post(f"/apis/{item['apiVersion']}/namespaces/{name}/{item['kind'].lower()}s", item)
        probe = f"/apis/apps/v1/namespaces/{name}/daemonsets/{NAME}"
        as_seconder = {"Impersonate-User": "system:serviceaccount:seconder:seconder"}
        eventually(lambda: self.api.get(probe, headers=as_seconder).status_code == 404, "the Role to apply")
        return name

    def deploy(self, kind="Deployment", *, name=NAME, namespace=None, pod=None, settle=True, **spec):
        workload = Workload(
            kind=kind, name=name, namespace=namespace or self.namespace(), kubeconfig=self.kubeconfig
        )
        labels = {"app": NAME}
        template = {
            "metadata": {"labels": labels},
            "spec": {"containers": [{"name": "app", "image": "none"}], **(pod or {})},
        }
        app = App(self, workload)
        spec = {"selector": {"matchLabels": labels}, "template": template, **spec}
        self.post(app.path.rpartition("/")[0], {"metadata": {"name": name}, "spec": spec})
        eventually(lambda: app.read()["status"].get("observedGeneration"), "the controller")
        if settle:
            eventually(app.settled, "the pods")
        return app


class App:
    """A workload, as the cluster's administrator sees it."""

    def __init__(self, cluster, workload):
        self.cluster, self.workload = cluster, workload
        self.core = f"/api/v1/namespaces/{workload.namespace}"
        self.path = f"/apis/apps/v1/namespaces/{workload.namespace}/{workload.kind.lower()}s/{workload.name}"

    def read(self):
        return self.cluster.api.get(self.path).json()

    def change(self, **spec):
        self.cluster.patch(self.path, {"spec": spec})

    def pods(self):
        """Those of the whole namespace, by name."""
        return {
            pod["metadata"]["name"]: pod for pod in self.cluster.api.get(f"{self.core}/pods").json()["items"]
        }

    def report(self, pod, status):
        self.cluster.patch(f"{self.core}/pods/{pod}/status", {"status": status})

    def start_pods(self):
        for name, pod in self.pods().items():
            if pod["status"]["phase"] == "Pending":
                self.report(name, READY)

    def settled(self):
        self.start_pods()
        found = self.read()
        wanted = found["spec"].get("replicas", found["status"].get("desiredNumberScheduled"))
        return found["status"].get("availableReplicas", found["status"].get("numberAvailable", 0)) == wanted
