"""The entry point: Django's command runner, with failures told in one line."""

import errno
import os
import sys
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import Error

from audit.receipts import receipt_format
from core.commands import Command, describe

CANNOT_WRITE = (errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOSPC, errno.EDQUOT)
HELP_WORDS: tuple[list[str], ...] = ([], ["help"], ["--help"], ["-h"])
VERSION_WORDS = (["version"], ["--version"])  # which Django would answer with its own


def main() -> None:
    if receipt_format.run_if_asked(sys.argv[1:]):
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "seconder.settings"
    os.environ["NOSETPS"] = "1"  # or Celery would rename each worker's process
    try:
        django.setup()
        if sys.argv[1:] in HELP_WORDS:
            sys.stdout.write(overview())
        elif sys.argv[1:] in VERSION_WORDS:
            sys.stdout.write(f"{version('seconder')}\n")
        else:
            execute_from_command_line(["seconder", *sys.argv[1:]])
        sys.stdout.flush()
    except BrokenPipeError:  # as in `seconder doctor | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more, at exit
        sys.exit(141)
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if error.errno not in CANNOT_WRITE:
            raise
        sys.exit(f"Error: Cannot use {error.filename or 'a file'}: {error.strerror}.")
    except Error as error:  # from one of Django's own commands
        sys.exit(f"Error: {describe(error)}")
    except KeyboardInterrupt:
        sys.exit(130)


def overview() -> str:
    """Our commands alone; Django's own list buries them among thirty others."""
    lines = ["Usage: seconder COMMAND [--help], or seconder --version", ""]
    for name, app in sorted(get_commands().items()):
        if not app.startswith("django.") and isinstance(command := load_command_class(app, name), Command):
            lines.append(f"  {name:<10} {command.help}")
    return "\n".join([*lines, "", "Django's own commands work too: seconder help --commands", ""])
