"""A proxy on loopback that holds back one of a coordinator's writes to etcd."""

import contextlib
import socket
import threading

WRITE = b"/cuboid/writes"  # which each names
DATA, HEADERS = 0, 1


class Trap:
    """Once it has sprung, nothing more of the coordinator's gets through."""

    def __init__(self, endpoint):
        host, port = endpoint.split(":")
        self._etcd = host, int(port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.endpoint = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._writes_to_pass = None
        self._held = None
        self.sprung = threading.Event()

    def __enter__(self):
        self._spawn(self._accept)
        return self

    def __exit__(self, *_):
        for each in self._sockets:
            with contextlib.suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)

    def set(self, after=0):
        self._writes_to_pass = after

    def release(self):
        """Sends etcd the write, late. It must be small enough for one frame."""
        upstream, frames = self._held
        upstream.sendall(frames)

    @staticmethod
    def _spawn(job, *arguments):
        def run():
            with contextlib.suppress(OSError):
                job(*arguments)

        threading.Thread(target=run, daemon=True).start()

    def _accept(self):
        while True:
            client, _ = self._listener.accept()
            upstream = socket.create_connection(self._etcd)
            self._sockets += [client, upstream]
            self._spawn(self._pass_requests, client, upstream)
            self._spawn(self._pass_answers, upstream, client)

    @staticmethod
    def _pass_answers(upstream, client):
        while data := upstream.recv(1 << 16):
            with contextlib.suppress(OSError):
                client.sendall(data)

    def _pass_requests(self, client, upstream):
        """HTTP/2: a preface, then frames that start with their length and their type."""
        with client.makefile("rb") as stream:
            upstream.sendall(stream.read(24))
            frames = b""
            while (head := stream.read(9)) and not self.sprung.is_set():
                frame = head + stream.read(int.from_bytes(head[:3]))
                frames += frame
                if self._is_caught(frame):
                    self._held = upstream, frames
                    self.sprung.set()
                # Headers wait for their data, since etcd counts a call's timeout from them.
                elif frames[3] != HEADERS or head[3] == DATA:
                    upstream.sendall(frames)
                    frames = b""

    def _is_caught(self, frame):
        # A write begins with its conditions, after the frame's head and the message's.
        if self._writes_to_pass is None or WRITE not in frame[:48]:
            return False
        self._writes_to_pass -= 1
        return self._writes_to_pass < 0
