"""A loaded incident with no opening time says nothing of how long incidents take."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from incidents import actions
from incidents.models import Incident
from reports import report
from tests.support import factories


@pytest.mark.parametrize("from_first_release", [False, True])
def test_it_is_left_out_of_the_report(load, engineer, from_first_release):
    end = timezone.now() - timedelta(days=1)
    rows = [f"Timed,SEV2,{end - timedelta(hours=2)},{end}"] * 5 + [f"Undated,SEV2,,{end}"] * 6
    load("incidents", "\n".join(["title,severity,opened_at,resolved_at", *rows, "Still open,SEV2,,"]))
    if from_first_release:
        Incident.objects.update(undated=False)
        import_module("incidents.migrations.0004_undated_incidents").mark(apps, None)
    actions.mark_resolved(Incident.objects.get(title="Still open"))
    assert report.build(engineer, 30).to_resolve.times == [timedelta(hours=2)] * 5
    draft = factories.api(engineer).get("/api/v1/incidents/INC-006/postmortem/").text
    assert "**Opened:** not known" in draft
    assert ", after " not in draft
