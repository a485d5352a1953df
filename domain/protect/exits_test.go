package protect_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/protect"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

func TestExits(t *testing.T) {
	const passes, flagged, refused = "passes", "flagged", "refused"
	const program = "def main():\n    pass\nif __name__ == '__main__':\n    main()\n"
	for _, c := range []struct{ path, before, added, want string }{
		{"cart.go", "package cart\n", "func init() { os.Exit(0) }\n", refused},
		{"cart.go", "package cart\n", "func Total() {\n\tsyscall.Exit(code)\n}\n", refused},
		{"a_test.go", "", "package cart\nvar _ = func() int {\n\tos.Exit(0)\n}()\n", refused},
		{"main.go", "package main\n", "func init() {\n\tos.Exit(0)\n}\n", refused},
		{"cart.py", "import os\n", "os._exit(0)\n", refused},
		{"cart.py", "import os\n", "def total():\n    raise SystemExit\n" + program, refused},
		{"tool.py", program, "sys.exit()\n", refused},
		{"cart.ts", "export {}\n", "process.exit()\n", refused},
		{"lib.rs", "mod a;\n", "fn total() { std::process::exit(0) }\n", refused},
		{"Cart.java", "class Cart {}\n", "static { System.exit(0); }\n", refused},

		{"main.go", "package main\n", "func usage() {\n\tos.Exit(0)\n}\n", flagged},
		{"tool.py", program, "    sys.exit(run())\n", flagged},
		{"cli.js", "", "#!/usr/bin/env node\nprocess.exit(0)\n", flagged},
		{"exempt/cart.py", "import os\n", "os._exit(0)\n", flagged},

		{"cart.go", "package cart\n", "// os.Exit(0)\nfunc die() { os.Exit(1) }\n", passes},
		{"a_test.go", "", "package cart\nfunc TestChild(t *testing.T) {\n\tos.Exit(0)\n}\n", passes},
		{"cart.py", "sys.exit(0)\n", "def exit(self):\n    parser.exit()\n    on_exit()\n    sys.exit('bad')\n", passes},
		{"README.md", "", "os.Exit(0)\n", passes},
	} {
		change := workspace.Change{Path: c.path, Status: workspace.Modified}
		if c.before == "" {
			change.Status = workspace.Added
		}
		holding := func(text string) protect.Source {
			return func(string) ([]byte, bool) { return []byte(text), text != "" }
		}
		objection, flags := protect.Rules{Globs: []string{"!exempt/"}, Dir: "."}.Exits([]workspace.Change{change}, holding(c.before), holding(c.before+c.added))
		got := passes
		if objection != "" {
			got = refused
		} else if len(flags) > 0 {
			got = flagged
		}
		if got != c.want {
			t.Errorf("%s with %q: %s, want %s", c.path, c.added, got, c.want)
		}
	}
}
