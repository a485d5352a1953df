// Package faults tests each long-running verb on a machine that fails it: a full or
// read-only disk, an output that nobody reads, and Ctrl-C.
package faults
