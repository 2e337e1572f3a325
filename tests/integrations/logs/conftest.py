import pytest

from integrations.logs import LogSource, blocks, logfile
from tests.integrations.logs.loki_server import PATH, Loki
from tests.support.http import Server


@pytest.fixture
def write(tmp_path):
    """Writes a log file, and returns the source of all files written so far."""

    def write(content, name="app.log", **settings):
        if isinstance(content, list):
            content = "".join(f"{line}\n" for line in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return LogSource(files=[f"{tmp_path}/**/*"], **{"timezone": "UTC", **settings})

    return write


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Makes a few kilobytes cross as many boundaries as gigabytes do."""
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 256)
    monkeypatch.setattr(blocks, "SPAN_BYTES", 1024)
    monkeypatch.setattr(logfile, "PARSE_BYTES", 64)
    monkeypatch.setattr(logfile, "DISORDER_BYTES", 1024)


@pytest.fixture
def bytes_read(monkeypatch):
    sizes = []
    clean = blocks.Blocks._clean
    monkeypatch.setattr(
        blocks.Blocks, "_clean", lambda self, chunk: sizes.append(len(chunk)) or clean(self, chunk)
    )
    return sizes


@pytest.fixture
def server(monkeypatch):
    with Server() as server:
        monkeypatch.setenv("LOKI_URL", server.url)
        monkeypatch.delenv("LOKI_TENANT", raising=False)
        monkeypatch.delenv("LOKI_TOKEN", raising=False)
        yield server


@pytest.fixture
def loki(server):
    loki = Loki()
    server.on(PATH, loki)
    return loki
