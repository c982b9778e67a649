# docker compose up                        one service on SQLite, at http://127.0.0.1:8080
# docker compose up replica-1 replica-2    two replicas on PostgreSQL, at ports 8081 and 8082
#
# The first start prints an admin key, once. See docs/deploy.md.

x-baton: &baton
  build: .
  init: true
  restart: unless-stopped
  # On SIGTERM, Baton takes up to 25 seconds to finish the turns under way.
  stop_grace_period: 30s

x-on-postgres: &on-postgres
  <<: *baton
  profiles: [postgres]
  environment:
    BATON_DATABASE: postgres://baton:${POSTGRES_PASSWORD:-baton}@postgres/baton
  # Only the encoder's cache is kept here.
  volumes: ["replica-cache:/data"]
  depends_on:
    first-key: { condition: service_completed_successfully }

services:
  baton:
    <<: *baton
    # Inside a container Baton listens beyond loopback, which it does only once there is a key.
    entrypoint: [sh, -c, "baton keys create --role admin --if-none && exec baton serve"]
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/data"]

  postgres:
    profiles: [postgres]
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: baton
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-baton}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the image opens only once it has finished setting up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=baton]
      interval: 2s
      retries: 60

  first-key:
    <<: *on-postgres
    command: [keys, create, --role, admin, --if-none]
    restart: "no"
    healthcheck: { disable: true }
    depends_on:
      postgres: { condition: service_healthy }

  replica-1:
    <<: *on-postgres
    ports: ["127.0.0.1:8081:8080"]

  replica-2:
    <<: *on-postgres
    ports: ["127.0.0.1:8082:8080"]

volumes:
  data:
  replica-cache:
  postgres:
