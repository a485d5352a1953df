package fileschema

import (
	"time"

	"github.com/llm-kit-go/llm-kit/domain/council"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

func schemaPath() field { return key("$schema", &node{}, "The path of this schema, for an editor.") }

func milliseconds(most time.Duration) *node { return integer(1000, float64(most.Milliseconds())) }

func councilConfig() *node {
	return object(
		schemaPath(), needVersion("schemaVersion"),
		key("enabled", boolean(), "No run starts until this is true."),
		key("providers", mapOf(provider()), "Services, by the ids that candidates name."),
		key("modelAliases", mapOf(modelAlias()), "Lists of models, by the names that agents are routed to."),
		key("defaultAlias", text(), "The alias of an agent with no route. The default is balanced."),
		key("agentRoutes", mapOf(text()), "The alias of each agent."),
		key("agentExecutors", mapOf(text()), "The coding CLI of each agent: a kind, KIND/MODEL or a registry id. With model, it uses its alias."),
		key("mutationAgents", listOf(word()), "The agents that may change files."),
		key("verify", listOf(command()), "The checks of each workflow that writes. No shell reads them."),
		key("budget", budget(), runCap),
		key("sandbox", councilSandbox(), "Where commands and checks run."),
		key("approvals", object(
			key("mode", oneOf("risk-tiered"), "The only mode."),
			key("requirePlan", boolean(), "Ask before any call. The default is true."),
			key("requireFinalCommit", boolean(), "Ask before the commit. The default is true."),
		), "The gates that can be switched off."),
		key("limits", object(
			key("maxSteps", integer(1, 100), "Turns of agents, rounds of checks and reviews. The default is 24."),
			key("maxAgentVisits", integer(1, 10), "How often the implementer gets the work. The default is 2."),
			key("maxRetriesPerNode", integer(0, 5), "Retries in each turn. The default is 2."),
			key("maxToolCallsPerAgent", integer(0, 100), "Tool calls in each turn. The default is 20."),
			key("runTimeoutMs", milliseconds(24*time.Hour), "The time between two pauses. The default is an hour."),
		), "What bounds a run."),
		key("cursor", object(
			key("enabled", boolean(), "Let agents run on Cursor."),
			key("command", text(), "Its program. The default is cursor-agent."),
			key("args", listOf(scalar()), "Not used: the flags follow from what an agent may do."),
			key("timeoutMs", milliseconds(time.Hour), "The time for one turn. The default is 15 minutes."),
		), "Settings for Cursor as an executor."),
		key("mcpServers", mapOf(councilServer()), "MCP servers by name."),
		key("databasePath", text(), "A store of the council's own, in .agent-kit/runtime. The default is the project's store."),
		key("defaultWorkflow", text(), "Not used: the roster's counts."),
	)
}

func provider() *node {
	var kinds []string
	for _, p := range llm.Providers {
		kinds = append(kinds, p.Kind)
	}
	return object(
		need("kind", oneOf(kinds...), "The service."),
		key("baseUrl", address(), "Its address: HTTPS, or HTTP to a loopback address. The kind's usual key does not follow it to another host."),
		key("credentialRef", reference(), "Where the key is: env:NAME or keychain:ACCOUNT."),
		key("capabilities", listOf(oneOf(council.Capabilities...)), "What its models can do. Agents need tools."),
		key("allowPrivateNetwork", boolean(), aboutPrivateNetwork),
		key("timeoutMs", milliseconds(10*time.Minute), "The time for one call. The default is 2 minutes."),
	)
}

func modelAlias() *node {
	return object(
		need("candidates", listOf(object(
			key("provider", text(), "An id among the providers."),
			need("model", text(), "The provider's name for the model. With no provider, an id in your registry or KIND/MODEL."),
			price(),
		)), "The models to try, in order."),
		key("requiredCapabilities", listOf(oneOf(council.Capabilities...)), "A candidate that lacks one of these is skipped."),
		key("maxAttempts", integer(1, 10), "Calls to share out among the candidates. The default is 3."),
	)
}

func councilSandbox() *node {
	return object(
		key("provider", oneOf(council.InDocker, council.NoCommands, council.OnHost), "docker is the default. host-readonly runs no command. host runs them with all your rights."),
		key("image", text(), "A local container image with your toolchain."),
		key("setup", command(), "A command that installs dependencies."+noShell),
		key("network", oneOf("none", "approved"), "With approved, the setup and an agent's commands may use it."),
		key("allowHostMutations", boolean(), "Needed for the host sandbox, a coding CLI or a stdio server."),
		key("timeoutMs", milliseconds(time.Hour), "The time for each command. The default is 10 minutes."),
		key("memoryMb", integer(128, 32768), "The container's memory. The default is 2,048."),
		key("cpus", number(0.01, 32), "The container's share of processors. The default is 2."),
	)
}

func councilServer() *node {
	return object(
		need("transport", oneOf("stdio", "streamable-http"), "How the server is reached."),
		key("allowedTools", listOf(word()), aboutAllowedTools),
		key("readOnlyTools", listOf(word()), "Those of the allowedTools that agents which only read may use too."),
		key("command", text(), aboutCommand),
		key("args", listOf(scalar()), aboutArgs),
		key("envRefs", mapOf(reference()), aboutEnvRefs),
		key("allowHostExecution", boolean(), aboutHostExecution),
		key("url", address(), aboutURL),
		key("authRef", reference(), aboutAuthRef),
		key("allowedHosts", listOf(word()), aboutAllowedHosts),
		key("allowPrivateNetwork", boolean(), aboutPrivateNetwork),
	)
}

func roster() *node {
	const label = "For other programs. It has no effect on a run."
	return object(
		schemaPath(), needVersion("schemaVersion"),
		need("defaultWorkflow", text(), "The workflow for a goal that matches no trigger."),
		key("principle", text(), "Told to every agent."),
		key("handoffRules", listOf(word()), "Told to every agent."),
		need("agents", listOf(object(
			need("id", text(), "The name by which workflows list the agent."),
			key("name", text(), "What the agent is called in prompts."),
			key("file", text(), "Its instructions, by their path from the project's root."),
			key("skills", listOf(word()), "What it is told that it is good at."),
			key("defaultFor", listOf(word()), label),
			key("handsOffTo", listOf(text()), "Ids of agents. They must exist, but only a workflow sets the order."),
		)), "The council's members."),
		need("workflows", listOf(workflow()), "The ways in which a goal can be worked on."),
		key("id", text(), label), key("stack", text(), label), key("required", boolean(), label),
	)
}

func workflow() *node {
	return object(
		need("id", text(), "The name that --workflow takes."),
		need("sequence", listOf(text()), "The agents that work, in order."),
		key("council", listOf(text()), "The agents that then review, in parallel."),
		key("triggers", listOf(word()), "Words in a goal that choose this workflow."),
		key("requiredOutputs", listOf(word()), "What the agents are told to deliver."),
		key("readOnly", boolean(), "No agent may write. The default is true if the id has the word plan, planning, review or audit."),
		key("implementer", text(), "The agent to which a failed check or an objection returns."),
		key("verify", listOf(command()), "Checks in place of the config's. No shell reads them."),
		key("editsTests", boolean(), "Let agents change the tests that exist."),
		key("protect", listOf(word()), "Globs of files that must stay as they are."),
	)
}
