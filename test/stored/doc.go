// Package stored opens the stores that each format's version of llm-kit left behind,
// finishes their runs, and prunes them. docs/storage.md says how to add one.
package stored
