"""On-commit hooks in a test whose transaction is never committed."""

from django.db import connection, connections, transaction


def run_hooks_without_committing(monkeypatch):
    """Each hook runs when it would in production: as the product's outermost `atomic` ends, or at once outside any.

    Django's `captureOnCommitCallbacks` runs them only when the test says so, which is too late for a turn that
    waits for the read that it queued.
    """
    mine, depth = connections["default"], len(connection.atomic_blocks)
    register, leave = transaction.on_commit, transaction.Atomic.__exit__

    def run_due():
        if connections["default"] is mine and len(mine.atomic_blocks) == depth:
            due, mine.run_on_commit = mine.run_on_commit, []
            for _, hook, _ in due:
                hook()

    def on_commit(hook):
        register(hook)
        run_due()

    def exit_(block, *error):
        leave(block, *error)
        run_due()

    monkeypatch.setattr(transaction, "on_commit", on_commit)
    monkeypatch.setattr(transaction.Atomic, "__exit__", exit_)
