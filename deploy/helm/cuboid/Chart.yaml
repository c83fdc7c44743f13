apiVersion: v2
name: cuboid
description: A matrix database, as coordinators and workers
type: application
version: 0.2.0
appVersion: 0.2.0
# gRPC probes are stable from here on.
kubeVersion: ">=1.27.0-0"
