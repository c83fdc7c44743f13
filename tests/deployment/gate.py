"""A TCP relay on loopback, which counts the bytes that pass and can hold them up."""

import contextlib
import math
import socket
import threading


class Gate:
    """A context manager. Once `allowed` bytes have passed, either way, the rest waits."""

    def __init__(self, port):
        self._target = "127.0.0.1", port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self._changed = threading.Condition()
        self._allowed = math.inf
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.passed = 0
        self.holding = threading.Event()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()

    def allow(self, more_bytes=math.inf):
        with self._changed:
            self._allowed = self.passed + more_bytes
            self._changed.notify_all()

    def await_holding(self):
        assert self.holding.wait(60), f"only {self.passed} bytes came"

    def cut(self):
        """Ends all connections, and refuses new ones."""
        for each in list(self._sockets):
            with each, contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self.allow()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(self._target)
                self._sockets += ends
                for way in ends, ends[::-1]:
                    threading.Thread(target=self._relay, args=way, daemon=True).start()

    def _relay(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                with self._changed:
                    while self.passed >= self._allowed:
                        self.holding.set()
                        self._changed.wait()
                    self.passed += len(data)
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_WR)
