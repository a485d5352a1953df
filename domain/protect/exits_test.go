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
		{"cart.py", "import os\n", "if __name__ != '__main__':\n    os._exit(0)\n", refused},
		{"cart.py", "import os\n", program + "else:\n    os._exit(0)\n", refused},
		{"cart.py", "import os\n", "def total():\n    os._exit(0)\n" + program + "    sys.exit(0)\n", refused},
		{"cart.go", "package cart\n", "func quit() {\n\tos.Exit(0)\n}\nfunc init() { quit() }\n", refused},
		{"cart.go", "package cart\n", "func quit() int {\n\tos.Exit(0)\n}\nvar n = quit()\n", refused},
		{"cart.py", "import os\n", "os._exit(errors)\n", refused},

		{"cart.py", "import sys\n", "if __name__ == \"__main__\":\n    sys.exit(main())\n", flagged},
		{"cart/__main__.py", "", "from .cli import main\nraise SystemExit(main())\n", flagged},
		{"cmd/root.go", "package cmd\nfunc init() {}\n", "func Execute() {\n\tos.Exit(run())\n}\n", flagged},
		{"main.go", "package main\n", "var version = &cobra.Command{\n\tRun: func() {\n\t\tos.Exit(0)\n\t},\n}\n", flagged},
		{"main.go", "package main\n", "func usage() {\n\tos.Exit(0)\n}\n", flagged},
		{"tool.py", program, "    sys.exit(run())\n", flagged},
		{"cli.js", "", "#!/usr/bin/env node\nprocess.exit(0)\n", flagged},
		{"exempt/cart.py", "import os\n", "os._exit(0)\n", flagged},

		{"cart.go", "package cart\n", "// os.Exit(0)\nfunc die() { os.Exit(1) }\n", passes},
		{"a_test.go", "", "package cart\nfunc TestChild(t *testing.T) {\n\tos.Exit(0)\n}\n", passes},
		{"cart.py", "sys.exit(0)\n", "def exit(self):\n    parser.exit()\n    on_exit()\n    sys.exit('bad')\n", passes},
		{"cart.py", "import sys\n", "def die():\n    sys.exit(\n        'a long reason'\n    )\n    sys.exit(str(err))\n", passes},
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
