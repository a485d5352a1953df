// Package procfs reads what Linux says of a process, cheaply enough to do it for
// every process. On other systems it is empty.
package procfs
