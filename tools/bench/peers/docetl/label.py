"""Labels the rows of in.csv with DocETL: label.py BASE_URL CONCURRENCY."""

import sys

from docetl.runner import DSLRunner


def main(base_url: str, concurrency: int) -> None:
    config = {
        "default_model": "openai/gpt-4o-mini",
        "default_lm_api_base": base_url,
        "datasets": {"tickets": {"type": "file", "path": "in.csv"}},
        "operations": [
            {
                "name": "label",
                "type": "map",
                "prompt": "Ticket: {{ input.text }}",
                "output": {"mode": "structured_output", "schema": {"label": "enum[billing, bug, other]"}},
                "litellm_completion_kwargs": {"max_tokens": 50},
            }
        ],
        "pipeline": {
            "steps": [{"name": "triage", "input": "tickets", "operations": ["label"]}],
            "output": {"type": "file", "path": "out.json"},
        },
    }
    DSLRunner(config, max_threads=concurrency).load_run_save()


main(sys.argv[1], int(sys.argv[2]))
