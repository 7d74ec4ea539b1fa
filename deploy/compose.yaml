# A store, a server and two workers. See docs/deploy.md.
name: trawl

x-node: &node
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    store: {condition: service_healthy}

services:
  # The store has no password, so do not publish its port.
  store:
    image: valkey/valkey:9-alpine
    command: [valkey-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    restart: unless-stopped
    volumes: ["store:/data"]
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 5s
      start_period: 5m # time to load its data

  server:
    <<: *node
    command: [serve, --listen, ":7070", --output, "files=out/{job}.jsonl"]
    environment:
      TRAWL_STORE: redis://store/0
      TRAWL_TOKEN: ${TRAWL_TOKEN:?set it to a long random text}
    ports: ["127.0.0.1:7070:7070"]
    volumes: ["data:/data"]
    healthcheck:
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:7070/healthz"]
      interval: 10s

  worker:
    <<: *node
    command: [worker]
    environment:
      TRAWL_STORE: redis://store/0
    deploy: {replicas: 2}

volumes:
  store:
  data:
