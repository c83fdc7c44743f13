"""Drives headless Chromium through its DevTools pipe. It can reach nothing but 127.0.0.1."""

import base64
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess

from tests.harness import TIMEOUT_SECONDS, eventually

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-sync",
    "--disable-features=MediaRouter,OptimizationHints,NetworkTimeServiceQuerying",
    "--disable-crash-reporter",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--no-first-run",
    "--no-pings",
    "--window-size=1360,1000",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),  # it refuses to start as root otherwise
]


class Browser:
    """One tab. `events` collects what the browser has said unasked."""

    def __init__(self, folder):
        self._pipe, far = socket.socketpair()
        self._pipe.settimeout(TIMEOUT_SECONDS)
        command = [CHROMIUM, *FLAGS, f"--user-data-dir={folder}"]
        with far:
            self._popen = subprocess.Popen(
                ["sh", "-c", 'exec "$@" 3<&0 4>&0 </dev/null', "-", *command],
                env={"PATH": os.defpath, "HOME": str(folder)},
                stdin=far,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._unread = b""
        self._ids = itertools.count(1)
        self._session = {}
        self.events = []

    def __enter__(self):
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Log", "Network", "Runtime":
            self.call(f"{domain}.enable")
        return self

    def __exit__(self, *_):
        self._pipe.close()  # which asks it to end
        try:
            self._popen.wait(10)
        except subprocess.TimeoutExpired:
            os.killpg(self._popen.pid, signal.SIGKILL)
            self._popen.wait()

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._pipe.recv(1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **parameters):
        request = {"id": next(self._ids), "method": method, "params": parameters, **self._session}
        self._pipe.sendall(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != request["id"]:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def open(self, url):
        self.call("Page.navigate", url="about:blank")
        self.events.clear()
        self.call("Page.navigate", url=url)
        eventually(lambda: self.evaluate("location.host && document.readyState") == "complete")

    def each(self, selector, member="textContent"):
        """A member of each element that matches."""
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{found}].map(element => element.{member})")

    def _said(self, *methods):
        self.evaluate("0")
        return [event["params"] for event in self.events if event.get("method") in methods]

    def requests(self):
        return [said["request"]["url"] for said in self._said("Network.requestWillBeSent")]

    def complaints(self):
        """Uncaught exceptions, failed requests and breaches of the content security policy."""
        said = self._said("Runtime.exceptionThrown", "Log.entryAdded")
        return [one for one in said if "entry" not in one or one["entry"]["level"] == "error"]

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
