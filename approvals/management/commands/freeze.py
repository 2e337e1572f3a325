from typing import Any

from django.core.management.base import CommandParser

from approvals.freezes import freezing
from approvals.models import Freeze
from audit.recording import COMMAND_LINE, audited
from core import commands
from core.errors import NotFound, Refusal, listing
from core.text import quote, storable
from incidents.models import Service


def _service(name: str) -> Service:
    if found := Service.objects.filter(name=storable(name).strip().lower()).first():
        return found
    names = Service.objects.values_list("name", flat=True)
    raise NotFound(f"There is no service {quote(name)}. Services: {listing(names)}.")


class Command(commands.Command):
    help = "Freeze writes, for everything or one service; lift a freeze; or list them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("service", nargs="?", help="Default: everything.")
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("--reason", help="Freeze, and show this on every page.")
        what.add_argument("--lift", action="store_true")
        what.add_argument("--list", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        service = None if options["service"] is None else _service(options["service"])
        if options["lift"]:
            with audited():
                found = Freeze.objects.filter(service=service).first()
                if found is None:
                    raise Refusal("not_frozen", f"There is no freeze on {service or 'everything'} to lift.")
                freezing.remove(found, actor=COMMAND_LINE)
        elif not options["list"]:
            freezing.impose(service, options["reason"], actor=COMMAND_LINE)
        lines = [f"{one}, by {one.set_by}: {one.reason}" for one in Freeze.objects.select_related("service")]
        self.say("\n".join(lines) or "Nothing is frozen.")
