from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support import factories
from tests.support.target import Target

RUNBOOK = """\
## Steps

1. Read the logs.
2. If the log says `disk is full`, do not restart it. Free some space.
3. If the log says `pool exhausted`, restart inventory.
"""


def write_log(path, error):
    """Half an hour of calm, then two minutes of this error, up to now."""
    now = timezone.now()
    lines = [
        f"{now - timedelta(seconds=ago):%Y-%m-%dT%H:%M:%SZ} {f'ERROR {error}' if ago < 120 else 'INFO served'}\n"
        for ago in range(1800, 0, -10)
    ]
    path.write_text("".join(lines))


@pytest.fixture
def shop(db, tmp_path):
    """INC-001 is on checkout, which is failing because inventory is."""

    def build(error="connection pool exhausted", *, runbook=RUNBOOK, summary="", **options):
        inventory = Target(tmp_path, runbook="service-down", **options).create()
        checkout = Target(tmp_path, "checkout", depends_on=[inventory.service]).create()
        write_log(inventory.log, error)
        write_log(checkout.log, "call to inventory failed: HTTP 503")
        if runbook:
            factories.runbook(body=runbook)
        factories.incident(checkout.service, title="Orders fail", summary=summary)
        return inventory

    return build
