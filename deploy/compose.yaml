# Seconder on PostgreSQL and Redis. In this folder, put POSTGRES_PASSWORD (letters and digits), SECONDER_URL and
# any other settings in `.env`, and your services file and runbooks in `config/`. Then:
#
#   docker compose up --detach
#   docker compose exec web seconder adduser admin --role admin
#   docker compose exec web seconder load services /config/services.yaml
name: seconder

x-seconder: &seconder
  build: {context: .., dockerfile: deploy/Dockerfile}
  env_file: .env
  environment:
    DATABASE_URL: postgresql://seconder:${POSTGRES_PASSWORD:?}@postgres/seconder
    REDIS_URL: redis://redis
    SECONDER_URL: ${SECONDER_URL:?}
  volumes: [keys:/data, ./config:/config:ro]
  init: true
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  migrate:
    <<: *seconder
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
  web:
    <<: *seconder
    command: [web, --host, 0.0.0.0]
    # Connections to this port come from the network's gateway. For a proxy on the host, put that address in `.env`
    # as FORWARDED_ALLOW_IPS.
    ports: ["127.0.0.1:8000:8000"]
  agent:
    <<: *seconder
    command: [worker, agent]
  tools:
    <<: *seconder
    command: [worker, tools]
  actions:
    <<: *seconder
    command: [worker, actions]
    stop_grace_period: 6m # an operation that is cut off ends as unknown
  scheduler:
    <<: *seconder
    command: [scheduler]

  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: seconder
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck: {test: [CMD, pg_isready, --host, localhost, --username, seconder], interval: 2s, retries: 30}
    restart: unless-stopped
  redis:
    image: redis:7
    command: [redis-server, --save, ""] # it only wakes workers, and holds nothing that must last
    restart: unless-stopped

volumes:
  keys:
  database:
