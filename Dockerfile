# docker build -t cuboid .
# docker build -t cuboid:cuda --build-arg VARIANT=cuda .
# See docs/containers.md.

ARG VARIANT=cpu

FROM debian:12-slim AS cpu-build
FROM debian:12-slim AS cpu-run
FROM nvidia/cuda:13.0.1-devel-ubuntu24.04 AS cuda-build
FROM nvidia/cuda:13.0.1-runtime-ubuntu24.04 AS cuda-run

FROM ${VARIANT}-build AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-venv
WORKDIR /src
# The environment is a layer of its own, so that a change to the sources does not repeat it.
COPY dev environment.yml ./
COPY tools/create_environment.sh tools/install_with_rattler.py tools/
RUN ./dev run true
COPY . .
RUN ./dev install /image
# CMake leaves the plug-in out if it finds no toolkit, which here would be a fault.
ARG VARIANT
RUN [ "$VARIANT" = cpu ] || ls /image/lib/cuboid/libcuboid_cuda.so

FROM ${VARIANT}-run
# The authorities are for S3 and --tls, and openssl is for the Helm chart's probes.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates openssl \
    && rm -rf /var/lib/apt/lists/*
RUN groupadd --gid 10001 cuboid && useradd --uid 10001 --gid 10001 --create-home cuboid \
    && install -d -o cuboid -g cuboid /data
COPY --from=build /image /usr/local
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /home/cuboid
ENV CUBOID_DATA=/data
VOLUME /data
EXPOSE 7470
ENTRYPOINT ["cuboid"]
