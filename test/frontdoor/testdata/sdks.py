"""Usage: sdks.py URL KEY GROUP..."""

import json
import sys

import anthropic
import openai

url, key, *groups = sys.argv[1:]
gpt = openai.OpenAI(base_url=url + "/v1", api_key=key, max_retries=0)
claude = anthropic.Anthropic(base_url=url, api_key=key, max_retries=0)
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}


def weather(arguments):
    return "sunny in " + arguments["city"]


def chat(client, model, history, stream, tools):
    args = {"model": model, "messages": history}
    if tools:
        args["tools"] = [{"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}]
    if stream:
        with client.chat.completions.stream(**args, stream_options={"include_usage": True}) as events:
            reply = events.get_final_completion()
    else:
        reply = client.chat.completions.create(**args)
    message = reply.choices[0].message
    history.append(message)
    for call in message.tool_calls or []:
        history.append({"role": "tool", "tool_call_id": call.id, "content": weather(json.loads(call.function.arguments))})
    return message.content, reply.usage.prompt_tokens, reply.usage.completion_tokens


def responses(client, model, history, stream, tools):
    args = {"model": model, "input": history, "include": ["reasoning.encrypted_content"]}
    if tools:
        args["tools"] = [{"type": "function", "name": "weather", "parameters": SCHEMA}]
    if stream:
        with client.responses.stream(**args) as events:
            reply = events.get_final_response()
    else:
        reply = client.responses.create(**args)
    history += reply.output
    for call in reply.output:
        if call.type == "function_call":
            history.append({"type": "function_call_output", "call_id": call.call_id, "output": weather(json.loads(call.arguments))})
    return reply.output_text, reply.usage.input_tokens, reply.usage.output_tokens


def messages(client, model, history, stream, tools):
    args = {"model": model, "messages": history, "max_tokens": 100}
    if tools:
        args["tools"] = [{"name": "weather", "input_schema": SCHEMA}]
    if stream:
        with client.messages.stream(**args) as events:
            reply = events.get_final_message()
    else:
        reply = client.messages.create(**args)
    results = [{"type": "tool_result", "tool_use_id": b.id, "content": weather(b.input)} for b in reply.content if b.type == "tool_use"]
    history += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    return "".join(b.text for b in reply.content if b.type == "text"), reply.usage.input_tokens, reply.usage.output_tokens


def user(text):
    return [{"role": "user", "content": text}]


for turn, client, sdk in [(chat, gpt, openai), (responses, gpt, openai), (messages, claude, anthropic)]:
    for group in groups:
        for stream in (False, True):
            text, prompt, output = turn(client, group, user("hi"), stream, False)
            history = user("weather?")
            turn(client, group, history, stream, True)
            answer = turn(client, group, history, stream, True)[0]
            print(f"{turn.__name__} {group} {'stream' if stream else 'whole'}: {text} {prompt}+{output} | {answer}")
        try:
            turn(client, group, user("break"), True, False)
        except sdk.APIError as error:
            print(f"{turn.__name__} {group} break:", "APIError" if "broke off" in str(error) else error)
    try:
        turn(client.with_options(api_key="wrong"), groups[0], user("hi"), False, False)
    except sdk.AuthenticationError:
        print(turn.__name__, "wrong key: AuthenticationError")
