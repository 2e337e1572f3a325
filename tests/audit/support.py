"""Writing a log, and doing to it what the owner of its database could."""

import io
import subprocess
import sys
from pathlib import Path

from django.core.management import CommandError, call_command
from django.db import connection

from audit.models import Entry
from audit.recording import audited, record
from tests.support import factories
from tests.support.stack import Stack

ROOT = Path(__file__).parents[2]


def write(count=1, event="test.happened", actor="erin", target="inventory", **more):
    with audited():
        return [record(event, actor=actor, target=target, **more) for _ in range(count)][-1]


def sql(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)


def tamper(*statements):
    factories.drop_audit_triggers(connection)
    for statement in statements:
        sql(statement)


def rehash(first, last=None):
    """Makes the chain look sound from entry `first` to `last`, or to its end."""
    factories.drop_audit_triggers(connection)
    previous = Entry.objects.filter(seq__lt=first).order_by("seq").last()
    for entry in Entry.objects.filter(seq__range=(first, last or 10**9)).order_by("seq"):
        entry.previous_hash = previous.hash if previous else "0" * 64
        entry.hash = entry.link.true_hash()
        entry.save()
        previous = entry


def audit(*arguments, errors=None):
    """What `seconder audit` prints."""
    output = io.StringIO(newline="")
    call_command("audit", *map(str, arguments), stdout=output, stderr=errors or io.StringIO())
    return output.getvalue()


def refusal(*arguments):
    """What it says on exiting with 1."""
    try:
        output = audit(*arguments)
    except CommandError as error:
        assert error.returncode == 1  # noqa: PT017
        return str(error)
    raise AssertionError(f"It passed: {output}")


class Installation(Stack):
    def python(self, *arguments, **env):
        """Starts Python with this installation's settings."""
        env = {**self.env, "DJANGO_SETTINGS_MODULE": "seconder.settings", **env}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([sys.executable, *arguments], cwd=ROOT, env=env, text=True, **pipes)
