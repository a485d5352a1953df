package testenv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"
)

// Values from the kernel's headers that package syscall lacks.
const (
	capNetAdmin          = 12
	capSysAdmin          = 21
	prCapAmbient         = 47
	prCapAmbientClearAll = 4
)

const (
	// ready is the last value of stageVar. Before that it holds a view, as JSON.
	ready = "ready"
	// reportFD is a pipe on which the new process says why it could not set up.
	reportFD = 3
)

func isolate() error {
	switch stage := os.Getenv(stageVar); stage {
	case ready:
		return nil
	case "":
		code, err := runInNamespaces()
		if err != nil {
			return fmt.Errorf("isolate: %w", err)
		}
		os.Exit(code)
	default:
		fmt.Fprint(os.NewFile(reportFD, "report"), setUp(stage))
		os.Exit(1)
	}
	panic("unreachable")
}

// runInNamespaces runs this program again and returns its exit code.
func runInNamespaces() (int, error) {
	cmd, err := selfInNamespaces()
	if err != nil {
		return 0, err
	}
	report, reportWriter, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer report.Close()
	cmd.ExtraFiles = []*os.File{reportWriter}

	// Pdeathsig fires when the thread that started the child ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := errors.Join(cmd.Start(), reportWriter.Close()); err != nil {
		return 0, fmt.Errorf("create namespaces: %w", err)
	}
	if failure, _ := io.ReadAll(report); len(failure) > 0 {
		return 0, fmt.Errorf("%s (%w)", failure, cmd.Wait())
	}

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	go func() {
		for sig := range signals {
			_ = cmd.Process.Signal(sig) // fails only once the child is gone
		}
	}()
	if err := cmd.Wait(); err != nil {
		return max(cmd.ProcessState.ExitCode(), 1), nil
	}
	return 0, nil
}

func selfInNamespaces() (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	settings, err := goSettings()
	if err != nil {
		return nil, err
	}
	v, err := newView(self, settings)
	if err != nil {
		return nil, err
	}
	stage, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}

	cmd := exec.CommandContext(context.Background(), self, os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(suiteEnv(v.Home, settings), stageVar+"="+string(stage))
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		// The user keeps their ids, as programs behave differently for root.
		attr := cmd.SysProcAttr
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{capNetAdmin, capSysAdmin}
	}
	return cmd, nil
}

// setUp prepares the new namespaces, then executes the program once more, to
// shed the capabilities that this took. It returns only on failure.
func setUp(stage string) error {
	var v view
	if err := json.Unmarshal([]byte(stage), &v); err != nil {
		return fmt.Errorf("%s: %w", stageVar, err)
	}
	if err := v.mount(); err != nil {
		return err
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("bring up loopback: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}

	runtime.LockOSThread() // prctl acts on one thread, which must be the one to exec
	syscall.CloseOnExec(reportFD)
	if err := errors.Join(
		prctl(prCapAmbient, prCapAmbientClearAll),
		prctl(syscall.PR_SET_PDEATHSIG, uintptr(syscall.SIGKILL)),
		os.Setenv(stageVar, ready),
	); err != nil {
		return err
	}
	return os.NewSyscallError("exec", syscall.Exec(self, os.Args, os.Environ()))
}

func prctl(option, arg uintptr) error {
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, option, arg, 0, 0, 0, 0); errno != 0 {
		return os.NewSyscallError("prctl", errno)
	}
	return nil
}

func raiseLoopback() error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	ifreq := struct {
		name  [syscall.IFNAMSIZ]byte
		flags uint16
		_     [22]byte
	}{name: [syscall.IFNAMSIZ]byte{'l', 'o'}, flags: syscall.IFF_UP}
	if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(fd), syscall.SIOCSIFFLAGS, uintptr(unsafe.Pointer(&ifreq))); errno != 0 {
		return errno
	}
	return nil
}
