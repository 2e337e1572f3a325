"""No list makes a query for each row. benchmarks/lists.py times the same requests on long tables."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks import history, questions
from core.web.paging import PAGE_SIZE


def test_no_list_makes_a_query_for_each_row(db, settings):
    settings.API_REQUESTS_PER_MINUTE, settings.ALLOWED_HOSTS = 0, ["localhost"]
    history.fill_audit_log(10 * PAGE_SIZE)
    history.fill_catalog(10 * PAGE_SIZE)
    clients = {reader: questions.client(reader) for reader in questions.READERS}
    for path in questions.LISTS:
        for reader, url in questions.about(path):
            if "?" not in url:
                with CaptureQueriesContext(connection) as queries:
                    assert clients[reader].get(url).status_code == 200, url
                assert len(queries) <= PAGE_SIZE // 2, (reader, url)
