"""deploy/compose.yaml, as the real Compose reads it, with its services run as real processes."""

import json
import os
import subprocess

from tests.deployment.containers import Engine
from tests.harness import ROOT

WORKERS = ["worker1", "worker2", "worker3"]


def configure(home, **variables):
    command = ["docker-compose", "-f", ROOT / "deploy/compose.yaml", "config", "--format=json"]
    variables |= {"PATH": os.environ["PATH"], "HOME": home}
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=60)


def services(home, **variables):
    done = configure(home, CUBOID_TOKEN="secret", **variables)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout.replace("$$", "$"))["services"]


def health_check(service):
    form, script = service["healthcheck"]["test"]
    assert form == "CMD-SHELL"
    return "sh", "-c", script


def up(engine, services):
    """Returns the containers once they are healthy."""
    for host, name in enumerate(services, 1):
        engine.publish(name, host)
    containers = {}
    for host, (name, service) in enumerate(services.items(), 1):
        mounts = {path: engine.volume(f"{name}-tmpfs") for path in service["tmpfs"]}
        mounts |= {each["target"]: engine.volume(each["source"]) for each in service["volumes"]}
        hostname = service.get("hostname", f"unnamed{host}")
        containers[name] = engine.run(
            hostname, host, service["command"], service["environment"], mounts
        )
    for name, service in services.items():
        containers[name].await_success(*health_check(service))
    return containers


def test_a_token_is_required(tmp_path):
    done = configure(tmp_path)
    assert done.returncode != 0
    assert "CUBOID_TOKEN is missing a value" in done.stderr


def test_ports_are_published_on_loopback_alone(tmp_path):
    ports = [port for each in services(tmp_path).values() for port in each.get("ports", [])]
    assert [(port["host_ip"], port["target"]) for port in ports] == [
        ("127.0.0.1", 7470),
        ("127.0.0.1", 7471),
    ]


def test_variables_set_the_workers_limits(tmp_path):
    found = services(tmp_path, WORKER_MEMORY="3g", WORKER_CPUS="4")
    for name in WORKERS:
        assert (int(found[name]["mem_limit"]), found[name]["cpus"]) == (3 << 30, 4)


def test_the_services_form_a_cluster_that_outlasts_its_containers(cuboid, network, tmp_path):
    engine, found = Engine(cuboid, network), services(tmp_path)
    containers = up(engine, found)
    coordinator = containers["coordinator"]
    addresses = coordinator.query("SHOW WORKERS")[0].column("address")
    assert sorted(addresses) == [f"{name}:7480" for name in WORKERS]
    coordinator.query("SET block_size = 64; CREATE MATRIX A AS ones(512, 512)")
    assert coordinator.query("SHOW MATRICES")[0].column("replicas") == [2]
    assert coordinator.execute("env", "-u", "CUBOID_TOKEN", "cuboid", "-c", "SELECT 1").status == 3

    coordinator.process.kill()
    assert containers["worker1"].execute(*health_check(found["worker1"])).status != 0
    for container in containers.values():
        container.process.kill()
    # Each gets another's address.
    containers = up(engine, dict(reversed(found.items())))
    assert containers["coordinator"].query("SELECT sum(A @ A.T)")[0].rows == [[512**3]]
