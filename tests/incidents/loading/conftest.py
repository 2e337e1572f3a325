import io

import pytest
from django.core.management import call_command


@pytest.fixture
def load(db, tmp_path):
    """Writes `text` to a file, or a dict of texts to a folder, loads it, and gives what was printed."""

    def load(kind, text, *options, name=None):
        path = tmp_path / (name or {"services": "services.yaml", "runbooks": "docs"}.get(kind, f"{kind}.csv"))
        for file, content in (
            {path / n: t for n, t in text.items()} if isinstance(text, dict) else {path: text}
        ).items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content)
        output = io.StringIO()
        call_command("load", kind, str(path), *options, stdout=output)
        return output.getvalue()

    return load
