"""test_databases.py repeats these on PostgreSQL."""

from datetime import UTC, datetime

import pytest
from django.db import transaction

from audit.models import Entry
from audit.recording import audited, record
from tests.audit.support import audit, write


def test_an_entry_needs_the_lock(db):
    with transaction.atomic(), pytest.raises(RuntimeError, match="audited"):
        record("test.happened", actor="erin", target="x")


def test_a_rolled_back_entry_leaves_no_gap(db):
    write()
    with audited():
        write()
        transaction.set_rollback(True)
    assert write().seq == 2
    assert "intact: 2 entries" in audit("verify")


def test_what_a_database_would_refuse_or_respell_is_settled_before_hashing(db):
    odd = {
        "nul\0": "half \ud83d",
        "nan": float("nan"),
        "big": 10**30,
        "when": datetime(2025, 1, 1, tzinfo=UTC),
    }
    write(actor="a\0" + " " * 200, target="t" * 400, odd=odd)
    entry = Entry.objects.get()
    assert (entry.actor, entry.target) == ("a\ufffd…", "t" * 299 + "…")
    assert entry.data["odd"] == {
        "nul\ufffd": "half \ufffd",
        "nan": "nan",
        "big": 10**30,
        "when": "2025-01-01T00:00:00Z",
    }
    assert "intact" in audit("verify")


def test_secrets_never_enter_the_log(db):
    entry = write(target="https://bob:hunter2secret@db/x", output="password=hunter2secret")
    assert "hunter2secret" not in str(entry.link)
