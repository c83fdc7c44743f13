# A coordinator and three workers on one machine. See docs/containers.md.
#
#   export CUBOID_TOKEN=$(openssl rand -hex 16)
#   docker compose -f deploy/compose.yaml up --build --wait
name: cuboid

x-member: &member
  image: cuboid
  pull_policy: never
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # The probes and `docker compose exec SERVICE cuboid` use these too.
  environment:
    HOME: /tmp
    CUBOID_TOKEN: ${CUBOID_TOKEN:?set it, to what openssl rand -hex 16 prints, say}
    CUBOID_CONNECT: coordinator:7470
    CUBOID_JOIN: coordinator:7470
    # No TLS: nothing here leaves the machine.
    CUBOID_INSECURE: "true"

x-health: &health
  interval: 60s
  timeout: 15s
  start_period: 60s
  start_interval: 1s

x-worker: &worker
  <<: *member
  depends_on: [coordinator]
  # A worker takes its --memory and --threads from these limits.
  mem_limit: ${WORKER_MEMORY:-2g}
  cpus: ${WORKER_CPUS:-1}
  healthcheck:
    <<: *health
    test: cuboid --format csv -c 'SHOW WORKERS' | grep -q ",$$(uname -n):7480,up,"

services:
  coordinator:
    <<: *member
    build: ..
    command: server --listen 0.0.0.0:7470 --http 0.0.0.0:7471 --workers 0 --replicas 2
    ports: ["127.0.0.1:7470:7470", "127.0.0.1:7471:7471"]
    volumes: ["coordinator:/data"]
    healthcheck:
      <<: *health
      test: cuboid -c 'SELECT 1'
  worker1:
    <<: *worker
    hostname: worker1
    command: worker --listen 0.0.0.0:7480 --advertise worker1
    volumes: ["worker1:/data"]
  worker2:
    <<: *worker
    hostname: worker2
    command: worker --listen 0.0.0.0:7480 --advertise worker2
    volumes: ["worker2:/data"]
  worker3:
    <<: *worker
    hostname: worker3
    command: worker --listen 0.0.0.0:7480 --advertise worker3
    volumes: ["worker3:/data"]

volumes:
  coordinator:
  worker1:
  worker2:
  worker3:
