"""The Kubernetes API, through lightkube. Import this module only when a cluster is called."""

import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import httpx2
import lightkube
import msgspec
from lightkube import operators
from lightkube.config.client_adapter import user_auth
from lightkube.resources import apps_v1
from lightkube.types import PatchType

from integrations import http
from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.kubernetes import credentials
from integrations.kubernetes.config import Workload

TIMEOUT_S = 10
MAX_BODY = 8 * 1024 * 1024
PAGE_SIZE = 200
MAX_ITEMS = 5000
UNREADABLE = "The answer was too large, or not from Kubernetes. Check the server's address."

CURES = {
    401: "Renew the credentials that Seconder uses for this cluster.",
    403: "The Role that Seconder needs is in docs/kubernetes.md.",
    404: "Check `kind`, `name` and `namespace` in the services file.",
}
OPERATORS: dict[str, Any] = {
    "In": operators.in_,
    "NotIn": operators.not_in,
    "Exists": lambda _: operators.exists(),
    "DoesNotExist": lambda _: operators.not_exists(),
}

Resource = dict[str, Any]
Items = list[Resource]


class Refused(IntegrationError):
    """The API server answered with an error."""

    def __init__(self, response: http.Response) -> None:
        body = response.json()
        message = body.get("message") if isinstance(body, dict) else None
        said = f"HTTP {response.status}: {one_line(str(message), 400)}" if message else response.brief
        cure = CURES.get(response.status, "")
        super().__init__(f"Kubernetes answered {said}. {cure}".strip(), retryable=response.retryable)
        self.status = response.status


class _Transport(httpx2.BaseTransport):
    """lightkube's own bounds neither time nor size, cannot tell NotSent from NoAnswer, and resends after a 401."""

    def __init__(self, tls: ssl.SSLContext) -> None:
        self._tls = tls

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        response = http.request(
            request.method,
            str(request.url),
            timeout_s=TIMEOUT_S,
            headers={k: v for k, v in request.headers.items() if k in ("authorization", "content-type")},
            content=request.read(),
            max_body=MAX_BODY,
            tls=self._tls,
        )
        if not response.ok:
            raise Refused(response)
        return httpx2.Response(response.status, content=response.body, extensions={"original": response})


@contextmanager
def _decoding(failure: type[IntegrationError] = IntegrationError) -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise failure(UNREADABLE) from None


class Client:
    """Reaches one workload, and what else is in its namespace. A `kind` is a class of `lightkube.resources`."""

    def __init__(self, workload: Workload) -> None:
        self._workload, self._kind = workload, getattr(apps_v1, workload.kind)
        self._config, tls = credentials.load(workload)
        self._transport = _Transport(tls)
        self._api = lightkube.Client(
            self._config, workload.namespace, field_manager="seconder", transport=self._transport
        )

    def read(self) -> Resource:
        with _decoding():
            found: Resource = self._api.get(self._kind, self._workload.name).to_dict()
        if not {"metadata", "spec", "status"} <= found.keys():
            raise IntegrationError(UNREADABLE)
        return found

    def patch(self, change: Resource | Sequence[Resource], *, dry_run: bool = False) -> Resource:
        """A strategic merge, or a list as a JSON patch. Returns the workload as it then is.

        Sent once. After NoAnswer, or Refused with a 5xx, it may have been applied.
        """
        kind = PatchType.STRATEGIC if isinstance(change, dict) else PatchType.JSON
        body: Any = change
        with _decoding(http.NoAnswer):
            changed = self._api.patch(self._kind, self._workload.name, body, patch_type=kind, dry_run=dry_run)
            found: Resource = changed.to_dict()
        return found

    def list(
        self, kind: Any, selector: Resource | None = None, *, namespace: Any = None
    ) -> tuple[list[Resource], bool]:
        """The items that a label selector matches, and whether there were more than may be read.

        `namespace` names another than the workload's, or is `*` for all.
        """
        selector = selector or {}
        labels: Any = [*selector.get("matchLabels", {}).items()]
        for term in selector.get("matchExpressions", []):
            labels.append((term["key"], OPERATORS[term["operator"]](term.get("values"))))
        with _decoding():
            listed = self._api.list(kind, namespace=namespace, labels=labels, chunk_size=PAGE_SIZE)
            items = [*islice(listed, MAX_ITEMS + 1)]
        return [item.to_dict() for item in items[:MAX_ITEMS]], len(items) > MAX_ITEMS

    def list_verbatim(self, plural: str, labels: dict[str, str]) -> Sequence[Resource]:
        """Of the group `apps`. lightkube would drop the fields that are newer than its models."""
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        path = f"apis/apps/v1/namespaces/{self._workload.namespace}/{plural}"
        return self.scan(path, labelSelector=selector)[0]

    def fetch(self, path: str, **params: str | int) -> Resource:
        """As the server sent it, which is much quicker than through lightkube's models."""
        body = self._get(path, params).json()
        if not (isinstance(body, dict) and "metadata" in body):
            raise IntegrationError(UNREADABLE)
        return body

    def scan(self, path: str, **selectors: str) -> tuple[Items, bool]:
        """Fetches a list page by page, and says whether there were more than may be read."""
        items: Items = []
        token = ""
        while len(items) < MAX_ITEMS:
            page = self.fetch(path, limit=PAGE_SIZE, **selectors, **{"continue": token})
            items += page.get("items") or []
            if not (token := page["metadata"].get("continue", "")):
                break
        return items, bool(token)

    def log(self, pod: str, **options: str | int | bool) -> http.Response:
        """Not lightkube's `log`, which cannot ask for a container's previous run."""
        return self._get(f"api/v1/namespaces/{self._workload.namespace}/pods/{pod}/log", options)

    def _get(self, path: str, params: dict[str, Any]) -> http.Response:
        server, auth = self._config.cluster.server, user_auth(self._config.user)
        with httpx2.Client(base_url=server, auth=auth, transport=self._transport) as api:
            original: http.Response = api.get(path, params=params).extensions["original"]
        return original
