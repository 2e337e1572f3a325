"""The few calls that Seconder makes to the Kubernetes API."""

import json
from typing import Any

from integrations import http
from integrations.errors import IntegrationError
from integrations.excerpts import one_line
from integrations.kubernetes.config import Workload
from integrations.kubernetes.credentials import find_access

TIMEOUT_S = 10
MAX_BODY = 8 * 1024 * 1024
PAGE_SIZE = 200
MAX_PAGES = 25

CURES = {
    401: "Renew the credentials that Seconder uses for this cluster.",
    403: "The Role that Seconder needs is in docs/kubernetes.md.",
    404: "Check `kind`, `name` and `namespace` in the services file.",
}

Resource = dict[str, Any]


class Refused(IntegrationError):
    """The API server answered with an error."""

    def __init__(self, response: http.Response) -> None:
        body = response.json()
        message = body.get("message") if isinstance(body, dict) else None
        said = f"HTTP {response.status}: {one_line(str(message), 400)}" if message else response.brief
        cure = CURES.get(response.status, "")
        super().__init__(f"Kubernetes answered {said}. {cure}".strip(), retryable=response.retryable)
        self.status = response.status


class Client:
    """Reaches one workload, and what else is in its namespace."""

    def __init__(self, workload: Workload) -> None:
        self._access = find_access(workload)
        self._core = f"/api/v1/namespaces/{workload.namespace}"
        self._path = f"/apis/apps/v1/namespaces/{workload.namespace}/{workload.kind.lower()}s/{workload.name}"

    def read(self) -> Resource:
        return _resource(self._call("GET", self._path, {}))

    def patch(self, change: Resource, *, dry_run: bool = False) -> None:
        params = {"fieldManager": "seconder"} | ({"dryRun": "All"} if dry_run else {})
        self._call("PATCH", self._path, params, json.dumps(change))

    def list(self, plural: str, **filters: str) -> tuple[list[Resource], bool]:
        """The items, and whether there were more than may be read."""
        items: list[Resource] = []
        params = {**filters, "limit": str(PAGE_SIZE)}
        for _ in range(MAX_PAGES):
            page = _resource(self._call("GET", f"{self._core}/{plural}", params))
            items += page["items"]
            if not page["metadata"].get("continue"):
                return items, False
            params["continue"] = page["metadata"]["continue"]
        return items, True

    def log(self, pod: str, **options: str) -> http.Response:
        return self._call("GET", f"{self._core}/pods/{pod}/log", options)

    def _call(
        self, method: str, path: str, params: dict[str, str], patch: str | None = None
    ) -> http.Response:
        headers = {"Authorization": f"Bearer {self._access.token}"} if self._access.token else {}
        if patch:
            headers["Content-Type"] = "application/strategic-merge-patch+json"
        response = http.request(
            method,
            self._access.server + path,
            timeout_s=TIMEOUT_S,
            headers=headers,
            params=params,
            content=patch,
            max_body=MAX_BODY,
            tls=self._access.tls,
        )
        if not response.ok:
            raise Refused(response)
        return response


def _resource(response: http.Response) -> Resource:
    body = response.json()
    if not isinstance(body, dict) or "metadata" not in body:
        raise IntegrationError(
            "The answer was too large, or not from Kubernetes. Check the server's address."
        )
    return body
