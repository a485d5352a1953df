package testenv

import "os"

// Isolate starts this program again where it can reach only loopback, sees an
// empty home directory and has the environment of [SuiteEnv]. The servers and
// programs that it starts there share that network.
//
// Isolate returns nil in the new process. The first process waits for that one
// and exits with its status, so call Isolate before any work that must not be
// repeated. An error means that this is still the first process, not isolated:
// it takes Linux, and either root or unprivileged user namespaces.
//
// Inside the home directory these stay visible: the checkout and ../shared,
// Go and its caches, the temporary directory, the paths in LLM_KIT_TEST_
// variables, and the installation behind a Python virtual environment.
//
// Isolation stops accidents. It does not confine a program that sets out to escape.
func Isolate() error { return isolate() }

// stageVar tells a process that Isolate started how far isolation has come.
const stageVar = "LLM_KIT_TEST_ISOLATION"

// Restarted reports whether [Isolate] started this process, so that work which
// needs the network has been done by the first.
func Restarted() bool { return os.Getenv(stageVar) != "" }
