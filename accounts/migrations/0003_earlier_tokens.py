import json
from typing import Any

from django.db import migrations
from django.db.models import Q


def fill(apps: Any, schema_editor: Any) -> None:
    """The audit log says who minted each token, and another person could mint one only for a sender.

    A token from the command line whose owner has since gained roles keeps them until it expires.
    """
    Token, User = apps.get_model("accounts", "Token"), apps.get_model("accounts", "User")
    people = {user.username: user for user in User.objects.all()}
    for entry in apps.get_model("audit", "Entry").objects.filter(
        event="token.created", actor__in=list(people)
    ):
        minted = Token.objects.filter(pk=json.loads(entry.data_json)["number"])
        minted.exclude(user=people[entry.actor]).update(minted_by=people[entry.actor], only_sends=True)
    others = {f"user__is_{role}": False for role in ("engineer", "approver", "auditor", "admin")}
    Token.objects.filter(Q(expires_at=None) | Q(user__is_sender=True, **others)).update(only_sends=True)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_resets_and_token_minters"), ("audit", "0001_initial")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
