"""Finds a cluster and the credentials for it, in a kubeconfig or in the pod that Seconder runs in."""

import base64
import json
import os
import ssl
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from integrations import process
from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.http import valid_url
from integrations.kubernetes.config import Workload

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
PLUGIN_TIMEOUT_S = 15
# A credential plugin gets its cloud's variables, and none of Seconder's.
PLUGIN_VARIABLES = ("AWS_", "AZURE_", "AAD_", "CLOUDSDK_", "GOOGLE_APPLICATION_", "HTTPS_PROXY", "NO_PROXY")
# Ignoring one of these would connect by another route, or as someone else, than the file says.
UNSUPPORTED = ("proxy-url", "tls-server-name", "auth-provider", "username", "as")

Section = dict[str, Any]


@dataclass(frozen=True)
class Access:
    server: str
    tls: ssl.SSLContext
    token: str | None = field(repr=False)


def find_access(workload: Workload) -> Access:
    """Reads everything afresh, because tokens rotate."""
    named = (
        [workload.kubeconfig] if workload.kubeconfig else os.environ.get("KUBECONFIG", "").split(os.pathsep)
    )
    try:
        if not any(named) and not workload.context and "KUBERNETES_SERVICE_HOST" in os.environ:
            return _from_pod()
        files = [Path(name) for name in named if name] or [Path.home() / ".kube/config"]
        return _from_kubeconfig(files, workload.context)
    except ssl.SSLError:
        raise IntegrationError("A certificate or key for Kubernetes is not valid, unencrypted PEM.") from None
    except OSError as error:
        raise IntegrationError(f"Could not read {error.filename}: {error.strerror}.") from None
    except (yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError):
        # A parser's message would quote the file, and with it a token.
        raise IntegrationError("The kubeconfig is malformed. Check it with `kubectl config view`.") from None


def _from_pod() -> Access:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    return _access(
        {"server": server, "certificate-authority": "ca.crt", "folder": SERVICE_ACCOUNT},
        {"tokenFile": "token", "folder": SERVICE_ACCOUNT},
    )


def _from_kubeconfig(files: list[Path], context_name: str | None) -> Access:
    documents = {file: yaml.safe_load(file.read_bytes()) or {} for file in files if file.exists()}
    if not documents:
        raise IntegrationError(f"There is no kubeconfig at {files[0]}. Set `kubeconfig`, or KUBECONFIG.")

    def section(kind: str, name: str) -> Section:
        """As with kubectl, the first file to define a name wins, and paths are relative to that file."""
        for file, document in documents.items():
            for entry in document.get(f"{kind}s") or []:
                if entry["name"] == name:
                    return {**(entry[kind] or {}), "folder": file.parent}
        raise IntegrationError(f"The kubeconfig has no {kind} named {name}.")

    choices = [context_name, *(document.get("current-context") for document in documents.values())]
    if not (chosen := next(filter(None, choices), None)):
        raise IntegrationError("The kubeconfig has no current context. Set `context` on the workload.")
    context = section("context", chosen)
    user = section("user", context["user"]) if context.get("user") else {}
    return _access(section("cluster", context["cluster"]), user)


def _access(cluster: Section, user: Section) -> Access:
    if unsupported := [key for key in UNSUPPORTED if cluster.get(key) or user.get(key)]:
        raise IntegrationError(
            f"The kubeconfig uses `{unsupported[0]}`, which Seconder does not support. "
            "Give it a direct address with a token, a client certificate or an exec plugin."
        )
    token = user.get("token")
    certificate, key = _pem(user, "client-certificate"), _pem(user, "client-key")
    if user.get("tokenFile"):
        token = (user["folder"] / user["tokenFile"]).read_text().strip()
    elif user.get("exec") and not token:
        issued = _run_plugin(user["exec"], user["folder"])
        token = issued.get("token")
        certificate, key = issued.get("clientCertificateData", certificate), issued.get("clientKeyData", key)
    return Access(valid_url(cluster["server"]).rstrip("/"), _tls(cluster, certificate, key), token)


def _pem(section: Section, key: str) -> str | None:
    if data := section.get(f"{key}-data"):
        return base64.b64decode(data).decode()
    return Path(section["folder"], section[key]).read_text() if section.get(key) else None


def _tls(cluster: Section, certificate: str | None, key: str | None) -> ssl.SSLContext:
    tls = ssl.create_default_context(cadata=_pem(cluster, "certificate-authority"))
    # Python 3.13 turns this on, and it rejects the authorities that older clusters made for themselves.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if cluster.get("insecure-skip-tls-verify") is True:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    if certificate:
        with tempfile.NamedTemporaryFile("w") as chain:  # `ssl` reads keys only from files
            chain.write(f"{certificate}\n{key or ''}")
            chain.flush()
            tls.load_cert_chain(chain.name, password="")  # without one, OpenSSL prompts on the terminal
    return tls


def _run_plugin(plugin: Section, folder: Path) -> Section:
    ask = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": {"interactive": False}}
    env = {name: value for name, value in os.environ.items() if name.upper().startswith(PLUGIN_VARIABLES)}
    env |= {variable["name"]: variable["value"] for variable in plugin.get("env") or []}
    finished = process.run(
        [plugin["command"], *(plugin.get("args") or [])],
        timeout_s=PLUGIN_TIMEOUT_S,
        cwd=folder,
        env=env | {"KUBERNETES_EXEC_INFO": json.dumps(ask)},
    )
    name = f"The kubeconfig's credential plugin {plugin['command']}"
    if finished.exit_code != 0:
        raise IntegrationError(f"{name} {finished.ending}. {one_line(finished.stderr)}".strip())
    try:
        return dict(json.loads(finished.stdout)["status"])
    except (ValueError, LookupError, TypeError):
        raise IntegrationError(f"{name} printed no ExecCredential.") from None
