// Usage: node sdks.mts URL KEY GROUP...
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const [url, key, ...groups] = process.argv.slice(2);
const gpt = (apiKey: string) => new OpenAI({ baseURL: url + "/v1", apiKey, maxRetries: 0 });
const claude = (apiKey: string) => new Anthropic({ baseURL: url, apiKey, maxRetries: 0 });
const schema = { type: "object" as const, properties: { city: { type: "string" } } };
const weather = (input: any): string => "sunny in " + input.city;
const user = (content: string): any[] => [{ role: "user", content }];

type Turn = (key: string, model: string, history: any[], stream: boolean, tools: boolean) => Promise<unknown[]>;

const chat: Turn = async (key, model, messages, stream, tools) => {
  const args = { model, messages, tools: tools ? [{ type: "function" as const, function: { name: "weather", parameters: schema } }] : undefined };
  const api = gpt(key).chat.completions;
  const reply = await (stream ? api.stream({ ...args, stream_options: { include_usage: true } }).finalChatCompletion() : api.create(args));
  const { message } = reply.choices[0];
  messages.push(message);
  for (const call of (message.tool_calls ?? []) as any[]) {
    messages.push({ role: "tool", tool_call_id: call.id, content: weather(JSON.parse(call.function.arguments)) });
  }
  return [message.content, reply.usage?.prompt_tokens, reply.usage?.completion_tokens];
};

const responses: Turn = async (key, model, input, stream, tools) => {
  const args = {
    model, input, include: ["reasoning.encrypted_content" as const],
    tools: tools ? [{ type: "function" as const, name: "weather", parameters: schema, strict: false }] : undefined,
  };
  const api = gpt(key).responses;
  const reply = await (stream ? api.stream(args).finalResponse() : api.create(args));
  input.push(...reply.output);
  for (const call of reply.output) {
    if (call.type === "function_call") {
      input.push({ type: "function_call_output", call_id: call.call_id, output: weather(JSON.parse(call.arguments)) });
    }
  }
  return [reply.output_text, reply.usage?.input_tokens, reply.usage?.output_tokens];
};

const messages: Turn = async (key, model, messages, stream, tools) => {
  const args = { model, messages, max_tokens: 100, tools: tools ? [{ name: "weather", input_schema: schema }] : undefined };
  const api = claude(key).messages;
  const { content, usage } = await (stream ? api.stream(args).finalMessage() : api.create(args));
  const results = content.flatMap((b) => (b.type === "tool_use" ? [{ type: "tool_result", tool_use_id: b.id, content: weather(b.input) }] : []));
  messages.push({ role: "assistant", content }, { role: "user", content: results });
  return [content.map((b) => (b.type === "text" ? b.text : "")).join(""), usage.input_tokens, usage.output_tokens];
};

for (const [name, turn] of Object.entries({ chat, responses, messages })) {
  const sdk = name === "messages" ? Anthropic : OpenAI;
  for (const group of groups) {
    for (const stream of [false, true]) {
      const [text, prompt, output] = await turn(key, group, user("hi"), stream, false);
      const history = user("weather?");
      await turn(key, group, history, stream, true);
      const [answer] = await turn(key, group, history, stream, true);
      console.log(`${name} ${group} ${stream ? "stream" : "whole"}: ${text} ${prompt}+${output} | ${answer}`);
    }
    await turn(key, group, user("break"), true, false).catch((error) => {
      console.log(`${name} ${group} break:`, error instanceof sdk.APIError && error.message.includes("broke off") ? "APIError" : error);
    });
  }
  await turn("wrong", groups[0], user("hi"), false, false).catch((error) => {
    console.log(name, "wrong key:", error instanceof sdk.AuthenticationError ? "AuthenticationError" : error);
  });
}
