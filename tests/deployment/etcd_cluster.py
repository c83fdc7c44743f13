"""Two coordinators that share a catalog in etcd, and their workers."""

from tests.cluster import Cluster


class EtcdCluster(Cluster):
    """`server` leads and `standby` does not. The first leader reaches etcd by `route`."""

    def __init__(self, cuboid, etcd, workers, *flags, route=None):
        self.etcd = etcd
        self._route = route or etcd.url
        self._folders = {}
        super().__init__(cuboid, workers, *flags)

    def start_coordinators(self):
        self.server = self._start("c0", self._route, "127.0.0.1:0")
        self.server.read_log_until("leading")
        self.standby = self._start("c1", self.etcd.url, "127.0.0.1:0")
        return f"{self.server.address},{self.standby.address}"

    def _start(self, folder, etcd, listen):
        server = self.cuboid.server(folder, "--etcd", etcd, *self.flags, listen=listen)
        self._folders[server.address] = folder
        return server

    def await_takeover(self):
        self.standby.read_log_until("leading")
        self.server, self.standby = self.standby, self.server

    def restart_server(self):
        """Kills the leader, spares the other the wait for its lease, and brings it back."""
        self.server.kill()
        self.etcd.control("del", "/cuboid/leader")
        self.await_takeover()
        address = self.standby.address
        self.standby = self._start(self._folders[address], self.etcd.url, address)
