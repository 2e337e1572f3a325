"""Lets `seconder doctor` ask about an executor, without a way to run one."""

from integrations import executors
from integrations.restart import Restart


def executor(restart: Restart) -> str:
    return executors.check(restart)
