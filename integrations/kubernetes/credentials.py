"""Finds a cluster and the credentials for it, in a kubeconfig or in the pod that Seconder runs in.

lightkube's own loader would break the manual: it merges no files, ignores keys that it does not know, and runs a
plugin with our whole environment and no time limit.
"""

import json
import os
import ssl
from base64 import b64decode, b64encode
from pathlib import Path
from typing import Any

import msgspec
import yaml
from lightkube import ConfigError, KubeConfig, SingleConfig
from lightkube.config.client_adapter import verify_cluster
from lightkube.config.kubeconfig import SERVICE_ACCOUNT
from lightkube.config.models import Cluster, User

from integrations import process
from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.http import valid_url
from integrations.kubernetes.config import Workload

PLUGIN_TIMEOUT_S = 15
# A credential plugin gets its cloud's variables, and none of Seconder's.
PLUGIN_VARIABLES = ("AWS_", "AZURE_", "AAD_", "CLOUDSDK_", "GOOGLE_APPLICATION_", "HTTPS_PROXY", "NO_PROXY")
# Ignoring one of these would connect by another route, or as someone else, than the file says.
UNSUPPORTED = ("proxy-url", "tls-server-name", "auth-provider", "username", "as")

Section = dict[str, Any]


def load(workload: Workload) -> tuple[SingleConfig, ssl.SSLContext]:
    """Reads everything afresh, because tokens rotate."""
    try:
        config = _find(workload).get()
        assert config
        assert config.user
        tls = verify_cluster(config.cluster, config.user, config.abs_file)
    except ssl.SSLError:
        raise IntegrationError("A certificate or key for Kubernetes is not valid, unencrypted PEM.") from None
    except ConfigError as error:
        raise IntegrationError(f"Could not read the pod's service account: {error}.") from None
    except OSError as error:
        raise IntegrationError(f"Could not read {error.filename or 'ca.crt'}: {error.strerror}.") from None
    except (yaml.YAMLError, msgspec.MsgspecError, ValueError, LookupError, TypeError, AttributeError):
        # A parser's message would quote the file, and with it a token.
        raise IntegrationError("The kubeconfig is malformed. Check it with `kubectl config view`.") from None
    # Python 3.13 turns this on, and it rejects the authorities that older clusters made for themselves.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return config, tls


def _find(workload: Workload) -> KubeConfig:
    named = [workload.kubeconfig] if workload.kubeconfig else os.getenv("KUBECONFIG", "").split(os.pathsep)
    if not any(named) and not workload.context and "KUBERNETES_SERVICE_HOST" in os.environ:
        return KubeConfig.from_service_account(SERVICE_ACCOUNT)
    files = [Path(name) for name in named if name] or [Path.home() / ".kube/config"]
    documents = {file: yaml.safe_load(file.read_bytes()) or {} for file in files if file.exists()}
    if not documents:
        raise IntegrationError(f"There is no kubeconfig at {files[0]}. Set `kubeconfig`, or KUBECONFIG.")
    choices = [workload.context, *(document.get("current-context") for document in documents.values())]
    if not (chosen := next(filter(None, choices), None)):
        raise IntegrationError("The kubeconfig has no current context. Set `context` on the workload.")
    context = _section(documents, "context", chosen)
    cluster = _section(documents, "cluster", context["cluster"])
    user = _section(documents, "user", context["user"]) if context.get("user") else {}
    valid_url(cluster["server"])  # lightkube would fall back to localhost:8080
    if certificate := user.get("client-certificate-data"):
        user.setdefault("client-key-data", certificate)  # one file may hold both
    if b"ENCRYPTED" in b64decode(user.get("client-key-data", "")):
        raise ssl.SSLError  # OpenSSL would ask for the password on the terminal
    return KubeConfig.from_one(cluster=msgspec.convert(cluster, Cluster), user=msgspec.convert(user, User))


def _section(documents: dict[Path, Section], kind: str, name: str) -> Section:
    """As with kubectl, the first file to define a name wins."""
    for file, document in documents.items():
        for entry in document.get(f"{kind}s") or []:
            if entry["name"] == name:
                stated = {key: value for key, value in (entry[kind] or {}).items() if value}
                return _inlined(stated, file.parent)
    raise IntegrationError(f"The kubeconfig has no {kind} named {name}.")


def _inlined(section: Section, folder: Path) -> Section:
    """Replaces paths, which are relative to the section's own file, and a plugin with what they give."""
    if unsupported := [key for key in UNSUPPORTED if key in section]:
        raise IntegrationError(
            f"The kubeconfig uses `{unsupported[0]}`, which Seconder does not support. "
            "Give it a direct address with a token, a client certificate or an exec plugin."
        )
    for key in ("certificate-authority", "client-certificate", "client-key"):
        if (path := section.pop(key, None)) and f"{key}-data" not in section:
            section[f"{key}-data"] = b64encode((folder / path).read_bytes()).decode()
    if path := section.pop("tokenFile", None):
        section["token"] = (folder / path).read_text().strip()
    if (plugin := section.pop("exec", None)) and "token" not in section:
        issued = _run_plugin(plugin, folder)
        section["token"] = issued.get("token") or None
        for key, pem in (("client-certificate", "clientCertificateData"), ("client-key", "clientKeyData")):
            if issued.get(pem):
                section[f"{key}-data"] = b64encode(issued[pem].encode()).decode()
    return section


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
