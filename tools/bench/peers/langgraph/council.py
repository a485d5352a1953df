"""One stretch of a gated council workflow on LangGraph: council.py URL DIR READERS WRITERS start|approve.

It prints where the run stands and the CPU seconds that the graph took, start-up
aside. Every step is synced to SQLite before the next, as llm-kit's are. Models are
called with the standard library, so no SDK's cost is counted against LangGraph.
"""

import http.client
import json
import operator
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypedDict
from urllib.parse import urlsplit

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

Json = dict[str, Any]


class State(TypedDict):
    goal: str
    results: Annotated[list[Json], operator.add]


Node = Callable[[State], Json]

url, directory, readers, writers, verb = sys.argv[1:]
worktree = Path(directory, "worktree")
server = http.client.HTTPConnection(urlsplit(url).netloc)


def git(*args: str) -> str:
    return subprocess.run(["git", *args], check=True, capture_output=True, text=True).stdout


def ask(messages: list[Json], tools: list[str]) -> Json:
    offered = [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in tools]
    body = json.dumps({"model": "m", "messages": messages, "tools": offered})
    server.request("POST", "/v1/chat/completions", body.encode(), {"Content-Type": "application/json"})
    message: Json = json.load(server.getresponse())["choices"][0]["message"]
    return message


def agent(tools: list[str]) -> Node:
    def work(state: State) -> Json:
        earlier = "\n\n".join(result["summary"] for result in state["results"])
        messages: list[Json] = [{"role": "user", "content": state["goal"] + "\n\n" + earlier}]
        while calls := (reply := ask(messages, tools)).get("tool_calls"):
            arguments = json.loads(calls[0]["function"]["arguments"])
            (worktree / arguments["path"]).write_text(arguments["content"])
            messages += [reply, {"role": "tool", "tool_call_id": calls[0]["id"], "content": "written"}]
        return {"results": [json.loads(reply["content"])]}

    return work


def gate(name: str) -> Node:
    def wait(_: State) -> Json:
        interrupt(name)
        return {}

    return wait


def plan(_: State) -> Json:
    interrupt("plan")
    git("worktree", "add", "-b", "peer/" + Path(directory).name, str(worktree))
    return {}


def commit(state: State) -> Json:
    git("-C", str(worktree), "add", "--all")
    git("-C", str(worktree), "commit", "--message", state["goal"])
    return {}


nodes: list[tuple[str, Node]] = [("plan", plan)]
nodes += [(f"reader-{i}", agent(["read", "list", "search"])) for i in range(int(readers))]
if int(writers):
    nodes += [("write", gate("write")), ("writer", agent(["write"])), ("final", gate("final-commit")), ("commit", commit)]
builder = StateGraph(State).add_sequence(nodes).add_edge(START, "plan")

database = sqlite3.connect(Path(directory, "checkpoints.db"), check_same_thread=False)
database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
graph = builder.compile(checkpointer=SqliteSaver(database))

began = time.process_time()
final = graph.invoke(
    {"goal": "Write a note", "results": []} if verb == "start" else Command(resume=True),
    {"configurable": {"thread_id": "run"}, "recursion_limit": 100},
    durability="sync",
)
status = "awaiting-approval" if "__interrupt__" in final else "complete"
print(json.dumps({"status": status, "results": final["results"], "seconds": time.process_time() - began}))
