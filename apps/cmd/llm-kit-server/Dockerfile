# Build from the top of the repository:
#
#   docker build -f apps/cmd/llm-kit-server/Dockerfile -t llm-kit-server .

FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -C apps -trimpath -o /out/ ./cmd/llm-kit ./cmd/llm-kit-server

# A shell and git are here for the checks and worktrees of jobs.
FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 llm-kit
COPY --from=build /out/ /usr/local/bin/
USER llm-kit
WORKDIR /home/llm-kit
EXPOSE 8700 4000
HEALTHCHECK --interval=10s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8700/healthz"]
ENTRYPOINT ["llm-kit-server", "--listen", "0.0.0.0:8700", "--frontdoor-listen", "0.0.0.0:4000"]
