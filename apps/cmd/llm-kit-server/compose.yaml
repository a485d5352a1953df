# PostgreSQL, one server with every part, and as many more workers as you ask for:
#
#   export POSTGRES_PASSWORD=... LLM_KIT_MODELS=/path/to/model-endpoints.yaml
#   docker compose -f apps/cmd/llm-kit-server/compose.yaml up --build --scale worker=3
#
# Ports are published on loopback only. The servers run as user 10001, who must be able
# to read the registry. Set LLM_KIT_PROJECT to a directory whose files Studio and the
# API may start.
name: llm-kit

x-node: &node
  build:
    context: ../../..
    dockerfile: apps/cmd/llm-kit-server/Dockerfile
  environment:
    LLM_KIT_STORE: postgres://llm_kit@postgres/llm_kit?sslmode=disable
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    MODEL_ENDPOINTS_REGISTRY: /etc/llm-kit/model-endpoints.yaml
    # These are passed on if they are set. Add those that your registry names.
    OPENAI_API_KEY:
    ANTHROPIC_API_KEY:
    GEMINI_API_KEY:
  depends_on:
    postgres:
      condition: service_healthy
  init: true
  restart: unless-stopped
  # Longer than the server's own grace, so that it hands its work over.
  stop_grace_period: 35s

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: llm_kit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, llm_kit]
      interval: 2s
      retries: 30
    restart: unless-stopped

  server:
    <<: *node
    hostname: server
    ports: ["127.0.0.1:8700:8700", "127.0.0.1:4000:4000"]
    volumes:
      - ${LLM_KIT_MODELS:?name your model-endpoints.yaml}:/etc/llm-kit/model-endpoints.yaml:ro
      - home:/home/llm-kit
      - ${LLM_KIT_PROJECT:-project}:/project
    # The workers have no such directory, so work that needs its files stays here.
    working_dir: /project

  worker:
    <<: *node
    command: [--parts, workers]
    volumes:
      - ${LLM_KIT_MODELS:?name your model-endpoints.yaml}:/etc/llm-kit/model-endpoints.yaml:ro

volumes:
  database:
  home:
  project:
