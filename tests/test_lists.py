"""No list makes more queries as its tables grow. benchmarks/lists.py times the same requests."""

from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from benchmarks import history, questions
from core.web.paging import PAGE_SIZE


def count_queries(rows, asked):
    found = {}
    with transaction.atomic():
        history.fill_audit_log(rows)
        history.fill_catalog(rows)
        clients = {reader: questions.client(reader) for reader in questions.READERS}
        for reader, url in asked:
            with CaptureQueriesContext(connection) as queries:
                assert clients[reader].get(url).status_code == 200, url
            found[reader, url] = len(queries)
        transaction.set_rollback(True)
    return found


def test_no_list_makes_more_queries_in_longer_tables(db, settings):
    settings.API_REQUESTS_PER_MINUTE, settings.ALLOWED_HOSTS = 0, ["localhost"]
    asked = [
        (reader, url)
        for path in questions.LISTS
        for reader, url in questions.about(path)
        # A page has the filters of its API list, and the two engineers differ only in their conversations.
        if ("/api/" in url or "?" not in url) and (reader != "engineer" or "conversations" in url)
    ]
    short, long = count_queries(1000, asked), count_queries(3000, asked)
    assert {
        key: (short[key], many) for key, many in long.items() if many > min(short[key], PAGE_SIZE // 2)
    } == {}
