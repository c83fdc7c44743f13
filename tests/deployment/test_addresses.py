"""Workers whose names come to stand for other addresses, as those of pods do."""

from tests.deployment.names import Names

OPEN = "--insecure", "--listen", "0.0.0.0:7470"


def test_a_worker_keeps_its_name_and_its_blocks_at_a_new_address(cuboid, tmp_path, network):
    names = Names(network, tmp_path / "hosts")

    def start(host, *arguments):
        return cuboid.start(*arguments, wrapper=names.wrapper(host))

    def start_worker(host, name):
        flags = "--data", name, "--join", "server:7470", "--advertise", name, "--threads", 1
        return start(host, "worker", *flags, *OPEN).await_listening()

    names.assign(server=0, first=1, second=2)
    start(0, "server", "--data", "db", "--workers", 0, *OPEN).await_listening()
    start_worker(1, "first")
    second = start_worker(2, "second")
    shell = start(0, "--format", "json", "--connect", "server:7470")
    shell.query("SET block_size = 4; CREATE MATRIX A AS ones(32, 32);")
    product = "LET B = A @ A; SELECT sum(B) AS s;"  # for which each fetches from the other
    assert shell.query(product)[0].rows == [[32**3]]

    second.kill()
    network.partition(2)
    names.assign(server=0, first=1, second=3)
    start_worker(3, "second")
    assert shell.query(product)[0].rows == [[32**3]]
    [workers] = shell.query("SHOW WORKERS;")
    assert workers.column("address") == ["first:7470", "second:7470"]
    assert workers.column("state") == ["up", "up"]
