"""Rows and clients for tests."""

from django.test import Client
from rest_framework.test import APIClient

from accounts import tokens
from accounts.models import Team, User
from audit.models import Entry
from incidents.models import Incident, Runbook, Service
from incidents.service_settings import ServiceSettings

PASSWORD = "correct horse battery"


def team(name):
    return Team.objects.get_or_create(name=name)[0]


def user(name, *roles, teams=()):
    made = User(username=name, **{f"is_{role}": True for role in roles})
    made.set_password(PASSWORD)
    made.save()
    made.teams.set(map(team, teams))
    return made


def service(name="inventory", *, owner=None, depends_on=(), **fields):
    """Sections of the services file (`logs`, `health`, `restart`, `approval`…) are given as in the file."""
    sections = {key: fields.pop(key) for key in list(fields) if key in ServiceSettings.model_fields}
    config = ServiceSettings.model_validate(sections).model_dump(mode="json", exclude_defaults=True)
    made = Service.objects.create(name=name, owner=owner and team(owner), config=config, **fields)
    made.depends_on.set(depends_on)
    return made


def incident(service=None, *, number=None, title="Stock lookups fail", severity="SEV2", **fields):
    number = number or Incident.objects.count() + 1
    return Incident.objects.create(number=number, service=service, title=title, severity=severity, **fields)


def runbook(slug="service-down", body="1. Read the logs.\n2. Restart the service.\n", title="Service down"):
    return Runbook.objects.create(slug=slug, title=title, path=f"{slug}.md", body=body)


def browser(person):
    """Django's test client, signed in."""
    client = Client()
    client.force_login(person)
    return client


def api(person):
    client = APIClient(headers={"Authorization": f"Bearer {tokens.issue(person, actor='test')}"})
    client.default_format = "json"
    return client


def events(prefix=""):
    return list(
        Entry.objects.filter(event__startswith=prefix).order_by("seq").values_list("event", flat=True)
    )


def drop_audit_triggers(connection):
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("DROP TRIGGER IF EXISTS audit_entry_no_change ON audit_entry")
        else:
            for name in ("update", "delete", "replace"):
                cursor.execute(f"DROP TRIGGER IF EXISTS audit_entry_no_{name}")
