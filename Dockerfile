# The same two images that ./dev package makes without a daemon:
#
#   docker build --target dray --tag REGISTRY/dray:VERSION .
#   docker build --target dray-agent --tag REGISTRY/dray-agent:VERSION .
FROM debian:12 AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates
WORKDIR /source
COPY . .
RUN ./dev build \
  && packaging/rootfs build/bin/dray /images/dray \
  && packaging/rootfs build/bin/dray-agent /images/dray-agent

FROM scratch AS dray-agent
COPY --from=build /images/dray-agent /
ENV PATH=/usr/bin
USER 0:0
ENTRYPOINT ["/usr/bin/dray-agent"]

FROM scratch AS dray
COPY --from=build /images/dray /
ENV PATH=/usr/bin
USER 65532:65532
ENTRYPOINT ["/usr/bin/dray"]
