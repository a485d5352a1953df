"""Answer the oracle test's questions with the Python packages.

Usage: driver.py QUESTION. Each line of stdin is a JSON list of base64 arguments.
Each line of stdout is the verdict, as a JSON string.
"""

import base64
import json
import sys
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from katsoft_contracts import execution_event as event
from katsoft_contracts import interrupt_contract as interrupt
from katsoft_contracts import model_declaration as declaration
from llm_kit.schema import json_repair, json_schema

canonical = interrupt.canonical_json


def versions() -> str:
    return f"{version('katsoft-contracts')} {version('katsoft-llm-kit')}"


def canon(text: bytes) -> str:
    try:
        return "ok " + canonical(json.loads(text.decode()))
    except ValueError:
        return "fault"


def one_event(text: bytes) -> str:
    try:
        return "ok " + canonical(event.validate_event(json.loads(text)))
    except event.EventError as fault:
        return "fault " + canonical(fault.pointer)


def event_file(text: bytes) -> str:
    with tempfile.NamedTemporaryFile() as given, tempfile.NamedTemporaryFile() as copy:
        given.write(text)
        given.flush()
        try:
            events = event.read_jsonl(given.name)
        except event.EventError as fault:
            return f"fault {canonical(fault.pointer)} {str(fault).partition(':')[0]}"
        sink = event.JsonlSink(copy.name, mode="truncate")
        for e in events:
            sink.write(e)
        return "ok " + copy.read().decode()


def usage(*counts: bytes) -> str:
    names = ("input_tokens", "output_tokens", "cache_hit_tokens", "total_tokens")
    payload = event.usage_payload(**dict(zip(names, map(int, counts))))
    return "none" if payload is None else "ok " + canonical(payload)


def models(form: bytes, text: bytes) -> str:
    try:
        if form == b"plain":
            return "ok " + canonical(declaration.parse(json.loads(text)))
        entries = declaration.parse_entries(json.loads(text))
        return "ok " + canonical([[e.id, e.effort or ""] for e in entries])
    except declaration.DeclarationError as fault:
        return f"fault {-1 if fault.index is None else fault.index}"


def parse_request(text: bytes) -> dict[str, Any]:
    accepted = ["job-kit.interrupt-request/v1"]
    return interrupt.parse_request_document(text, accepted_envelopes=accepted, owner="job-kit", validator=json_schema)


def request(text: bytes) -> str:
    try:
        r = parse_request(text)
    except interrupt.RequestError:
        return "fault"
    return "ok " + canonical([r["envelope"], r["kind"], r["request_schema"], r["payload"], r["expires_in_s"] or 0])


def resolve(text: bytes, created: bytes, *decisions: bytes) -> str:
    """Play a store: the package has the rules, and leaves their order to its caller."""
    r = parse_request(text)
    ends = interrupt.expiry(float(created), r["expires_in_s"])
    stored: dict[str, Any] = {}

    def decide(action: str, now: float, value: Any, reason: str | None) -> str:
        if not stored and interrupt.lapsed(ends, now):
            stored.update(outcome="expired", input=None, text=None, reason=None, at=now)
        try:
            outcome = interrupt.decision_outcome(action, input=value, reason=reason)
            if stored.get("outcome") == "expired":
                return "expired"
            if stored:
                same = interrupt.same_resolution(
                    stored_outcome=stored["outcome"], stored_input_json=stored["text"],
                    stored_reason=stored["reason"], outcome=outcome, input=value, reason=reason)
                return "replayed" if same else "conflict"
            answer = None
            if outcome == "answered":
                answer = interrupt.validate_input(r["request_schema"], value, validator=json_schema)
        except interrupt.DecisionError:
            return "bad-decision"
        except interrupt.InputError as fault:
            return "bad-input" + canonical(fault.errors)
        stored.update(outcome=outcome, input=value, text=answer, reason=interrupt.bound_reason(reason), at=now)
        return "recorded"

    steps = [decide(*json.loads(d)) for d in decisions]
    if stored:
        steps.append(canonical(stored["reason"] or ""))
        steps.append(interrupt.resolution_document(
            resolution_envelope="job-kit.interrupt-resolution/v1", interrupt_id="7", kind=r["kind"],
            outcome=stored["outcome"], input=stored["input"], payload=r["payload"], resolved_at=stored["at"]))
    return " ".join(steps)


def validate(schema: bytes, text: bytes) -> str:
    try:
        json_schema.check_schema(json.loads(schema))
    except ValueError:
        return "bad-schema"
    faults = json_schema.validate(json.loads(schema), json.loads(text))
    return "fault " + canonical(faults) if faults else "ok"


def repair(schema: bytes, text: bytes) -> str:
    r = json_repair.repair_json_structure(json.loads(schema), text.decode())
    return canonical({"status": r.status, "text": r.text, "edits": [e.to_json() for e in r.edits]})


def main() -> None:
    questions: list[Callable[..., str]] = [
        versions, canon, one_event, event_file, usage, models, request, resolve, validate, repair]
    answer = {q.__name__: q for q in questions}[sys.argv[1]]
    for line in sys.stdin:
        print(json.dumps(answer(*map(base64.b64decode, json.loads(line)))))


if __name__ == "__main__":
    main()
