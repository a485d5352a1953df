package mcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/llm-kit-go/llm-kit/ports/process"
	"github.com/llm-kit-go/llm-kit/ports/toolserver"
)

const (
	// exitWait is how long a server has to exit once its input is closed.
	exitWait = time.Second
	// stderrTail is how much of a server's stderr an error quotes.
	stderrTail = 2 << 10
)

// inherited names the variables that a program needs to run at all.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "LANG", "LC_ALL", "TZ",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES",
	"SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

var errTooLarge = fmt.Errorf("it sent a message of more than %d MiB: ask it for less", maxMessage>>20)

// program is a link to a server on its standard input and output. The SDK's own
// would end at the first line that is not JSON, and stop only one process.
type program struct {
	credentials []string
	outgoing    chan []byte
	lines       *bufio.Scanner
	cutting     chan struct{} // Closed when cut begins.
	cutOnce     func()

	exited  chan struct{}
	stderr  string // Set before exited is closed, as is failure.
	failure error  // Why the server ended, if not at our wish.
}

// spawn starts a server. From here on it is owned, handshake or not.
func (c Connector) spawn(ctx context.Context, server *toolserver.Stdio) (link, error) {
	env, credentials, err := c.environment(ctx, server)
	if err != nil {
		return nil, err
	}
	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	p := &program{
		credentials: credentials, lines: bufio.NewScanner(fromServer),
		outgoing: make(chan []byte), cutting: make(chan struct{}), exited: make(chan struct{}),
	}
	p.lines.Buffer(nil, maxMessage+len("\r\n"))

	running, kill := context.WithCancel(context.WithoutCancel(ctx))
	p.cutOnce = sync.OnceFunc(func() {
		close(p.cutting)
		_ = toServer.Close()
		defer time.AfterFunc(exitWait, kill).Stop()
		<-p.exited
		kill()
	})
	go p.feed(toServer)
	go func() {
		result, err := c.Launcher.Run(running, process.Command{
			Argv: append([]string{server.Command}, server.Args...), Dir: server.Dir, Env: env,
			Stdin: stdin, Stdout: lastWords{stdout}, MaxOutput: stderrTail,
		})
		p.record(result, err)
		_, _ = stdin.Close(), stdout.Close()
	}()
	go func() {
		<-p.cutting
		_ = fromServer.Close()
	}()
	return p, nil
}

// lastWords drops what a server writes once no one reads, so that it may still
// exit in its own time.
type lastWords struct{ pipe io.Writer }

func (w lastWords) Write(b []byte) (int, error) {
	_, _ = w.pipe.Write(b)
	return len(b), nil
}

func (c Connector) environment(ctx context.Context, server *toolserver.Stdio) (env, credentials []string, err error) {
	for _, name := range inherited {
		if value := c.variable(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range server.Variables() {
		value := server.Env[name]
		if ref, ok := server.EnvRefs[name]; ok {
			if value, err = c.credential(ctx, ref); err != nil {
				return nil, nil, err
			}
			credentials = append(credentials, value)
		}
		env = append(env, name+"="+value)
	}
	return env, credentials, nil
}

// feed does the writing, so that a server that stops reading blocks no caller.
func (p *program) feed(w io.Writer) {
	for {
		select {
		case line := <-p.outgoing:
			_, _ = w.Write(line) // If the server is gone, Read says so.
		case <-p.cutting:
			return
		}
	}
}

func (p *program) record(result process.Result, err error) {
	defer close(p.exited)
	p.stderr = strings.TrimSpace(strings.ToValidUTF8(result.Stderr.Text, ""))
	select {
	case <-p.cutting:
		return
	default:
	}
	switch {
	case err != nil:
		p.failure = err
	case result.ExitCode < 0:
		p.failure = errors.New("a signal ended it")
	default:
		p.failure = fmt.Errorf("it exited with code %d", result.ExitCode)
	}
}

// Connect implements sdk.Transport.
func (p *program) Connect(context.Context) (sdk.Connection, error) { return p, nil }

// Read implements sdk.Connection. It skips the banners and logs that many
// servers print by mistake.
func (p *program) Read(context.Context) (jsonrpc.Message, error) {
	for p.lines.Scan() {
		line := p.lines.Bytes()
		if len(line) > maxMessage {
			return nil, errTooLarge
		}
		message, err := jsonrpc.DecodeMessage(line)
		if err == nil {
			return message, nil
		}
		if isAwaited(line) {
			return nil, fmt.Errorf("it sent a message that cannot be read: %w", err)
		}
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, errTooLarge
	}
	return nil, io.EOF
}

// isAwaited reports whether a line is a message that one side waits on, so that to skip it would be to hang.
func isAwaited(line []byte) bool {
	var head struct {
		Version string `json:"jsonrpc"`
		ID      any    `json:"id"`
	}
	_ = jsonv2.Unmarshal(line, &head) // It keeps what came before a fault.
	return head.Version != "" && head.ID != nil
}

// Write implements sdk.Connection.
func (p *program) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	select {
	case p.outgoing <- append(line, '\n'):
		return nil
	case <-p.cutting:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close implements sdk.Connection. The SDK holds a lock while it calls this, so
// the waiting is left to cut.
func (p *program) Close() error {
	go p.cut()
	return nil
}

// SessionID implements sdk.Connection.
func (*program) SessionID() string { return "" }

// cut closes the server's input, and soon after has the launcher end its tree.
func (p *program) cut() { p.cutOnce() }

func (p *program) explain(err error) error {
	select {
	case <-p.exited:
		if p.failure != nil {
			err = p.failure
		}
		if p.stderr != "" {
			err = fmt.Errorf("%w; its stderr ends:\n%s", err, p.stderr)
		}
	default:
	}
	return masked{err, p.credentials}
}
