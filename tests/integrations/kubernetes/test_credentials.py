import base64
import json
import os
import shutil
from types import SimpleNamespace

import pytest

from integrations import http
from integrations.errors import IntegrationError
from integrations.kubernetes import credentials
from integrations.kubernetes.client import Client
from integrations.kubernetes.config import Workload
from tests.support.http import Reply, Server, certificate
from tests.support.kubernetes import write_kubeconfig

CLUSTER = {"server": "https://127.0.0.1:1"}  # never called


@pytest.fixture(autouse=True)
def no_real_cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    monkeypatch.setattr(credentials, "SERVICE_ACCOUNT", tmp_path / "account")


def access(**options):
    config, tls = credentials.load(Workload(name="web", **options))
    return SimpleNamespace(server=config.cluster.server, token=config.user.token, tls=tls)


def plugin(script):
    variables = [{"name": "OWN", "value": "own"}]
    return {
        "exec": {
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": "sh",
            "args": ["-c", script],
            "env": variables,
        }
    }


@pytest.mark.system
def test_the_most_specific_source_wins(tmp_path, monkeypatch):
    with pytest.raises(IntegrationError, match="no kubeconfig"):
        access()
    (tmp_path / ".kube").mkdir()
    write_kubeconfig(tmp_path / ".kube/config", CLUSTER, {"token": "home"})
    assert access().token == "home"

    shutil.copy(certificate(tmp_path / "account")[0], tmp_path / "account/ca.crt")
    (tmp_path / "account/token").write_text("pod")
    (tmp_path / "account/namespace").write_text("other")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "1")
    assert (access().server, access().token, len(access().tls.get_ca_certs())) == (
        "https://[::1]:1",
        "pod",
        1,
    )
    assert access(context="test").token == "home"

    monkeypatch.setenv("KUBECONFIG", write_kubeconfig(tmp_path / "env", CLUSTER, {"token": "env"}))
    assert access().token == "env"
    assert access(kubeconfig=write_kubeconfig(tmp_path / "own", CLUSTER, {"token": "own"})).token == "own"
    with pytest.raises(IntegrationError, match="no kubeconfig"):
        access(kubeconfig=str(tmp_path / "misspelt"))


def test_several_files_merge_with_paths_relative_to_each(tmp_path, monkeypatch):
    (tmp_path / "first").mkdir()
    (tmp_path / "first/token").write_text("first")
    (tmp_path / "first/config").write_text("users: [{name: other}, {name: test, user: {tokenFile: token}}]")
    second = write_kubeconfig(tmp_path / "second", CLUSTER, {"token": "second"})
    monkeypatch.setenv(
        "KUBECONFIG", os.pathsep.join([f"{tmp_path}/gone", f"{tmp_path}/first/config", second])
    )
    assert (access().server, access().token) == (CLUSTER["server"], "first")


@pytest.mark.system
def test_the_server_is_verified_unless_the_file_says_not_to(tmp_path):
    cert, key = certificate(tmp_path)
    with Server(tls=(cert, key)) as server:

        def call(cluster):
            found = access(
                kubeconfig=write_kubeconfig(tmp_path / "config", {"server": server.url, **cluster}, {})
            )
            return http.request("GET", found.server, timeout_s=30, tls=found.tls).status

        assert call({"certificate-authority-data": base64.b64encode(cert.read_bytes()).decode()}) == 404
        assert call({"insecure-skip-tls-verify": True}) == 404
        with pytest.raises(http.NotSent, match="not trusted"):
            call({})


@pytest.mark.system
def test_a_pods_token_is_sent_once_and_only_to_the_workloads_namespace(tmp_path, monkeypatch):
    cert, key = certificate(tmp_path / "account")
    shutil.copy(cert, tmp_path / "account/ca.crt")
    with Server(tls=(cert, key)) as server:
        monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(server.server_port))
        with pytest.raises(IntegrationError, match=r"service account.*token"):
            Client(Workload(name="web"))
        (tmp_path / "account/token").write_text("pod\n")
        (tmp_path / "account/namespace").write_text("other")
        server.on("*", Reply(401))
        with pytest.raises(IntegrationError, match="Renew"):
            Client(Workload(name="web")).patch({"spec": {}})
    assert [(request.path, request.headers["Authorization"]) for request in server.requests] == [
        ("/apis/apps/v1/namespaces/default/deployments/web", "Bearer pod")
    ]


@pytest.mark.system
def test_a_plugin_may_issue_a_certificate(tmp_path):
    cert, key = certificate(tmp_path)
    status = {"clientCertificateData": cert.read_text(), "clientKeyData": key.read_text()}
    (tmp_path / "issued").write_text(json.dumps({"status": status}))
    kubeconfig = write_kubeconfig(tmp_path / "config", CLUSTER, plugin("cat issued"))
    config, _ = credentials.load(Workload(name="web", kubeconfig=kubeconfig))
    assert base64.b64decode(config.user.client_cert_data) == cert.read_bytes()


def test_a_cluster_with_no_address_is_not_taken_for_localhost(tmp_path):
    with pytest.raises(IntegrationError, match="malformed"):
        access(kubeconfig=write_kubeconfig(tmp_path / "config", {}, {"token": "t"}))


def test_a_plugin_gets_its_clouds_variables_and_none_of_ours(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "cloud")
    monkeypatch.setenv("DATABASE_URL", "secret")
    user = plugin(
        """printf '{"status": {"token": "%s"}}' """
        """ "$OWN $AWS_PROFILE$DATABASE_URL ${KUBERNETES_EXEC_INFO:+asked}" """
    )
    assert access(kubeconfig=write_kubeconfig(tmp_path / "config", CLUSTER, user)).token == "own cloud asked"


@pytest.mark.parametrize(
    ("user", "message"),
    [
        (plugin("echo Sign in again >&2; exit 1"), "exited with status 1. Sign in again"),
        (plugin("echo hello"), "no ExecCredential"),
        ({"tokenFile": "gone"}, "Could not read .*gone"),
        ({"client-certificate-data": "aGVsbG8="}, "not valid"),
        ({"client-key-data": base64.b64encode(b"BEGIN ENCRYPTED PRIVATE KEY").decode()}, "unencrypted"),
        ({"token": ["t"]}, "malformed"),
        ({"token": "t", "as": "admin"}, "uses `as`"),
    ],
)
def test_unusable_credentials_say_why(tmp_path, user, message):
    with pytest.raises(IntegrationError, match=message):
        access(kubeconfig=write_kubeconfig(tmp_path / "config", CLUSTER, user))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no current context"),
        ("current-context: eu", "no context named eu"),
        ("token: [hunter2", "malformed"),
        ("- hunter2", "malformed"),
    ],
)
def test_a_bad_file_says_why_without_being_quoted(tmp_path, text, message):
    (tmp_path / "config").write_text(text)
    with pytest.raises(IntegrationError, match=message) as error:
        access(kubeconfig=str(tmp_path / "config"))
    assert "hunter2" not in str(error.value)
