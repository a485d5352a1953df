//go:build !linux

package testenv

import (
	"fmt"
	"runtime"
)

func isolate() error { return fmt.Errorf("%s has no network or mount namespaces", runtime.GOOS) }
