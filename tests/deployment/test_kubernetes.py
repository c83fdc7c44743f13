"""The Helm chart, installed on a real control plane, with its pods run as real processes."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest

from tests.certificates import follow_the_manual
from tests.deployment.containers import Engine
from tests.deployment.etcd import Etcd
from tests.deployment.kubelet import Kubelet, container_of
from tests.deployment.kubernetes import CHART, ControlPlane, Namespace
from tests.deployment.seaweed import BUCKET, Seaweed
from tests.harness import ROOT, eventually
from tools.namespaces import Network

COORDINATOR = "cuboid-coordinator-0"
WORKERS = [f"cuboid-worker-{n}" for n in range(3)]
STORE = "SET block_size = 64; CREATE MATRIX A AS ones(512, 512)"
READ = "SELECT sum(A @ A.T) AS total"
TOTAL = [[512**3]]
SPARE_HOST = 6

FETCH = """
import pathlib, ssl, sys, urllib.request
token = pathlib.Path("/etc/cuboid/tokens/read-token").read_text()
request = urllib.request.Request(sys.argv[1], headers={"Authorization": "Bearer " + token})
context = ssl.create_default_context(cafile="/etc/cuboid/tls/ca.crt")
print(urllib.request.urlopen(request, context=context).read().decode())
"""


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    with ControlPlane(tmp_path_factory.mktemp("kubernetes")) as running:
        yield running


@pytest.fixture
def namespace(plane):
    return Namespace(plane)


@pytest.fixture
def engine(cuboid):
    with Network(SPARE_HOST) as network:
        yield Engine(cuboid, network)


@pytest.fixture
def kubelet(namespace, engine):
    return Kubelet(engine, namespace)


def render(*settings, release="cuboid"):
    flags = [f"--set={setting}" for setting in ("image.repository=cuboid", *settings)]
    command = ["helm", "template", release, CHART, *flags]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def workers_of(container):
    """Each pod's row of SHOW WORKERS."""
    (table,) = container.query("SHOW WORKERS")
    return {(row["address"] or "").partition(".")[0]: row for row in table.records}


def await_workers(container):
    def all_are_up():
        shown = container.execute("cuboid", "--format=csv", "-c", "SHOW WORKERS").stdout
        return shown.count(",up,") == len(WORKERS)

    eventually(all_are_up, 60)


def test_the_chart_passes_lint_and_has_the_programs_version(cuboid):
    command = ["helm", "lint", "--strict", CHART, "--set=image.repository=cuboid"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout
    version = cuboid.command("--version").stdout.split()[1]
    assert set(re.findall(r'image: "(.*)"', render().stdout)) == {f"cuboid:{version}"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("image.repository=", "image.repository is required"),
        ("copies=4", "copies is 4, but worker.replicas is only 3"),
        ("copies=0", "/copies"),
        ("worker.memory=4GB", "/worker/memory"),
        ("worker.memory=4096", "/worker/memory"),
        ("worker.memory=512M", "worker.memory is 512M, and must be at least 512Mi"),
        ("coordinator.memory=0.1Gi", "coordinator.memory is 0.1Gi"),
        ("worker.cpus=500m", "/worker/cpus"),
        ("worker.gpus=-1", "/worker/gpus"),
        ("worker.replica=5", "'replica' not allowed"),
        ("coordinator.replicas=2", "several coordinators need etcd.endpoints"),
        ("coordinator.replicas=2,etcd.endpoints={a:1},service.type=NodePort", "single coordinator"),
        ("etcd.endpoints={etcd}", "/etcd/endpoints/0"),
        ("etcd.secret=a", "need etcd.endpoints"),
        ("etcd.endpoints={a:1},etcd.clientCertificate=true", "needs etcd.secret"),
        ("tls.enabled=false,tls.secret=a", "need tls.enabled"),
        ("tls.secret=a,tls.names={b}", "cannot be added"),
        ("s3.roots={bucket}", "/s3/roots/0"),
        ("s3.secret=a", "s3.roots is empty"),
    ],
)
def test_a_bad_value_is_refused_by_name(settings, cause):
    done = render(settings)
    assert done.returncode != 0
    assert cause in done.stderr


@pytest.mark.parametrize("release", ["1st", "a.b", "x" * 34])
def test_a_name_that_no_service_or_pod_could_have_is_refused(release):
    assert "choose another name for the release" in render(release=release).stderr


