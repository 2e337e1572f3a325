"""The real `seconder demo`, as a subprocess on a free port and a data folder of its own."""

import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from seconder.demo.layout import service_url
from tests.support.stack import Stack


class Demo(Stack):
    command = "demo"
    ready_when = "demo break"
    defaults = {}

    def __init__(self, scratch, **env):
        super().__init__(scratch, **env)
        self.folder = self.data_dir / "demo"

    @property
    def passwords(self):
        return dict(re.findall(r"^  (oncall|approver|admin) +(\S+) ", self.output, re.MULTILINE))

    def get(self, service, path):
        """Asks one of the shop's services directly."""
        return httpx.get(service_url(self.folder, service) + path, trust_env=False, timeout=30)

    def pid(self, service):
        return self.get(service, "/healthz").json()["pid"]


@contextmanager
def running_demo(scratch=None, env=None, *, measured=False):
    """Yields a Demo once it has printed its banner. `env` adds to the environment."""
    with (
        tempfile.TemporaryDirectory(prefix="seconder demo ") as temporary,
        Demo(Path(scratch or temporary).resolve(), measured=measured, **env or {}) as demo,
    ):
        yield demo.start()
