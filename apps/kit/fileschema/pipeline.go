package fileschema

import "github.com/llm-kit-go/llm-kit/apps/kit"

func version(name string) field { return key(name, integer(1, 1), "The version of this format.") }

func needVersion(name string) field {
	f := version(name)
	f.required = true
	return f
}

func pipelineFile() *node {
	return object(
		version("version"),
		need("input", word(), "A .csv, .tsv, .jsonl, .json or .xlsx file, or a pattern of text files such as notes/**/*.txt."),
		key("sheet", word(), "The input's sheet, if several have data."),
		key("encoding", text(), "That of an input with no byte order mark, such as windows-1252. The default is UTF-8."),
		key("key", word(), "The column that tells rows apart. With none, their content does."),
		need("output", word(), "The .csv, .tsv, .jsonl, .json or .xlsx file to write."),
		key("models", oneOrMany(text()), "Model ids, in fallback order. The default is the registry's."),
		key("budget", budget(), runCap),
		key("concurrency", integer(1, kit.MaxParallel), "The most calls in flight. The default is 16."),
		key("batch", boolean(), "Send the calls through the provider's batch API."),
		key("deadline", text(), "With batch, when the answers are needed: a time such as 8h, or a moment such as 2030-01-31 07:00."),
		toolServers(),
		need("steps", listOf(step()), "What is asked for each row, in order."),
	)
}

func step() *node {
	return object(append([]field{
		need("id", word(), "The step's name, by which later steps read its answer."),
		key("system", text(), "The system prompt."),
		need("prompt", text(), "The request. ${COLUMN} is a cell, and ${STEP.FIELD} a part of an earlier answer."),
		key("schema", freeform(), "A JSON Schema that the answer must fit. Its top-level properties become columns."),
		key("models", oneOrMany(text()), "Model ids, in place of the file's."),
		key("escalate", oneOrMany(text()), "The models to ask once an answer has been rejected."),
		key("max_attempts", integer(1, kit.MaxAttempts), "How many answers may be asked for. The default is 3."),
		key("timeout", duration(), "The time for each call and each command. The default is 15m."+timeForms),
		key("validate", listOf(validator()), "Rules and commands that an answer must pass."),
		key("tools", listOf(word()), "Names among mcp_servers and the built-in plugins."),
		key("max_tool_rounds", integer(1, kit.MaxAttempts), "Rounds of tool calls for one answer. The default is 8."),
		extras(),
	}, callKeys()...)...)
}

func validator() *node {
	return object(
		key("field", word(), "The field that the rules test. With none, they test the whole answer."),
		key("min_words", word(), "The fewest words that it may have."),
		key("max_words", word(), "The most words that it may have."),
		key("matches", word(), "A Go regular expression that it must match."),
		key("not_matches", word(), "A Go regular expression that it must not match."),
		key("contains", word(), "Text that it must hold, whatever the case and spacing."),
		key("not_contains", word(), "Text that it must not hold, whatever the case and spacing."),
		key("quoted_from", word(), "Text in which it must be found, such as ${text}."),
		key("command", command(), "A program that reads the answer and the row as JSON, and accepts by exiting with 0."+noShell),
	)
}
