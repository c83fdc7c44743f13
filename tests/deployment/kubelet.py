"""A stand-in for a node, which runs the pods that a real control plane has made."""

import os
import re
import sys

from tests.deployment.containers import USER

HEALTH_CHECK = """
import grpc, sys
check = grpc.insecure_channel(sys.argv[1]).unary_unary("/grpc.health.v1.Health/Check")
assert check(b"", timeout=float(sys.argv[2])) == b"\\x08\\x01"  # SERVING
"""


def container_of(pod):
    (container,) = pod["spec"]["containers"]
    return container


class Kubelet:
    def __init__(self, engine, namespace):
        self._engine = engine
        self._namespace = namespace
        self._pods = {}
        self.containers = {}

    def start_all(self, pods):
        """On hosts 1, 2 and so on. Returns once their startup probes have passed."""
        for host, pod in enumerate(pods.values(), 1):
            self._publish(pod, host)
        for host, pod in enumerate(pods.values(), 1):
            self.start(pod, host)
        for name in pods:
            self.await_startup(name)

    def start(self, pod, host):
        name, spec = pod["metadata"]["name"], container_of(pod)
        assert spec["command"] == ["cuboid"]
        assert pod["spec"]["securityContext"]["runAsUser"] == USER
        variables = {each["name"]: self._value(pod, each) for each in spec["env"]}
        arguments = [re.sub(r"\$\((\w+)\)", lambda m: variables[m[1]], a) for a in spec["args"]]
        volumes = {each["name"]: self._volume(pod, each) for each in pod["spec"]["volumes"]}
        mounts = {each["mountPath"]: volumes[each["name"]] for each in spec["volumeMounts"]}
        self._publish(pod, host)
        self._pods[name] = pod
        self.containers[name] = self._engine.run(name, host, arguments, variables, mounts)

    def await_startup(self, name):
        self.containers[name].await_success(*self.probe_command(name, "startupProbe"))

    def passes(self, name, kind):
        return self.containers[name].execute(*self.probe_command(name, kind)).status == 0

    def probe_command(self, name, kind):
        probe = container_of(self._pods[name])[kind]
        if "exec" in probe:
            return probe["exec"]["command"]
        address = f"127.0.0.1:{probe['grpc']['port']}"
        return [sys.executable, "-c", HEALTH_CHECK, address, str(probe["timeoutSeconds"])]

    def _publish(self, pod, host):
        """The names that the cluster's DNS would give a pod that is not ready yet."""
        spec, labels = pod["spec"], pod["metadata"]["labels"]
        for name, service in self._namespace.all("services").items():
            if not service["spec"]["selector"].items() <= labels.items():
                continue
            domain = f"{name}.{self._namespace.name}.svc.cluster.local"
            if service["spec"]["clusterIP"] != "None":
                self._engine.publish(domain, host)
            elif name == spec["subdomain"] and service["spec"].get("publishNotReadyAddresses"):
                self._engine.publish(f"{spec['hostname']}.{domain}", host)

    def _value(self, pod, variable):
        match variable:
            case {"value": value}:
                return value
            case {"valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}:
                return pod["metadata"]["name"]
            case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                return self._namespace.secret(name)[key]
        raise NotImplementedError(variable)

    def _volume(self, pod, volume):
        own = f"{pod['metadata']['uid']}-{volume['name']}"
        match volume:
            case {"persistentVolumeClaim": {"claimName": claim}}:
                return self._engine.volume(claim)
            case {"emptyDir": _}:
                return self._engine.volume(own)
            case {"secret": {"secretName": name, "items": items, "defaultMode": mode}}:
                folder, data = self._engine.volume(own), self._namespace.secret(name)
                for item in items:
                    file = folder / item["path"]
                    file.write_text(data[item["key"]])
                    file.chmod(mode)
                    os.chown(file, 0, pod["spec"]["securityContext"]["fsGroup"])
                return folder
        raise NotImplementedError(volume)
