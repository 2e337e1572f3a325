"""A real Prometheus and a real Alertmanager, on loopback."""

import json
import subprocess
from contextlib import contextmanager

from integrations import health
from tests.support.programs import eventually, free_port, need


@contextmanager
def _serving(program, folder, config, *flags, port=None):
    address, log = f"127.0.0.1:{port or free_port()}", folder / "log"
    (folder / "config.yml").write_text(json.dumps(config))
    argv = [program, "--config.file=config.yml", f"--web.listen-address={address}", *flags]
    check = health.HealthCheck(url=f"http://{address}/-/ready")

    def ready():
        assert server.poll() is None, log.read_text()
        return health.probe(check).status == "operational"

    with log.open("w") as output, subprocess.Popen(argv, cwd=folder, stderr=output) as server:
        try:
            eventually(ready, program)
            yield f"http://{address}"
        finally:
            server.kill()


def prometheus(folder, config, history=None, port=None):
    """Yields its address. `history` maps each series to its values by time."""
    program = need("prometheus")
    if history:
        lines = [
            f"{name} {value} {time.timestamp():.0f}\n"
            for name, values in history.items()
            for time, value in values.items()
        ]
        (folder / "history").write_text("".join(lines) + "# EOF\n")
        backfill = [need("promtool"), "tsdb", "create-blocks-from", "openmetrics", "history", "data"]
        subprocess.run(backfill, cwd=folder, check=True, capture_output=True)
    return _serving(program, folder, config, "--storage.tsdb.path=data", port=port)


def alertmanager(folder, config):
    """Yields its address."""
    program = need("prometheus-alertmanager", "alertmanager")
    return _serving(program, folder, config, "--storage.path=data", "--cluster.listen-address=")
