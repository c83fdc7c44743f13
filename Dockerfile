# docker build -t cuboid .
# docker run -it cuboid

FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-venv
ENV CUBOID_CACHE=/opt/cuboid
WORKDIR /src
# The environment is a layer of its own, so that a change to the sources does not repeat it.
COPY dev environment.yml ./
COPY tools tools
RUN ./dev run true
COPY . .
RUN ./dev build
# The program finds its libraries by the environment's path, so they keep that path.
RUN mkdir /image \
 && ldd build/release/bin/cuboid build/release/lib/libcuboid_arrow.so \
  | grep -o '/opt/cuboid/[^ ]*' | sort -u | xargs cp -L --parents -t /image \
 && install -D build/release/lib/libcuboid_arrow.so /image/usr/local/lib/libcuboid_arrow.so \
 && install -D build/release/bin/cuboid /image/usr/local/bin/cuboid

FROM debian:12-slim
COPY --from=build /image /
RUN useradd --create-home cuboid && install -d -o cuboid /data
USER cuboid
WORKDIR /home/cuboid
VOLUME /data
EXPOSE 7470
ENTRYPOINT ["cuboid"]
CMD ["--data", "/data"]
