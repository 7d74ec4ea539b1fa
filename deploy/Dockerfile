# Run in the top folder of a clone: docker build -f deploy/Dockerfile -t trawl .
FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN GOARCH=$TARGETARCH scripts/install /out

# Alpine provides root certificates, a shell for --after and wget for health checks.
FROM alpine:3.22
RUN adduser -D -u 10001 -h /data trawl
COPY --from=build /out/trawl /usr/local/bin/trawl
USER 10001
# The default store and outputs with relative paths go here.
WORKDIR /data
VOLUME /data
# Keep the token file in the volume too. A user from "docker run --user" has no home folder.
ENV XDG_CONFIG_HOME=/data/.trawl/config
EXPOSE 7070
ENTRYPOINT ["trawl"]
CMD ["--help"]
