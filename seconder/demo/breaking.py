"""Causes a fault, and waits for Seconder to notice it by itself."""

import fcntl
from typing import Any, NamedTuple

import httpx
from django.core.management.base import CommandError

from seconder.demo.faults import Fault, Shop, wait_until
from seconder.demo.shop import ACCESS_FILE


class Report(NamedTuple):
    incident: str
    url: str
    is_new: bool


def break_and_wait(shop: Shop, fault: Fault) -> Report:
    """Returns once the fault shows in the logs, and has an open incident with a firing alert."""
    try:
        with (shop.folder / ACCESS_FILE).open() as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # one fault at a time
            return _break(shop, fault)
    except FileNotFoundError:
        raise CommandError("The demo is still starting. Try again once it has printed its address.") from None
    except httpx.HTTPError as error:
        raise CommandError(f"Seconder did not answer as expected: {str(error).splitlines()[0]}") from None


def _break(shop: Shop, fault: Fault) -> Report:
    def incidents() -> list[Any]:
        known = shop.api("reader", "GET", "incidents/", params={"service": fault.noticed_on})["results"]
        return [each for each in known if each["status"] != "resolved"]

    def firing() -> list[str]:
        return [each["id"] for each in incidents() if each["alert_state"] == "firing"]

    before = [each["id"] for each in incidents()]
    if fault.needs_orders and shop.order() != httpx.codes.OK:
        raise CommandError("Orders are failing already, which would hide this fault. Cure that first.")
    fault.inflict(shop)
    shop.order()
    found = wait_until(firing, f"an incident on {fault.noticed_on}")[0]
    return Report(found, f"{shop.access['url']}/incidents/{found}/", is_new=found not in before)
