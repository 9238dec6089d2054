# Copy .env.example to .env and fill it in, then:
#   docker compose up --build --wait
#   docker compose exec taskyard taskyard doctor
name: taskyard

services:
  taskyard:
    build: .
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      DATABASE_URL: postgres://taskyard@postgres/taskyard
      # Outside the URL, a password needs no escaping.
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?copy .env.example to .env and set it there}
      TASKYARD_OPERATOR_KEY: ${TASKYARD_OPERATOR_KEY:-}
      TASKYARD_MASTER_KEY: ${TASKYARD_MASTER_KEY:-}
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      OPENROUTER_API_KEY: ${OPENROUTER_API_KEY:-}
    ports:
      # The server speaks plain HTTP. Put a TLS proxy in front of it for other machines.
      - 127.0.0.1:7420:7420
    volumes:
      - data:/var/lib/taskyard
    healthcheck:
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:7420/readyz"]
      interval: 10s
      timeout: 5s
      start_period: 60s
    # A drain takes up to 30 s of grace, 5 s of cleanup and about 6 s of closing connections.
    stop_grace_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: taskyard
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the socket already answers while the image sets up a new cluster.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=taskyard]
      interval: 5s
      timeout: 5s
      start_period: 60s

volumes:
  data:
  postgres:
