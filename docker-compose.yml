# docker compose up --build --detach --scale worker=2
# Settings go in .env, which must hold TSNEMBLE_TOKEN. See docs/cluster.md.

name: tsnemble

x-tsnemble: &tsnemble
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  env_file:
    - path: .env
      required: false
  depends_on:
    redis:
      condition: service_healthy
  logging: &logging
    driver: local  # which rotates

x-environment: &environment
  TSNEMBLE_BROKER_URL: redis://redis:6379/0
  TSNEMBLE_STORE: /store  # or an s3:// URL, with the AWS_ variables in .env

services:
  # It holds only hints, so it saves nothing and needs no volume.
  redis:
    image: redis:8-alpine
    command: [redis-server, --port, "6379", --save, "", --appendonly, "no"]
    restart: unless-stopped
    logging: *logging
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 5s

  api:
    <<: *tsnemble
    command: [tsnemble, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      TSNEMBLE_TOKEN: ${TSNEMBLE_TOKEN:?write one to .env, as the README shows}
    ports:
      - 127.0.0.1:${TSNEMBLE_PORT:-8000}:8000
    volumes:
      - store:/store
      - cache:/cache
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get("http://127.0.0.1:8000/readyz", timeout=8, trust_env=False).raise_for_status()
      interval: 10s
      start_period: 30s

  worker:
    <<: *tsnemble
    command: [tsnemble, worker]
    environment:
      <<: *environment
      TSNEMBLE_TOKEN: ""  # a worker has no use for it
    volumes:
      - store:/store
      - cache:/cache
    healthcheck:
      test: [CMD, tsnemble, worker, --check]
      interval: 60s
      start_period: 30s

volumes:
  store:  # every dataset, job and result: back this up
  cache:  # compiled kernels
