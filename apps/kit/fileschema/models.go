package fileschema

import (
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

func registry() *node {
	return object(
		version("version"),
		key("default", word(), "The id of the model to use where none is named."),
		// The starter's entries are all comments.
		key("models", either(mapOf(object(append(entryKeys(), httpKeys()...)...)), &node{Type: "null"}), "Your models, by the ids that you give them."),
	)
}

func entryKeys() []field {
	return []field{
		key("kind", oneOf(route.Kinds()...), "The service or coding CLI. With a base_url, the default is openai-compatible."),
		key("harness", oneOf(route.HarnessKinds...), "Another spelling of kind, for a coding CLI."),
		key("model", word(), "The service's name for the model. Required, unless there is an endpoint."),
		key("endpoint", word(), "For claude, codex and opencode: the id of the entry that it runs on."),
		key("effort", word(), "The effort of a call that names none."),
		alias("reasoning_effort", word(), "effort"),
		key("rate_limit", object(
			key("requests_per_minute", count(), "The most requests in a minute."),
			key("tokens_per_minute", count(), "The most tokens in a minute."),
		), "The pace that calls keep to."),
		key("free_fields", listOf(word()), "Fields of a request that a spend cap may let through, as they add nothing to the bill."),
		key("name", word(), "A label for people."),
		key("family", word(), "A label for other programs."),
		key("tier", integer(1, 4), "A rank for other programs."),
	}
}

func httpKeys() []field {
	styles := oneOf(llm.EffortTopLevel, llm.EffortNinfer, llm.EffortThinking, llm.EffortTemplate, llm.EffortUnsupported)
	return []field{
		key("base_url", address(), "The address, such as http://127.0.0.1:8000/v1. The kind's usual key does not follow it to another host."),
		key("dialect", oneOf(llm.DialectChat, llm.DialectResponses), "The wire format, for a kind of the OpenAI family."),
		key("key_env", matching("^"+variable+"$"), "The name of the variable that holds the key."),
		key("key_file", word(), "The file that holds the key."),
		key("key_ref", reference(), "Where the key is: env:NAME or keychain:ACCOUNT."),
		price(),
		key("billing", object(
			key("mode", oneOf("unmetered", "provider-reported"), "unmetered calls are free. provider-reported trusts the cost in a reply."),
			key("owner", oneOf("self"), "You run the server yourself."),
		), "How calls are paid for."),
		key("context_window", count(), "The model's window in tokens, by which an agent compacts its history."),
		key("max_output_tokens", count(), "The output cap of a call that names none."),
		key("cap_field", oneOf("max_tokens", "max_completion_tokens"), "The field that the server reads the output cap from."),
		key("effort_style", styles, "How an effort is sent."),
		key("native_schema", boolean(), "With false, an output schema goes in the prompt."),
		extras(),
		key("first_byte_timeout", duration(), "The wait for a reply to start. The default is 10m."+timeForms),
		key("idle_timeout", duration(), "The longest pause in a reply. The default is 5m."+timeForms),
		key("frontdoor", boolean(), "The server is an llm-kit front door, and model is one of its groups."),
		key("routing", object(
			need("group", word(), "The name that clients ask the front door for."),
			key("order", count(), "The entry's tier in its group. The lowest is tried first."),
			key("max_parallel", count(), "The most requests that the front door sends it at once."),
			key("effort_style", styles, "How an effort is sent, if the entry does not say."),
		), "The entry's place behind the front door."),
	}
}

func price() field {
	return key("price", object(
		need("input", dollars(), "For a million tokens of input."),
		need("output", dollars(), "For a million tokens of output."),
		key("cache_hit", dollars(), "For a million tokens read from the cache."),
		key("cache_write", dollars(), "For a million tokens written to the cache."),
	), "The model's prices in dollars, in place of any that are built in.")
}

func overrides() *node {
	override := object(
		key("disabled", boolean(), "Never call it."),
		key("reset_mode", boolean(), "Try it first, even if its quota was recorded as spent."),
	)
	var harnesses []field
	for _, kind := range route.HarnessKinds {
		harnesses = append(harnesses, key(kind, override, "For every model of "+kind+"."))
	}
	return object(
		needVersion("schema_version"),
		key("harnesses", object(harnesses...), "Overrides by coding CLI."),
		key("models", mapOf(override), "Overrides by model id."),
	)
}

func consent() *node {
	var classes []field
	for _, class := range route.Classes {
		classes = append(classes, key(string(class), boolean(), "Whether "+string(class)+" models may be called."))
	}
	return object(append([]field{
		need("schema", integer(2, 2), "The version of this format."),
		key("scopes", mapOf(object(classes...)), "Narrower rules, by the names that --consent-scope takes."),
		key("updated_at", &node{}, "When llm-kit consent set last wrote the file."),
	}, classes...)...)
}

func projectModels() *node {
	return object(
		needVersion("version"),
		key("catalog", listOf(object(
			need("id", text(), "The row's name, unique in the file."),
			need("label", text(), "Its name for people."),
			need("endpoint", text(), "An id in the registry, or a kind such as anthropic."),
			need("model", text(), "The service's name for the model."),
			key("efforts", listOf(text()), "The efforts that may be chosen, in the order of the model's menu."),
			key("max_output_tokens", count(), "The output cap."),
			key("request_defaults", object(extras()), "What each request to this row has."),
		)), "The models that the project may use."),
		selections(),
	)
}

func personalSelections() *node { return object(needVersion("version"), selections()) }

func selections() field {
	return key("selections", mapOf(object(
		need("model", text(), "The id of a row in the catalog."),
		key("effort", &node{Types: []string{"string", "null"}}, "One of that row's efforts."),
	)), "The model for each purpose, such as notes.summary.")
}
