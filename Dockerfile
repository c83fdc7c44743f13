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
RUN ./dev install /image

FROM debian:12-slim
COPY --from=build /image /usr/local
RUN useradd --create-home cuboid && install -d -o cuboid /data
USER cuboid
WORKDIR /home/cuboid
VOLUME /data
EXPOSE 7470
ENTRYPOINT ["cuboid"]
CMD ["--data", "/data"]