@pytest.mark.parametrize(
    ("limit", "mebibytes"),
    [("512Mi", 256), ("1Gi", 768), ("2.5Gi", 2048), ("10G", 7628), ("4Ti", 3355443)],
)
def test_the_memory_limit_sets_the_budget(limit, mebibytes):
    assert f"- --memory={mebibytes}MiB\n" in render(f"worker.memory={limit}").stdout


def test_the_manual_names_every_value():
    def paths(schema, prefix=""):
        for key, inner in schema["properties"].items():
            if "properties" in inner:
                yield from paths(inner, f"{key}.")
            elif key != "global":
                yield prefix + key

    page = (ROOT / "docs/containers.md").read_text(encoding="utf-8")
    for path in paths(json.loads((CHART / "values.schema.json").read_text())):
        assert f"`{path}" in page or "`" + re.sub(r"^(coordinator|worker)", "ROLE", path) in page


def test_the_default_release_serves_with_tls_and_tokens(namespace, kubelet):
    pods = namespace.install()
    assert list(pods) == [COORDINATOR, *WORKERS]
    assert set(namespace.all("pvc")) == {f"data-{name}" for name in pods}
    kubelet.start_all(pods)
    coordinator = kubelet.containers[COORDINATOR]

    domain = f"{namespace.name}.svc.cluster.local"
    workers = workers_of(coordinator)
    assert sorted(workers) == WORKERS
    for name, worker in workers.items():
        assert worker["address"] == f"{name}.cuboid-worker.{domain}:7480"
        assert (worker["state"], worker["threads"]) == ("up", 2)
        assert worker["memory_bytes"] == 3276 << 20
        assert container_of(pods[name])["resources"]["limits"] == {"memory": "4Gi"}
    coordinator.query(STORE)
    assert coordinator.query("SHOW MATRICES")[0].column("replicas") == [2]

    client = kubelet.containers[WORKERS[0]]
    reader = "--token-file=/etc/cuboid/tokens/read-token"
    assert client.query(READ, reader, f"--connect=cuboid.{domain}:7470")[0].rows == TOTAL
    assert coordinator.query(READ, "--connect=127.0.0.1:7470")[0].rows == TOTAL
    assert "read-only" in client.execute("cuboid", reader, "-c", "DROP MATRIX A").stderr
    for variable in "CUBOID_TOKEN_FILE", "CUBOID_TLS_CA":
        assert client.execute("env", "-u", variable, "cuboid", "-c", "SELECT 1").status == 3
    metrics = client.execute(sys.executable, "-c", FETCH, f"https://cuboid.{domain}:7471/metrics")
    assert 'cuboid_workers{state="up"} 3' in metrics.stdout, metrics.stderr
    assert coordinator.execute("ls", "/etc/cuboid/tls").stdout.split() == [
        *("ca.crt", "tls.crt", "tls.key")
    ]

    for container in kubelet.containers.values():
        container.signal(signal.SIGTERM)
        assert container.process.wait().status == 0
    kubelet.start_all(pods)
    assert kubelet.containers[COORDINATOR].query(READ)[0].rows == TOTAL


@pytest.mark.parametrize("tls", [True, False])
def test_probes_tell_a_working_process_from_one_that_is_frozen_or_alone(namespace, kubelet, tls):
    pods = namespace.install(copies=1, worker={"replicas": 1}, tls={"enabled": tls})
    kubelet.start_all(pods)
    for name, container in reversed(kubelet.containers.items()):
        assert kubelet.passes(name, "readinessProbe")
        assert kubelet.passes(name, "livenessProbe")
        container.signal(signal.SIGSTOP)
        assert not kubelet.passes(name, "livenessProbe")
        container.signal(signal.SIGCONT)

    kubelet.containers[COORDINATOR].process.kill()
    assert not kubelet.passes(WORKERS[0], "startupProbe")
    assert kubelet.passes(WORKERS[0], "livenessProbe")


def test_a_pod_that_returns_at_another_address_is_the_same_worker(namespace, kubelet):
    pods = namespace.install(copies=1)
    kubelet.start_all(pods)
    coordinator, moved = kubelet.containers[COORDINATOR], WORKERS[1]
    assert coordinator.query(f"{STORE}; {READ}")[0].rows == TOTAL
    before = workers_of(coordinator)[moved]
    assert before["stored_bytes"] > 0

    kubelet.containers[moved].process.kill()
    kubelet.start(pods[moved], SPARE_HOST)
    kubelet.await_startup(moved)
    after = workers_of(coordinator)[moved]
    assert (after["worker"], after["address"]) == (before["worker"], before["address"])
    assert coordinator.query(READ)[0].rows == TOTAL


