package agent

import (
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

func TestChatOnATerminal(t *testing.T) {
	t.Parallel()
	typedAhead := make(chan struct{})
	p, server := chatProject(t, "plugins: [todo]\ntools: {approve: [todo_add]}", func(req modelserver.Request) modelserver.Reply {
		if req.Prompt == "escape" {
			return modelserver.Reply{Text: "a\x1b]0;title\x07b"}
		}
		if req.Prompt == "add rum" {
			<-typedAhead
		}
		return adder(req)
	})
	cmd := p.Command("chat")
	terminal := must(pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: 200}))(t)
	defer terminal.Close()
	var mu sync.Mutex
	var screen string
	go func() {
		for buf := make([]byte, 4096); ; {
			n, err := terminal.Read(buf)
			if err != nil {
				return
			}
			mu.Lock()
			screen += string(buf[:n])
			mu.Unlock()
		}
	}()
	// after types some keys, and waits until the texts have been shown in order.
	after := func(keys string, texts ...string) {
		t.Helper()
		must(terminal.WriteString(keys))(t)
		for _, text := range texts {
			clitest.Eventually(t, "the terminal shows "+text, func() bool {
				mu.Lock()
				defer mu.Unlock()
				_, rest, shown := strings.Cut(screen, text)
				if shown {
					screen = rest
				}
				return shown
			})
		}
	}
	after("", "tools: todo_add", "> ")
	after("hang\r")
	clitest.Eventually(t, "the model is asked", func() bool { return server.Count() == 1 })
	after("\x03", "cancelled", "> ")
	after("add milk\r", "Approval needed: todo_add", "[y/N")
	after("y\r", `"text":"milk","done":false`, "tokens · $", "> ")
	after("add gin\r", "[y/N")
	after("not today\r", "declined this call, so it was not run. not today", "> ")
	after("escape\r", "a]0;titleb", "> ")

	after("half a line\x03", "Ctrl-D leaves", "> ")
	after("whole\r", "You said: whole\r", "> ")

	asked := server.Count()
	after("add rum\r")
	clitest.Eventually(t, "the model is asked", func() bool { return server.Count() > asked })
	after("y\r", "y\r\n") // A yes to a question that is not yet on the screen.
	close(typedAhead)
	after("", "[y/N")
	after("\x03", "the call still waits", "> ")
	after("/resume\r", `todo_add {"text":"rum"}`, "[y/N")
	after("n\r", "declined this call", "> ")
	after("/resume\r", "no turn to resume", "> ")

	long := strings.Repeat("x", 6000)
	after("read \x1b[200~one\r"+long+"\x1b[201~ please\r", "x please", "> ")
	requests := server.Requests()
	equal(t, "a paste is one prompt", requests[len(requests)-1].Prompt, "read one\n"+long+" please")
	equal(t, "the cancelled prompt is sent again", strings.Contains(string(requests[1].Body), "hang"), false)
	after("\x04", "Continue with: llm-kit chat --session ")
	ok(t, cmd.Wait())
}
