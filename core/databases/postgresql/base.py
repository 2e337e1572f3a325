import select
from typing import Any

from django.db.backends.postgresql import base
from psycopg.pq import TransactionStatus

from core.databases.reuse import Reusing


class DatabaseWrapper(Reusing, base.DatabaseWrapper):
    def can_reuse(self, kept: Any) -> bool:
        if kept.pgconn.transaction_status != TransactionStatus.IDLE:
            return False
        # To an idle connection, a server says only goodbye. A failed keep-alive probe shows here too.
        news = select.poll()
        news.register(kept.fileno(), select.POLLIN)
        return not news.poll(0)
