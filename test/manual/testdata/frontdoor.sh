# Usage is committed a moment after the reply.
finally() { until llm-kit usage --json | grep -q notes-app; do sleep 0.05; done; }
