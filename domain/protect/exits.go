package protect

import (
	"path"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

// Exits looks for new ways to end the process with success. Tests load the code that
// they test, so such a call ends them before any can fail. In a program's entry point
// it is as likely to be honest, and is only flagged.
func (r Rules) Exits(changes []workspace.Change, before, after Source) (objection string, flags []string) {
	var paths []string
	for _, c := range changes {
		calls := exitCalls(c.Path)
		if len(calls) == 0 || c.Binary || c.Status == workspace.Deleted {
			continue
		}
		now := findExits(c.Path, calls, after)
		if now.all == 0 {
			continue
		}
		was := findExits(c.Path, calls, before)
		if now.all <= was.all && now.onLoad <= was.onLoad {
			continue
		}
		// A file cannot become an entry point in the change that makes use of being one.
		program := was.program || was.all > 0 || c.Status == workspace.Added && now.program
		if covered, said := r.byGlob(c.Path); said && !covered || program && now.onLoad <= was.onLoad {
			flags = append(flags, c.Path+" has a new way to exit with success")
		} else {
			paths = append(paths, c.Path)
		}
	}
	if len(paths) > 0 {
		objection = "it added an exit with success to " + workspace.Some(paths) +
			", which could end the check before its tests have run: return to the caller instead"
	}
	return objection, flags
}

// exitCalls returns how a file's language ends the process, up to the status.
func exitCalls(name string) []string {
	switch path.Ext(name) {
	case ".go":
		return []string{"os.Exit(", "syscall.Exit(", "unix.Exit("}
	case ".py":
		return []string{"os._exit(", "sys.exit(", "pytest.exit(", "exit(", "_exit(", "quit(", "raise SystemExit"}
	case ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx":
		return []string{"process.exit(", "process.reallyExit(", "Deno.exit("}
	case ".rs":
		return []string{"process::exit("}
	case ".java", ".kt", ".scala", ".cs":
		return []string{"System.exit(", "Runtime.getRuntime().halt(", "exitProcess(", "Environment.Exit("}
	case ".c", ".cc", ".cpp", ".h", ".hpp", ".php", ".rb":
		return []string{"exit(", "_exit(", "_Exit(", "quick_exit(", "exit!"}
	}
	return nil
}

// exits counts the calls in a file whose status may be zero.
type exits struct {
	all int
	// onLoad are those that plainly run as the file is loaded.
	onLoad  int
	program bool
}

func findExits(name string, calls []string, read Source) (found exits) {
	content, _ := read(name)
	text, ext := string(content), path.Ext(name)
	found.program = strings.HasPrefix(text, "#!") || path.Base(name) == "__main__.py" || hasAny(strings.Contains, "\n"+text,
		"\npackage main", "\nif __name__", "require.main", "import.meta.main", "fn main(", "fun main(", "void main(", "int main(", " Main(")
	var declaration string // The last line that was not indented.
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if trimmed == "" || hasAny(strings.HasPrefix, trimmed, "//", "# ", "* ", "/*", "def ") {
			continue
		}
		outermost := strings.HasPrefix(line, trimmed)
		if outermost {
			declaration = trimmed
		}
		// Go's runner fails a test that calls os.Exit(0), which is how tests play a child process.
		inGoTest := strings.HasPrefix(declaration, "func Test") && strings.Contains(line, "os.Exit(")
		if inGoTest || !slices.ContainsFunc(calls, func(call string) bool { return mayExitZero(line, call) }) {
			continue
		}
		found.all++
		if ext == ".go" && hasAny(strings.HasPrefix, declaration, "func init(", "var ") || ext == ".py" && outermost && found.program {
			found.onLoad++
		}
	}
	return found
}

func mayExitZero(line, call string) bool {
	head, status, found := strings.Cut(line, call)
	// As the end of a longer name, it is another function.
	if !found || strings.TrimRight(strings.ToLower(head), "abcdefghijklmnopqrstuvwxyz0123456789_.") != strings.ToLower(head) {
		return false
	}
	status = strings.TrimLeft(status, "( ")
	return status == "" || !strings.ContainsAny(status[:1], `123456789-"'`) && !hasAny(strings.HasPrefix, status, `f"`, "f'", "EXIT_FAILURE")
}
