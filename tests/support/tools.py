"""A team's folder of tools, loaded as start-up loads it."""

from textwrap import dedent

import yaml

from agent.governor import policy as policies
from agent.governor import sequence
from agent.governor.request import Caller
from agent.tools import registry
from approvals import operations
from seconder import startup

IMPORTS = "from seconder.tools import Context, ToolError, tool\n"


def read(person, tool, /, **arguments):
    """One call through the governor, as from the API."""
    return sequence.run(Caller(person, "api"), tool, arguments)


class ToolFolder:
    def __init__(self, parent, settings):
        self.path, self.policy, self.settings = parent / "tools", parent / "policy.yaml", settings
        self.path.mkdir()
        self._before = [(held, dict(held)) for held in (registry.tools, operations.registry)]

    def write(self, files):
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            text = dedent(content).lstrip("\n") if isinstance(content, str) else yaml.safe_dump(content)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)

    def load(self, files=None, *, policy=None):
        """Writes these files, and does what a restart would. Returns the tools by name."""
        self.unload()
        self.write(files or {})
        self.settings.AGENT_TOOLS_DIR = str(self.path)
        if policy is not None:
            self.policy.write_text(policy if isinstance(policy, str) else yaml.safe_dump(policy))
            self.settings.AGENT_POLICY_FILE = str(self.policy)
        startup.add_the_operators_tools()
        return registry.tools

    def python(self, code, **options):
        return self.load({"mine.py": IMPORTS + dedent(code)}, **options)

    def unload(self):
        policies._read.cache_clear()
        for held, before in self._before:
            held.clear()
            held.update(before)
