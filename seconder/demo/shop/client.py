"""How one of the shop's processes calls another."""

import json
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from seconder.demo.shop import PORTS_FILE

HEALTH_TIMEOUT_S = 2


class Unavailable(Exception):
    """A request cannot be served now. The message says why."""


def port_of(name: str) -> int:
    return int(json.loads(Path(PORTS_FILE).read_text())[name])


class Client:
    def __init__(self, name: str, timeout_s: float) -> None:
        self.name = name
        self.port = port_of(name)
        self.timeout_s = timeout_s

    def post(self, path: str, **fields: object) -> None:
        code, _ = self._request("POST", f"{path}?{urlencode(fields)}", self.timeout_s)
        if code != 200:
            raise Unavailable(f"call to {self.name} failed: HTTP {code}")

    def check(self) -> None:
        _, health = self._request("GET", "/healthz", HEALTH_TIMEOUT_S)
        if health["status"] != "ok":
            raise Unavailable(f"dependency {self.name} is {health['status']}")

    def _request(self, method: str, target: str, timeout_s: float) -> tuple[int, Any]:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=timeout_s)
        try:
            connection.request(method, target)
            response = connection.getresponse()
            return response.status, json.load(response)
        except TimeoutError:
            raise Unavailable(f"call to {self.name} timed out after {timeout_s:g} s") from None
        except (OSError, HTTPException, ValueError) as error:
            raise Unavailable(f"call to {self.name} failed: {error}") from None
        finally:
            connection.close()
