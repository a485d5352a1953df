package completion

// Describe returns an account of the requests that a protocol accepts. The parsers
// take their keys from the same tables.
func Describe(protocol int) map[string]any {
	description := map[string]any{"protocol": protocol, "exit_codes": map[string]string{
		"0": "completed", "1": "the call failed", "3": "the call halted", "4": "the request was refused, and stderr says why",
	}}
	if protocol == 2 {
		description["keys"] = requestKeys()
	} else {
		description["keys"], description["options"] = directKeys(), optionKeys()
	}
	return description
}

func requestKeys() map[string]string {
	return map[string]string{
		"protocol":      "2",
		"project_root":  "string: the project's directory; by default the current one",
		"file":          "string: the model file under project_root; by default " + DefaultProjectFile,
		"selection":     "string: a key of the file's selections; give this or model",
		"model":         "string: an id of the file's catalog; give this or selection",
		"prompt":        "string, required, not blank",
		"system":        "string",
		"mode":          "completion (the default, with no tools) or workspace (Codex only)",
		"working_dir":   "string: an existing directory under project_root; for workspace mode, which needs it",
		"expect_files":  "list of relative paths that the run must write; for workspace mode",
		"watch_files":   "list of relative paths to which, with expect_files, the receipt is limited; for workspace mode",
		"images":        "list of relative paths of pictures; for Codex",
		"codex_config":  "object: " + inheritKey + " (none or core) and " + approvalKey + " (never); for Codex",
		"output_schema": "JSON Schema, within the shared subset, that the answer must satisfy",
		"effort":        "string from the model's menu, or null to send none; by default the selection's",
		"max_tokens":    "integer from 1: the output cap of an HTTP model",
		"timeout_s":     "number above 0: the limit of each try",
		"consent":       `true or {"scope": "NAME"} to obey the user's consent policy`,
	}
}

func directKeys() map[string]string {
	return map[string]string{
		"protocol": "1",
		"endpoint": "string: a registry id or KIND/MODEL; by default the registry's default",
		"model":    "string: another model at that endpoint",
		"cheap":    "boolean: the endpoint's cheap model, if it has one",
		"system":   "string",
		"prompt":   "string, required, not blank",
		"options":  "object",
	}
}

func optionKeys() map[string]string {
	return map[string]string{
		"max_tokens":         "integer from 1: the output cap of an HTTP model",
		"temperature":        "number, for an HTTP model",
		"timeout_s":          "number above 0: the limit of each try",
		"max_retries":        "integer from 0, for an HTTP model; by default 2",
		"effort":             "string; by default the entry's",
		"cwd":                "string: the directory in which a coding CLI may use tools",
		"allowed_tools":      "string: tool rules to approve in advance",
		"disallowed_tools":   "string: tool rules to deny",
		"system_prompt_mode": "replace (the default) or append",
		"cache_salt":         "integer, with no effect: answers are not cached",
		"user_cache_prefix":  "string: text that goes before the prompt",
		"client_id":          "string: a label for the caller, sent to an HTTP service",
		"extras":             "object: further fields for an HTTP service, or controls for a coding CLI",
		"output_contract":    "object: id, policy, schema and schema_version",
	}
}