def test_a_worker_is_drained_as_the_manual_says(namespace, kubelet):
    kubelet.start_all(namespace.install(copies=1))
    coordinator, last = kubelet.containers[COORDINATOR], kubelet.containers[WORKERS[-1]]
    coordinator.query(STORE)
    assert workers_of(coordinator)[WORKERS[-1]]["stored_bytes"] > 0
    last.execute("cuboid", "worker", "--drain")  # it may be cut short, as its container ends
    assert last.process.wait().status == 0
    assert sorted(coordinator.query("SHOW WORKERS")[0].column("state")) == ["drained", "up", "up"]
    assert coordinator.query(READ)[0].rows == TOTAL


def test_a_standby_takes_over_through_an_etcd_with_tls(namespace, kubelet, engine, tmp_path):
    address, wrapper = engine.network.address(0), engine.network.wrapper(0)
    certificate, key = tmp_path / "etcd.crt", tmp_path / "etcd.key"
    make = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=etcd "
        f"-addext subjectAltName=IP:{address} -keyout {key} -out {certificate}"
    )
    subprocess.run(make.split(), check=True, capture_output=True)
    files = {"ca.crt": certificate, "tls.crt": certificate, "tls.key": key}
    namespace.create_secret("etcd", {name: file.read_text() for name, file in files.items()})

    with Etcd(tmp_path / "etcd", address, wrapper, (certificate, key, certificate)) as etcd:
        pods = namespace.install(
            coordinator={"replicas": 2},
            etcd={"endpoints": [etcd.url], "secret": "etcd", "clientCertificate": True},
        )
        assert set(namespace.all("pvc")) == {f"data-{name}" for name in WORKERS}
        assert set(namespace.all("services")) == {"cuboid-coordinator", "cuboid-worker"}
        kubelet.start_all(pods)
        client = kubelet.containers[WORKERS[0]]
        client.query(STORE)
        keys = etcd.items("/")
        assert keys
        assert all(key.startswith(f"/cuboid/{namespace.name}/cuboid") for key in keys)

        def leads(name):
            command = "cuboid", "--connect=127.0.0.1:7470", "-c", "SELECT 1"
            return kubelet.containers[name].execute(*command).status == 0

        coordinators = [name for name in pods if name not in WORKERS]
        assert all(kubelet.passes(name, "readinessProbe") for name in coordinators)
        (leader,) = filter(leads, coordinators)
        kubelet.containers[leader].process.kill()
        await_workers(client)
        assert client.query(READ)[0].rows == TOTAL


def test_coordinator_and_workers_reach_s3(namespace, kubelet, engine, tmp_path):
    network, root = engine.network, f"s3://{BUCKET}/team"
    with Seaweed(tmp_path / "s3", network.address(0), network.wrapper(0)) as service:
        variables = service.environment
        namespace.create_secret("keys", {k: v for k, v in variables.items() if "_KEY" in k})
        s3 = {"endpoint": variables["AWS_ENDPOINT_URL"], "region": variables["AWS_REGION"]}
        kubelet.start_all(namespace.install(s3=s3 | {"roots": [root], "secret": "keys"}))
        for container in kubelet.containers.values():
            assert container.execute("printenv", "AWS_EC2_METADATA_DISABLED").stdout == "true\n"

        # It is the workers that read a folder of several parts.
        client = kubelet.containers[COORDINATOR]
        for part in range(3):
            client.query(f"COPY (ones(10, 4)) TO '{root}/parts/{part}.parquet'")
        read = f"CREATE MATRIX P FROM '{root}/parts/'; SELECT sum(P)"
        assert client.query(read)[0].rows == [[120]]
        outside = client.execute("cuboid", "-c", f"COPY P TO 's3://{BUCKET}/other.csv'")
        assert "--file-root" in outside.stderr


def test_secrets_of_ones_own_are_used(namespace, kubelet, tmp_path):
    own = tmp_path / "own"
    follow_the_manual(own)
    make = (
        "openssl req -x509 -key key.pem -subj /CN=cuboid -out cert.pem -CA ca.pem -CAkey ca.key "
        f"-addext subjectAltName=DNS:*.cuboid-coordinator.{namespace.name}.svc.cluster.local"
    )
    subprocess.run(make.split(), cwd=own, check=True, capture_output=True)
    tokens = {name: (own / name).read_text() for name in ("token", "read-token")}
    namespace.create_secret("mine", tokens)
    files = {"ca.crt": "ca.pem", "tls.crt": "cert.pem", "tls.key": "key.pem"}
    namespace.create_secret("ours", {key: (own / name).read_text() for key, name in files.items()})

    kubelet.start_all(namespace.install(tokens={"secret": "mine"}, tls={"secret": "ours"}))
    assert not {"cuboid-tokens", "cuboid-tls"} & set(namespace.all("secrets"))
    assert kubelet.containers[COORDINATOR].query(f"{STORE}; {READ}")[0].rows == TOTAL


