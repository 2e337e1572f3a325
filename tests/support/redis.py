"""A real Redis for tests: `with Redis() as server: settings.REDIS_URL = server.url()`."""

from benchmarks import servers
from tests.support.http import certificate
from tests.support.programs import need


class Redis(servers.Redis):
    def _find(self):
        return need(*self.places())


class TlsRedis(Redis):
    """Speaks only TLS, with a certificate for 127.0.0.1 that is its own authority."""

    def _command(self):
        self.cert, key = certificate(self.folder)
        tls = f"--port 0 --tls-port {self.port} --tls-cert-file {self.cert} --tls-key-file {key}"
        return [*super()._command(), *tls.split(), "--tls-auth-clients", "no"]

    def url(self):
        return f"{super().url().replace('redis:', 'rediss:')}?ssl_ca_certs={self.cert}"
