from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Outcome:
    """`done` says that it ran, not that its target is well. `unknown` is for a person to settle.

    An executor raises IntegrationError instead only while it has changed nothing.
    """

    status: Literal["done", "failed", "unknown"]
    summary: str
    body: str = ""  # a command's standard output, or a server's answer
    stderr: str = ""
    cut: bool = False
    timed_out: bool = False
    retryable: bool = False
    left_changes: bool = False  # it failed, but only after it had changed its target

    @property
    def output(self) -> str:
        return "\n".join(text.strip() for text in (self.body, self.stderr) if text.strip())
