# Put POSTGRES_PASSWORD (letters and digits) and any KILEARN_* settings in a file named .env.
x-kilearn: &kilearn
  build: .
  restart: unless-stopped
  init: true
  env_file: .env
  environment:
    KILEARN_DATABASE_URL: postgres://kilearn:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/kilearn
    KILEARN_BROKER_URL: redis://:${POSTGRES_PASSWORD}@redis:6379/0
  volumes:
    - data:/data # Holds the secret key, which the server and the worker share.
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  server:
    <<: *kilearn
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *kilearn
    command: ["kilearn", "worker"]
    healthcheck:
      disable: true

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: kilearn
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "kilearn"]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--save", "", "--requirepass", "${POSTGRES_PASSWORD}"]

volumes:
  data:
  postgres:
