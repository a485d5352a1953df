package cli

import (
	"runtime"
	"syscall"
	"testing"
)

// pressCtrlC signals this very thread, so that a signal which nothing handles has
// killed the test by the time that it returns.
func pressCtrlC(t *testing.T) {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
}

func TestASecondCtrlCLeavesTimeToSayHowToGoOn(t *testing.T) {
	ctx, release := stoppable(t.Context())
	pressCtrlC(t)
	<-ctx.Done()
	release()
	pressCtrlC(t)
}
