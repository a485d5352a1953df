package faults

import (
	"os"
	"testing"
)

func TestSuperviseStartsNothingThatItCannotRecord(t *testing.T) {
	m := newMachine(t)
	mark := t.TempDir() + "/ran"
	undo := m.protect()
	m.Run("supervise", "start", "--", "touch", mark).Exits(3, "read-only")
	undo()
	free := m.fill()
	m.Run("supervise", "start", "--", "touch", mark).Exits(3, "free some space")
	free()
	if _, err := os.Stat(mark); err == nil {
		t.Fatal("the command ran")
	}
	m.Run("supervise", "inspect", "--wait", m.Run("supervise", "start", "--", "touch", mark).Exits(0).Stdout).Exits(0)
}

func TestASupervisedCommandOutlastsItsManagersFaults(t *testing.T) {
	m := newMachine(t)
	gate := t.TempDir() + "/go"
	start := m.Command("supervise", "start", "--timeout", "5m", "--run-dir", "run", "--", "sh", "-c", `until [ -e "$0" ]; do sleep 0.02; done; exit 7`, gate)
	start.Stdout = m.brokenPipe()
	m.launch(start).exits(3, "broken pipe", "llm-kit supervise inspect")

	free := m.fill()
	ok(t, os.WriteFile(gate, nil, 0o600))
	m.launch(m.Command("supervise", "inspect", "--wait", "run")).exits(0, `"returncode":7`, `"state":"finished"`)
	free()
	m.Run("supervise", "inspect", "--wait", m.Run("supervise", "start", "--", "true").Exits(0).Stdout).Exits(0)
}
