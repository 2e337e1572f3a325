"""Acts as the shop's monitoring: it sees symptoms, and reports them through Seconder's public API."""

import fcntl
import json
from pathlib import Path
from typing import Any, NamedTuple

import httpx
from django.core.management.base import CommandError

from seconder.demo.faults import Fault, Shop, wait_until

ACCESS_FILE = "monitor.json"
TEST_ORDERS = 2


class Report(NamedTuple):
    incident: str
    url: str
    is_new: bool


def grant_access(folder: Path, *, url: str, token: str) -> None:
    draft = folder / f"{ACCESS_FILE}.draft"
    draft.write_text(json.dumps({"url": url, "token": token}))
    draft.replace(folder / ACCESS_FILE)


def break_and_report(shop: Shop, fault: Fault) -> Report:
    """Returns once the fault shows in Seconder and in the logs, and has an open incident."""
    try:
        with (shop.folder / ACCESS_FILE).open() as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # two at once would each find no incident, and open one
            access = json.load(file)
            fault.inflict(shop)
            return _report(shop, fault, access["url"], access["token"])
    except FileNotFoundError:
        raise CommandError("The demo is still starting. Try again once it has printed its address.") from None
    except httpx.HTTPError as error:
        raise CommandError(f"No incident was opened: {str(error).splitlines()[0]}") from None


def _report(shop: Shop, fault: Fault, url: str, token: str) -> Report:
    def api(method: str, path: str, **options: Any) -> Any:
        headers = {"Authorization": f"Bearer {token}"}
        response = shop.http.request(method, f"{url}/api/v1/{path}", headers=headers, **options)
        return response.raise_for_status().json()

    def noticed() -> bool:
        status = {service["name"]: service["status"] for service in api("GET", "services/")["results"]}
        return status[fault.cause] == "down" and status[fault.noticed_on] in ("degraded", "down")

    failed = sum(shop.order() != httpx.codes.OK for _ in range(TEST_ORDERS))
    wait_until(noticed, f"Seconder's health check to notice {fault.noticed_on}")
    for known in api("GET", "incidents/", params={"service": fault.noticed_on})["results"]:
        if known["status"] != "resolved":
            return Report(known["id"], f"{url}/incidents/{known['id']}/", is_new=False)
    symptoms = (
        f"The health check of {fault.noticed_on} is failing. {failed} of {TEST_ORDERS} test orders failed."
    )
    new = {"service": fault.noticed_on, "title": fault.title, "severity": fault.severity, "summary": symptoms}
    opened = api("POST", "incidents/", json=new)["id"]
    return Report(opened, f"{url}/incidents/{opened}/", is_new=True)
