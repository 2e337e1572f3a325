import os
import signal
import threading


def stop_with_parent() -> None:
    """supervisord holds the other end of each child's standard input, which closes however it dies."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
