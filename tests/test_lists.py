"""Every list costs the same whether the tables are short or long. benchmarks/lists.py times the same requests."""

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from benchmarks import history, questions
from core.paging import PAGE_SIZE
from core.spans import BLOCK

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL plans by the table's size")
STEP = 100  # instructions of SQLite's virtual machine


def costs(count, asked):
    """The queries and the steps of each request, with `count` rows in each table."""
    found, steps = {}, []
    with transaction.atomic():
        history.fill_audit_log(count)
        history.fill_estate(count)
        clients = {reader: questions.client(reader) for reader in questions.READERS}
        connection.connection.set_progress_handler(lambda: steps.append(1), STEP)
        try:
            for reader, url in asked:
                steps.clear()
                with CaptureQueriesContext(connection) as queries:
                    assert clients[reader].get(url).status_code == 200, url
                found[reader, url] = len(queries), len(steps)
        finally:
            connection.connection.set_progress_handler(None, 0)
        transaction.set_rollback(True)
    return found


def test_no_list_does_more_work_in_longer_tables(db, settings):
    settings.API_REQUESTS_PER_MINUTE, settings.ALLOWED_HOSTS = 0, ["localhost"]
    asked = [
        (reader, url)
        for path in questions.LISTS
        for reader, url in questions.about(path)
        # A page has the filters of its API list, and the two engineers differ only in their conversations.
        if ("/api/" in url or "?" not in url) and (reader != "engineer" or "conversations" in url)
    ]
    short, long = costs(BLOCK, asked), costs(3 * BLOCK, asked)
    grown = []
    for (reader, url), (queries, steps) in long.items():
        few_queries, few_steps = short[reader, url]
        # That time falls at another place in its block.
        slack = BLOCK * 8 // STEP if f"since={questions.LAST_MONTH}" in url else 10
        if queries > min(few_queries, PAGE_SIZE // 2) or steps > 1.5 * few_steps + slack:
            grown.append(f"{reader} {url}: {few_queries} to {queries} queries, {few_steps} to {steps} steps")
    assert not grown, "\n".join(grown)
