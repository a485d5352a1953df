package keychain_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
	ss "github.com/zalando/go-keyring/secret_service"

	"github.com/llm-kit-go/llm-kit/adapters/keychain"
	"github.com/llm-kit-go/llm-kit/ports/secret"
	"github.com/llm-kit-go/llm-kit/ports/secret/secrettest"
)

// desktop is a private session bus in a temporary home.
type desktop struct {
	*testing.T
	home, address string
	bus           *dbus.Conn
}

// newDesktop points this process at a bus of its own, which is not yet running.
func newDesktop(t *testing.T) *desktop {
	// The path of a socket must be short, and t.TempDir's is not.
	home, err := os.MkdirTemp("", "bus") //nolint:usetesting // See above.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	d := &desktop{T: t, home: home, address: "unix:path=" + filepath.Join(home, "bus")}
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", d.address)
	return d
}

func (d *desktop) start(stdin, program string, args ...string) *os.Process {
	if _, err := exec.LookPath(program); err != nil {
		if os.Getenv("LLM_KIT_TEST_REQUIRE") == "1" {
			d.Fatal(err)
		}
		d.Skipf("needs %s, from Debian's dbus-daemon and gnome-keyring", program)
	}
	cmd := exec.CommandContext(d.Context(), program, args...)
	cmd.Env = []string{
		"HOME=" + d.home, "XDG_RUNTIME_DIR=" + d.home,
		"DBUS_SESSION_BUS_ADDRESS=" + d.address, "DBUS_SYSTEM_BUS_ADDRESS=unix:path=" + filepath.Join(d.home, "none"),
	}
	cmd.Stdin = strings.NewReader(stdin)
	if err := cmd.Start(); err != nil {
		d.Fatal(err)
	}
	d.Cleanup(func() { _ = cmd.Wait() })
	return cmd.Process
}

func (d *desktop) await(what string, try func() error) {
	for limit := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Now().After(limit) {
			d.Fatalf("waiting for %s: %v", what, err)
		}
	}
}

// startBus starts a bus that activates no services, so nothing else is launched.
func (d *desktop) startBus() {
	config := filepath.Join(d.home, "bus.conf")
	err := os.WriteFile(config, []byte(`<busconfig><listen>`+d.address+`</listen><policy context="default">
		<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`), 0o600)
	if err != nil {
		d.Fatal(err)
	}
	d.start("", "dbus-daemon", "--nofork", "--config-file="+config)
	d.await("the bus", func() (err error) {
		d.bus, err = dbus.SessionBus()
		return err
	})
	// The library shares this connection, and makes a new one once it is closed.
	d.Cleanup(func() { d.bus.Close() })
}

const login = dbus.ObjectPath("/org/freedesktop/secrets/collection/login")

func (d *desktop) startKeyring() *os.Process {
	d.startBus()
	daemon := d.start("test password", "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	d.await("the keyring", func() error {
		_, err := d.bus.Object("org.freedesktop.secrets", login).GetProperty("org.freedesktop.Secret.Collection.Locked")
		return err
	})
	return daemon
}

func (d *desktop) startSilentKeyring() {
	if err := d.startKeyring().Signal(syscall.SIGSTOP); err != nil {
		d.Fatal(err)
	}
}

func (d *desktop) startLockedKeyring() {
	d.startKeyring()
	service := d.bus.Object("org.freedesktop.secrets", "/org/freedesktop/secrets")
	if err := service.Call("org.freedesktop.Secret.Service.Lock", 0, []dbus.ObjectPath{login}).Err; err != nil {
		d.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	newDesktop(t).startKeyring()
	secrettest.Store(t, keychain.Store{})
}

func TestEntriesAreListedUnderOurName(t *testing.T) {
	d := newDesktop(t)
	d.startKeyring()
	if err := (keychain.Store{}).Set(t.Context(), "acme", "dummy"); err != nil {
		t.Fatal(err)
	}
	var items []dbus.ObjectPath
	err := d.bus.Object("org.freedesktop.secrets", login).
		Call("org.freedesktop.Secret.Collection.SearchItems", 0, map[string]string{"service": "llm-kit", "username": "acme"}).Store(&items)
	if err != nil || len(items) != 1 {
		t.Errorf("found %v, %v; want one item", items, err)
	}
}

func TestUnavailable(t *testing.T) {
	for name, prepare := range map[string]func(*desktop){
		"no bus":     func(*desktop) {},
		"no service": (*desktop).startBus,
		"silent":     (*desktop).startSilentKeyring,
		"locked":     (*desktop).startLockedKeyring,
	} {
		t.Run(name, func(t *testing.T) {
			prepare(newDesktop(t))
			_, err := keychain.Store{Timeout: 500 * time.Millisecond}.Get(t.Context(), "acme")
			if !errors.Is(err, secret.ErrUnavailable) || !strings.Contains(err.Error(), "env:NAME") {
				t.Errorf("got %v, want ErrUnavailable and the way out", err)
			}
		})
	}
}

func TestContextEndsTheWait(t *testing.T) {
	newDesktop(t).startSilentKeyring()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := (keychain.Store{}).Set(ctx, "acme", "dummy"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
}

// storeAsAnotherTool adds an entry for our account with one more attribute, as Python's keyring does.
func (d *desktop) storeAsAnotherTool(value string) {
	service, err := ss.NewSecretService()
	if err != nil {
		d.Fatal(err)
	}
	session, err := service.OpenSession()
	if err == nil {
		attributes := map[string]string{"service": keychain.Service, "username": "acme", "application": value[:1]}
		err = service.CreateItem(service.GetLoginCollection(), "other", attributes, ss.NewSecret(session.Path(), value))
	}
	if err != nil {
		d.Fatal(err)
	}
}

func TestEntriesOfOtherToolsDoNotOutliveAChange(t *testing.T) {
	d, store := newDesktop(t), keychain.Store{}
	d.startKeyring()
	d.storeAsAnotherTool("old")
	d.storeAsAnotherTool("stale")
	// Which entry the service finds first is up to it.
	err := store.Set(t.Context(), "acme", "new")
	if got, _ := store.Get(t.Context(), "acme"); (err == nil) != (got == "new") {
		t.Errorf("Set() = %v, and then Get() = %q", err, got)
	}
	if err := store.Delete(t.Context(), "acme"); err != nil {
		t.Fatal(err)
	}
	if got, err := store.Get(t.Context(), "acme"); !errors.Is(err, secret.ErrNotFound) {
		t.Errorf("after Delete, Get() = %q, %v", got, err)
	}
}

func TestNoBusIsStarted(t *testing.T) {
	if _, err := os.Stat(fmt.Sprint("/run/user/", os.Getuid())); err == nil {
		t.Log("not tried, since the library would find the user's own bus")
		return
	}
	home := newDesktop(t).home
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "")
	t.Setenv("PATH", home)
	if err := os.WriteFile(filepath.Join(home, "dbus-launch"), []byte("#!/bin/sh\n: >"+home+"/launched\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	_, err := keychain.Store{}.Get(t.Context(), "acme")
	if _, absent := os.Stat(filepath.Join(home, "launched")); absent == nil || !errors.Is(err, secret.ErrUnavailable) {
		t.Errorf("Get() = %v; dbus-launch ran: %t", err, absent == nil)
	}
}
