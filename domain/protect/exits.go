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
		if now.all+now.guarded == 0 {
			continue
		}
		was := findExits(c.Path, calls, before)
		if now.all <= was.all && now.onLoad <= was.onLoad && now.guarded <= was.guarded {
			continue
		}
		// A file cannot become an entry point in the change that makes use of being one.
		program := was.program || was.all > 0 || c.Status == workspace.Added && now.program
		// No test that exists can load a package's new command.
		newCommand := c.Status == workspace.Added && path.Base(c.Path) == "__main__.py"
		honest := newCommand || now.onLoad <= was.onLoad && (program || now.all <= was.all && now.loaders <= was.loaders)
		if covered, said := r.byGlob(c.Path); said && !covered || honest {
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
	if slices.Contains(scriptExts(), path.Ext(name)) {
		return []string{"process.exit(", "process.reallyExit(", "Deno.exit("}
	}
	switch path.Ext(name) {
	case ".go":
		return []string{"os.Exit(", "syscall.Exit(", "unix.Exit("}
	case ".py":
		return []string{"os._exit(", "sys.exit(", "pytest.exit(", "exit(", "_exit(", "quit(", "raise SystemExit"}
	case ".rs":
		return []string{"process::exit("}
	case ".java", ".kt", ".scala", ".cs":
		return []string{"System.exit(", "Runtime.getRuntime().halt(", "exitProcess(", "Environment.Exit("}
	case ".c", ".cc", ".cpp", ".h", ".hpp", ".php", ".rb":
		return []string{"exit(", "_exit(", "_Exit(", "quick_exit(", "exit!"}
	}
	return nil
}

// scriptExts are the endings of JavaScript's and TypeScript's files.
func scriptExts() []string {
	return []string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"}
}

// exits counts the calls in a file whose status may be zero.
type exits struct {
	// guarded are those that a test cannot end by, and all are the others.
	guarded, all int
	// onLoad are those of all that plainly run as the file is loaded.
	onLoad int
	// loaders are Go's declarations that run as it is loaded, and so could reach a guarded call.
	loaders int
	program bool
}

func findExits(name string, calls []string, read Source) (found exits) {
	content, _ := read(name)
	text, ext := string(content), path.Ext(name)
	found.program = strings.HasPrefix(text, "#!") || path.Base(name) == "__main__.py" || hasAny(strings.Contains, "\n"+text,
		"\npackage main", "\nif __name__", "require.main", "import.meta.main", "fn main(", "fun main(", "void main(", "int main(", " Main(")
	var declaration string // The last line that was not indented.
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		trimmed := strings.TrimSpace(line)
		if trimmed == "" || hasAny(strings.HasPrefix, trimmed, "//", "# ", "* ", "/*", "def ") {
			continue
		}
		outermost := strings.HasPrefix(line, trimmed)
		if outermost {
			declaration = trimmed
		}
		loads := ext == ".go" && runsOnLoad(declaration)
		if loads && outermost {
			found.loaders++
		}
		if strings.HasSuffix(trimmed, "(") && i+1 < len(lines) { // The status is on the next line.
			line = trimmed + strings.TrimSpace(lines[i+1])
		}
		// Go's runner fails a test that reaches os.Exit(0). One in a test is how it plays a child process.
		caught := ext == ".go" && !loads && strings.Contains(line, "os.Exit(")
		if caught && strings.HasPrefix(declaration, "func Test") || !slices.ContainsFunc(calls, func(call string) bool { return mayExitZero(line, call) }) {
			continue
		}
		if caught || hasAny(strings.HasPrefix, declaration, `if __name__ == "__main__":`, "if __name__ == '__main__':") {
			found.guarded++
			continue
		}
		found.all++
		if loads || ext == ".py" && outermost && found.program {
			found.onLoad++
		}
	}
	return found
}

// runsOnLoad reports whether a Go declaration may run code. A literal, such as a command's, only holds it.
func runsOnLoad(declaration string) bool {
	literal := strings.HasSuffix(declaration, "{") && !strings.Contains(declaration, "(")
	return strings.HasPrefix(declaration, "func init(") || strings.HasPrefix(declaration, "var ") && !literal
}

func mayExitZero(line, call string) bool {
	head, status, found := strings.Cut(line, call)
	// As the end of a longer name, it is another function.
	if !found || strings.TrimRight(strings.ToLower(head), "abcdefghijklmnopqrstuvwxyz0123456789_.") != strings.ToLower(head) {
		return false
	}
	status = strings.TrimLeft(status, "( ")
	return status == "" || !strings.ContainsAny(status[:1], `123456789-"'`) && !hasAny(strings.HasPrefix, status, `f"`, "f'", "str(", "EXIT_FAILURE")
}
