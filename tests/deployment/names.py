"""Names for the hosts of a `Network`."""

import shlex


class Names:
    def __init__(self, network, file):
        self._network = network
        self._file = file

    def assign(self, **hosts):
        """In place of all so far, also for the processes that are running."""
        lines = (f"{self._network.address(host)} {name}\n" for name, host in hosts.items())
        self._file.write_text("".join(lines))

    def wrapper(self, host):
        """Runs the command after it on that host, with these names as its /etc/hosts."""
        mount = f'mount --bind {shlex.quote(str(self._file))} /etc/hosts && exec "$@"'
        return *self._network.wrapper(host), "unshare", "--mount", "sh", "-c", mount, "sh"
