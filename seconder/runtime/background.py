"""What every long-running process does beside its job."""

from django.conf import settings

from audit import attempts
from core import metrics, pool
from core.jobs.periodic import repeat
from core.write_buffer import FLUSH_EVERY_S


def start(*, forks: bool = False) -> None:
    if not forks:
        pool.start()
    report_counts()
    repeat(attempts.buffer.flush, every_s=FLUSH_EVERY_S, wait_first=True)
    if settings.TRACES_URL:
        from seconder.runtime import traces  # slow to import

        traces.export()


def report_counts() -> None:
    """Again in each forked worker, since a thread does not survive a fork."""
    repeat(metrics.buffer.flush, every_s=FLUSH_EVERY_S, wait_first=True)
