"""Reads which groups give which roles and teams, and checks the settings at start-up."""

import csv

from authlib.common.security import is_secure_transport
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from accounts.models import Role
from core.errors import listing
from core.text import quote

MAX_TEAM = 100


def _pairs(variable: str, text: str) -> list[tuple[str, str]]:
    """`group=value`, with commas between. A pair that holds a comma, as an LDAP name does, goes in quotes."""
    pairs = []
    for row in csv.reader(text.splitlines(), skipinitialspace=True):
        for item in filter(str.strip, row):
            group, _, value = (part.strip() for part in item.rpartition("="))
            if not group or ";" in group or not 0 < len(value) <= MAX_TEAM:
                raise ImproperlyConfigured(
                    f"{variable} takes GROUP=NAME, with commas between, not {quote(item)}."
                )
            pairs.append((group, value))
    return pairs


def roles() -> list[tuple[str, str]]:
    return [(group, role.lower()) for group, role in _pairs("SECONDER_OIDC_ROLES", settings.OIDC_ROLES)]


def teams() -> list[tuple[str, str]]:
    return _pairs("SECONDER_OIDC_TEAMS", settings.OIDC_TEAMS)


def check() -> None:
    needed = {name: getattr(settings, f"OIDC_{name}") for name in ("ISSUER", "CLIENT_ID", "ROLES")}
    if not any(needed.values()):
        return
    if missing := [f"SECONDER_OIDC_{name}" for name, value in needed.items() if not value]:
        raise ImproperlyConfigured(f"Single sign-on also needs {' and '.join(missing)}.")
    if not is_secure_transport(settings.OIDC_ISSUER):
        raise ImproperlyConfigured(
            "SECONDER_OIDC_ISSUER must start with https://, unless it is on this machine."
        )
    if "/.well-known/" in settings.OIDC_ISSUER:
        raise ImproperlyConfigured("SECONDER_OIDC_ISSUER is the part of that address before /.well-known/.")
    for _, role in roles():
        if role not in Role.values:
            raise ImproperlyConfigured(
                f"SECONDER_OIDC_ROLES takes GROUP=ROLE, and {quote(role)} is no role. Roles: {listing(Role.values)}."
            )
    teams()