def test_an_upgrade_keeps_the_secrets_and_a_new_name_keeps_the_authority(namespace):
    namespace.install()
    tokens, tls = namespace.secret("cuboid-tokens"), namespace.secret("cuboid-tls")
    assert len(set(tokens.values())) == 2
    assert len(namespace.install(worker={"replicas": 4})) == 5
    assert (namespace.secret("cuboid-tokens"), namespace.secret("cuboid-tls")) == (tokens, tls)

    before = namespace.get("statefulset", "cuboid-coordinator")["spec"]["template"]
    namespace.install(worker={"replicas": 4}, tls={"names": ["db.example.com"]})
    assert namespace.get("statefulset", "cuboid-coordinator")["spec"]["template"] != before
    renewed = namespace.secret("cuboid-tls")
    assert renewed["ca.crt"] == tls["ca.crt"]
    check = ["openssl", "x509", "-noout", "-checkhost", "db.example.com"]
    assert "does match" in subprocess.check_output(check, input=renewed["tls.crt"], text=True)


def test_only_one_worker_at_a_time_can_be_evicted(namespace):
    namespace.install()
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    for name in WORKERS:
        patch = json.dumps({"status": status})
        namespace.kubectl("patch", "pod", name, "--subresource=status", "--patch", patch)
    eventually(lambda: namespace.get("pdb", "cuboid-worker")["status"]["currentHealthy"] == 3)

    def evict(name):
        path = f"/api/v1/namespaces/{namespace.name}/pods/{name}/eviction"
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        return namespace.run("kubectl", "create", "--raw", path, "--filename=-", stdin=eviction)

    assert evict(WORKERS[0]).returncode == 0
    assert "disruption budget" in evict(WORKERS[1]).stderr


def test_gpus_and_placement_reach_the_pods(namespace):
    namespace.kubectl("create", "serviceaccount", "mine")
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "nvidia"}
    namespace.kubectl("create", "--filename=-", stdin=runtime | {"metadata": {"name": "nvidia"}})
    toleration = {"key": "gpu", "operator": "Exists"}
    term = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"a": "b"}}}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    pods = namespace.install(
        image={"repository": "mine/cuboid", "tag": "7", "pullSecrets": ["pull"]},
        serviceAccountName="mine",
        service={"type": "NodePort", "annotations": {"a": "b"}},
        coordinator={"annotations": {"c": "d"}, "args": ["--worker-timeout=5"]},
        worker={
            "gpus": 2,
            "runtimeClassName": "nvidia",
            "storage": {"size": "1Ti", "className": "fast"},
            "args": ["--gpu-memory=4GB"],
            "annotations": {"e": "f"},
            "nodeSelector": {"card": "big"},
            "tolerations": [toleration],
            "affinity": affinity,
        },
    )
    coordinator, worker = container_of(pods[COORDINATOR]), container_of(pods[WORKERS[0]])
    assert (coordinator["image"], worker["image"]) == ("mine/cuboid:7", "mine/cuboid:7-cuda")
    assert worker["resources"]["limits"]["nvidia.com/gpu"] == "2"
    assert "nvidia.com/gpu" not in coordinator["resources"]["limits"]
    assert {"--gpus=all", "--gpu-memory=4GB"} <= set(worker["args"])
    assert "--worker-timeout=5" in coordinator["args"]
    assert pods[COORDINATOR]["metadata"]["annotations"]["c"] == "d"
    assert pods[WORKERS[0]]["metadata"]["annotations"]["e"] == "f"
    spec = pods[WORKERS[0]]["spec"]
    assert toleration in spec["tolerations"]
    expected = {
        "runtimeClassName": "nvidia",
        "serviceAccountName": "mine",
        "imagePullSecrets": [{"name": "pull"}],
        "nodeSelector": {"card": "big"},
        "affinity": affinity,
    }
    assert {key: spec[key] for key in expected} == expected
    claim = namespace.get("pvc", f"data-{WORKERS[0]}")["spec"]
    assert (claim["storageClassName"], claim["resources"]["requests"]["storage"]) == ("fast", "1Ti")
    service = namespace.get("service", "cuboid")
    assert (service["spec"]["type"], service["metadata"]["annotations"]["a"]) == ("NodePort", "b")
