"""Counts that wait in memory and reach the database every few seconds, so that counting takes no lock there."""

import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from django.db import Error

K = TypeVar("K")
V = TypeVar("V")

FLUSH_EVERY_S = 2


class WriteBuffer(Generic[K, V]):
    """`merge` adds up two values of one key. `store` writes all that it is given, or nothing."""

    def __init__(self, merge: Callable[[V, V], V], store: Callable[[dict[K, V]], None]) -> None:
        self._merge, self._store = merge, store
        self.clear()
        os.register_at_fork(after_in_child=self.clear)  # the parent stores these

    def clear(self) -> None:
        self._waiting: dict[K, V] = {}
        self._lock = threading.Lock()

    def add(self, values: dict[K, V]) -> None:
        with self._lock:
            for key, value in values.items():
                self._waiting[key] = self._merge(self._waiting[key], value) if key in self._waiting else value

    def flush(self) -> None:
        with self._lock:
            taken, self._waiting = self._waiting, {}
        try:
            if taken:
                self._store(taken)
        except Error:
            self.add(taken)
            raise
