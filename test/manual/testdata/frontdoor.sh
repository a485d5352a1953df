finally() { llm-kit usage --json | grep -q notes-app; }
