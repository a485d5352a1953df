// Package completion serves one call for another program, which describes it in
// JSON and reads the result as JSON. Protocol 2 names a model of the project's own
// file, and can let Codex work in a directory. Protocol 1 names registry entries.
package completion
