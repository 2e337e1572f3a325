from typing import Any

from django.db.backends.sqlite3 import base

from core.databases.reuse import Reusing


class DatabaseWrapper(Reusing, base.DatabaseWrapper):
    def can_reuse(self, kept: Any) -> bool:
        return not kept.in_transaction
