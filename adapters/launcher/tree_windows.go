package launcher

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

// Both libraries are in every process already, so no search path is involved.
var (
	kernel32 = syscall.NewLazyDLL("kernel32.dll")
	ntdll    = syscall.NewLazyDLL("ntdll.dll")

	createJob     = kernel32.NewProc("CreateJobObjectW")
	configureJob  = kernel32.NewProc("SetInformationJobObject")
	queryJob      = kernel32.NewProc("QueryInformationJobObject")
	assignToJob   = kernel32.NewProc("AssignProcessToJobObject")
	terminateJob  = kernel32.NewProc("TerminateJobObject")
	resumeProcess = ntdll.NewProc("NtResumeProcess")
)

const (
	createSuspended = 0x4
	killOnJobClose  = 0x2000

	accountingClass = 1
	limitsClass     = 9
)

// jobLimits is JOBOBJECT_EXTENDED_LIMIT_INFORMATION.
type jobLimits struct {
	_     [2]int64
	flags uint32
	_     [2]uintptr
	_     uint32
	_     uintptr
	_     [2]uint32
	_     [8 - unsafe.Sizeof(uintptr(0))]byte // C aligns the next field to 8 on every system.
	_     [6]uint64
	_     [4]uintptr
}

// jobAccounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type jobAccounting struct {
	_      [4]int64
	_      [2]uint32
	active uint32
	_      uint32
}

// tree is a program and its descendants, held in a Job Object. Windows kills
// them when its handle closes, so they also die with us.
type tree struct{ job uintptr }

func start(cmd *exec.Cmd) (*tree, error) {
	// Suspended, the program can start nothing before it is in the job.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: createSuspended | syscall.CREATE_NEW_PROCESS_GROUP}
	if err := wrapBatchFile(cmd); err != nil {
		return nil, err
	}
	job, _, err := createJob.Call(0, 0)
	if job == 0 {
		return nil, fmt.Errorf("create a job object: %w", err)
	}
	t := &tree{job}
	if err := t.run(cmd); err != nil {
		t.end(false)
		return nil, err
	}
	return t, nil
}

func (t *tree) run(cmd *exec.Cmd) error {
	limits := jobLimits{flags: killOnJobClose}
	if ok, _, err := configureJob.Call(t.job, limitsClass, uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits)); ok == 0 {
		return fmt.Errorf("set up a job object: %w", err)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	var failure error
	err := cmd.Process.WithHandle(func(process uintptr) {
		if ok, _, err := assignToJob.Call(t.job, process); ok == 0 {
			failure = fmt.Errorf("join a job object: %w", err)
		} else if status, _, _ := resumeProcess.Call(process); status != 0 {
			failure = fmt.Errorf("resume the program: status %#x", status)
		}
	})
	if err = errors.Join(err, failure); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return err
}

// end stops what is left of the tree. Windows has no gentle way to ask.
func (t *tree) end(bool) {
	defer func() { _ = syscall.CloseHandle(syscall.Handle(t.job)) }()
	_, _, _ = terminateJob.Call(t.job, 1)
	for limit := time.Now().Add(killWait); time.Now().Before(limit); time.Sleep(time.Millisecond) {
		var count jobAccounting
		_, _, _ = queryJob.Call(t.job, accountingClass, uintptr(unsafe.Pointer(&count)), unsafe.Sizeof(count), 0)
		if count.active == 0 {
			return
		}
	}
}

// wrapBatchFile has cmd.exe run a batch file on our terms. Left alone, Windows
// would start it with arguments that are not quoted for it.
func wrapBatchFile(cmd *exec.Cmd) (err error) {
	// Windows ignores dots and spaces at the end of a name.
	ext := strings.ToLower(filepath.Ext(strings.TrimRight(cmd.Path, ". ")))
	if ext != ".bat" && ext != ".cmd" {
		return nil
	}
	root := os.Getenv("SystemRoot")
	if !filepath.IsAbs(root) {
		return errors.New("cannot find cmd.exe for a batch file: SystemRoot is not set")
	}
	cmd.SysProcAttr.CmdLine, err = batchLine(cmd.Path, cmd.Args[1:])
	cmd.Path = filepath.Join(root, "System32", "cmd.exe")
	return err
}
