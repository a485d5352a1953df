package lategc

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
)

func setting() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestOnlyTheFirstCollectionIsLate(t *testing.T) {
	for setting() == percent && os.Getenv("GOGC") == "" {
		runtime.GC()
	}
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	if restore(100); setting() != 25 {
		t.Errorf("the program's own setting became %d", setting())
	}
	debug.SetGCPercent(percent)
	if restore(100); setting() != 100 {
		t.Errorf("the setting is %d, want the usual one", setting())
	}
}
