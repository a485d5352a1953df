// Package supervise tests `llm-kit supervise` and `jobs --detach` on the built
// binary. The tests see processes through /proc, and so run on Linux.
package supervise
