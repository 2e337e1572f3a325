from datetime import timedelta

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import F


def mark(apps: Apps, schema_editor: object) -> None:
    """A loaded incident with no opening time was given its resolution's, or else the time of the load."""
    loaded = apps.get_model("incidents", "Incident").objects.filter(opened_by=None, alert_state="")
    loaded.filter(opened_at=F("resolved_at")).update(undated=True)
    loads = apps.get_model("audit", "Entry").objects.filter(event="incidents.loaded")
    for time in loads.values_list("time", flat=True):
        loaded.filter(opened_at__range=(time - timedelta(minutes=1), time)).update(undated=True)


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial"), ("incidents", "0003_posters_and_scopes")]

    operations = [migrations.RunPython(mark, migrations.RunPython.noop)]
