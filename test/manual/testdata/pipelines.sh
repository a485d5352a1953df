cp "$CHECKOUT/apps/examples/pipeline/tickets.csv" .
user_file model-endpoints.yaml <<<'models: {large: {kind: ollama, model: large}}'
finally() { grep -q ',ok,' triaged.csv; }
