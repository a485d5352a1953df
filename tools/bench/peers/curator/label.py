"""Labels the rows of in.csv with Bespoke Curator: label.py BASE_URL CONCURRENCY."""

import csv
import json
import os
import sys
from typing import Literal

from bespokelabs import curator
from pydantic import BaseModel


class Answer(BaseModel):
    label: Literal["billing", "bug", "other"]


class Labeller(curator.LLM):
    response_format = Answer

    def prompt(self, input: dict[str, str]) -> str:
        return f"Ticket: {input['text']}"

    def parse(self, input: dict[str, str], response: Answer) -> dict[str, str]:
        return {**input, "label": response.label}


def main(base_url: str, concurrency: int) -> None:
    # Given as a parameter, it would make Curator test the server for structured output.
    os.environ["OPENAI_BASE_URL"] = base_url
    labeller = Labeller(
        model_name="gpt-4o-mini",
        backend="openai",  # Its own client, which is faster than going through LiteLLM.
        generation_params={"max_tokens": 50},
        backend_params={
            "max_concurrent_requests": concurrency,
            # Its defaults would throttle it.
            "max_requests_per_minute": 10**8,
            "max_tokens_per_minute": 10**12,
        },
    )
    with open("in.csv", newline="") as source:
        result = labeller(list(csv.DictReader(source)))
    with open("out.json", "w") as out:
        json.dump(result.dataset.to_list(), out)


main(sys.argv[1], int(sys.argv[2]))
