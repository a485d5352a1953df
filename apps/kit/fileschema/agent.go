package fileschema

func agent() *node {
	names := listOf(word())
	return object(append([]field{
		key("model", oneOrMany(word()), "A model id, or a list in fallback order. The default is the registry's."),
		key("api", object(key("kind", oneOf("completions", "responses"), "The default is completions.")), "The dialect in which OpenAI-compatible models are reached."),
		key("system_prompt", word(), "The system prompt. ${date} is today."),
		key("budget", budget(), "The most that one session may cost, in dollars, or none. The default is 5 in chat, and otherwise none."),
		key("plugins", listOf(either(word(), object(
			need("name", word(), "The plugin's name."), key("settings", freeform(), "The plugin's own settings."),
		))), "Plugins among the built-in time and todo, and those that the program passes in."),
		toolServers(),
		key("tools", object(
			key("allow", names, "The only tools to offer. The default is all."),
			key("deny", names, "Tools to withhold, even if allowed."),
			key("approve", names, "Tools whose calls a person must approve."),
		), "Rules for tools, by their exact names."),
		key("max_tool_call_depth", integer(0, 10_000), "Rounds of tool calls in a turn. The default is 3."),
		key("max_parallel_tools", integer(1, 1024), "How many calls of a round run at once. The default is 8."),
		key("max_result_bytes", integer(256, 64<<20), "The most of one tool's result that the model sees. The default is 65,536."),
		key("completion_timeout", duration(), "The time for one model call. The default is 10m."+timeForms),
		key("tool_timeout", duration(), "The time for one tool call. The default is 2m."+timeForms),
		key("compactor", object(
			key("kind", either(oneOf("tokens", "sliding_window", "none", "null"), &node{Type: "null"}),
				"tokens, the default, keeps to max_tokens. sliding_window also keeps to max_turns. none sends everything."),
			key("max_turns", integer(0, *count().Maximum), "The turns that a sliding_window keeps. The default is 20."),
			key("max_tokens", integer(256, *count().Maximum), "The most history to send. The default follows from the model's window."),
			key("summarize", boolean(), "Have the model summarise what is dropped."),
		), "How a long history is shortened."),
		key("log_events", boolean(), "Log each event."),
		key("log_level", oneOf("debug", "info", "warn", "warning", "error", "critical"), "A level for the program to apply."),
	}, callKeys()...)...)
}

// These mean the same in an agent's file and a council's, which spell the keys differently.
const (
	aboutCommand        = "The program that serves over stdio. No shell reads it."
	aboutArgs           = "The program's arguments."
	aboutEnvRefs        = "Variables for the program, each as env:NAME or keychain:ACCOUNT."
	aboutHostExecution  = "Must be true for a program, which runs as you and outside any sandbox."
	aboutURL            = "The address of a server over HTTP: HTTPS, or HTTP to a loopback address."
	aboutAuthRef        = "The bearer token, as env:NAME or keychain:ACCOUNT."
	aboutAllowedHosts   = "Must hold the URL's host, without the port."
	aboutPrivateNetwork = "Permit a host with a private address."
	aboutAllowedTools   = "The tools to offer, by the server's own names. With none, the server is not connected."
)

func toolServers() field {
	return key("mcp_servers", mapOf(object(
		key("allowed_tools", listOf(word()), aboutAllowedTools),
		key("command", word(), aboutCommand),
		key("args", listOf(scalar()), aboutArgs),
		key("cwd", word(), "The program's directory. The default is this file's."),
		key("env", mapOf(scalar()), "Variables for the program."),
		key("env_refs", mapOf(reference()), aboutEnvRefs),
		key("allow_host_execution", boolean(), aboutHostExecution),
		key("url", address(), aboutURL),
		key("auth_ref", reference(), aboutAuthRef),
		key("allowed_hosts", listOf(word()), aboutAllowedHosts),
		key("allow_private_network", boolean(), aboutPrivateNetwork),
	)), "MCP servers by name, each with a command or a url.")
}
