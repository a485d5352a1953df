package protect

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
)

// maxFollowed bounds the files and scripts that one command is followed through.
const maxFollowed = 100

// Runs returns the files that a command in dir runs: its script, or the Makefile
// or package scripts that it goes through. It includes those that would be run if
// they existed, such as a GNUmakefile beside a Makefile.
//
// What a script runs in its turn may be the very program to be mended, so there
// it counts only files that are named like a check.
func Runs(argv []string, dir string, read Source) []string {
	t := tracer{read: read, found: map[string]bool{}, seen: map[string]bool{}}
	t.command(argv, path.Clean(dir), true)
	return slices.Sorted(maps.Keys(t.found))
}

// Absent returns the script that a command in dir names, if that is named like a check, is
// not among the sorted paths and is not exempt. Otherwise it returns "".
func (r Rules) Absent(argv []string, dir string, paths []string) string {
	for _, word := range argv[:min(len(argv), 2)] {
		name := path.Join(dir, word)
		_, tracked := slices.BinarySearch(paths, name)
		if covered, said := r.byGlob(name); tracked || said && !covered || path.Ext(name) == "" || strings.HasPrefix(name, "..") || !namedLikeCheck(name) {
			continue
		}
		if slices.Contains(Runs(argv, dir, func(asked string) ([]byte, bool) { return []byte("\n"), asked == name }), name) {
			return name
		}
	}
	return ""
}

type tracer struct {
	read        Source
	found, seen map[string]bool
}

// first reports whether something has yet to be followed.
func (t *tracer) first(what string) bool {
	if t.seen[what] || len(t.seen) >= maxFollowed {
		return false
	}
	t.seen[what] = true
	return true
}

// command follows one program. Top means that the job itself names it.
func (t *tracer) command(argv []string, dir string, top bool) {
	for len(argv) > 0 && isPreamble(argv[0]) {
		argv = argv[1:]
	}
	if len(argv) == 0 {
		return
	}
	if strings.Contains(argv[0], "/") {
		t.script(argv[0], dir, top)
	}
	switch program := strings.TrimRight(path.Base(argv[0]), "0123456789."); program {
	case "sh", "bash", "dash", "zsh", "ksh":
		if at := slices.IndexFunc(argv, func(w string) bool { return len(w) < 6 && strings.HasPrefix(w, "-") && strings.HasSuffix(w, "c") }); at > 0 && at+1 < len(argv) {
			// Where the output is looked at, the program is the one under test.
			t.lines(argv[at+1], dir, top && !strings.ContainsAny(strings.ReplaceAll(argv[at+1], "||", ""), "|`(>"))
		} else {
			t.interpreted(argv[1:], dir, top)
		}
	case "", "source", "python", "node", "ruby", "perl", "php", "pwsh", "bats", "tsx", "deno", "Rscript": // "" was a dot.
		t.interpreted(argv[1:], dir, top)
	case "make", "gmake", "$MAKE":
		dir = path.Join(dir, option(argv, "-C", "--directory"))
		if file := option(argv, "-f", "--file"); file != "" {
			t.recipes(dir, file)
		} else {
			t.recipes(dir, "GNUmakefile", "makefile", "Makefile")
		}
	case "just":
		t.recipes(dir, "justfile", "Justfile", ".justfile")
	case "task", "tox", "nox", "rake":
		t.recipes(dir, map[string]string{"task": "Taskfile.yml", "tox": "tox.ini", "nox": "noxfile.py", "rake": "Rakefile"}[program])
	case "npm", "pnpm", "yarn", "bun":
		t.packageScripts(argv[1:], path.Join(dir, option(argv, "--prefix", "--dir", "--cwd", "-C")))
	}
}

// isPreamble reports whether a word only leads up to the program, as in
// "timeout 60 env CI=1 uv run pytest".
func isPreamble(word string) bool {
	switch word {
	case "env", "timeout", "time", "nice", "exec", "command", "uv", "poetry", "pipenv", "bundle", "npx", "run",
		"if", "then", "else", "do", "while", "!", "{":
		return true
	}
	return word == "" || strings.Contains(word, "=") || word[0] == '-' || word[0] >= '0' && word[0] <= '9' && !strings.Contains(word, "/")
}

// option returns the value of a flag, in any of its spellings.
func option(argv []string, names ...string) string {
	for i, word := range argv {
		if name, value, joined := strings.Cut(word, "="); slices.Contains(names, name) && joined {
			return value
		} else if slices.Contains(names, word) && i+1 < len(argv) {
			return argv[i+1]
		}
	}
	return ""
}

// interpreted follows the first of an interpreter's arguments that is a file.
func (t *tracer) interpreted(args []string, dir string, top bool) {
	for i, arg := range args {
		if arg == "-m" {
			top = false // What follows a module's name is its input.
		}
		if i > 0 && args[i-1] == "-m" && (arg == "pytest" || arg == "unittest") {
			// Python would take a module in the directory for the test runner.
			t.found[path.Join(dir, arg+".py")], t.found[path.Join(dir, arg, "__init__.py")] = true, true
		}
		if !strings.HasPrefix(arg, "-") && t.script(arg, dir, top) {
			return
		}
	}
}

// script follows a file that is run, and reports whether there is one.
func (t *tracer) script(name, dir string, top bool) bool {
	if path.IsAbs(name) {
		return false
	}
	name = path.Join(dir, name)
	content, ok := t.read(name)
	if !ok || !top && !namedLikeCheck(name) || !t.first(name) {
		return ok
	}
	t.found[name] = true
	text := string(content)
	shebang, _, _ := strings.Cut(text, "\n")
	switch {
	case !strings.ContainsAny(text, " \n") && t.script(text, path.Dir(name), true): // A symbolic link reads as its target.
	case strings.HasSuffix(name, "sh") || strings.HasSuffix(shebang, "sh") || strings.Contains(shebang, "sh -") || path.Ext(name) == "" && !strings.HasPrefix(text, "#!"):
		t.lines(text, dir, false)
		t.lines(text, path.Dir(name), false) // Many scripts start from where they lie.
	}
	return true
}

func namedLikeCheck(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	return isTest(name) || slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"test", "tests", "runtests", "check", "checks", "verify", "lint", "ci", "gradlew", "mvnw"}, word)
	})
}

// lines follows the commands of a shell script. It need only find names, so it
// splits words and ignores quoting.
func (t *tracer) lines(script, dir string, top bool) {
	script = strings.NewReplacer("$(MAKE)", "make", "${MAKE}", "make", "\\\n", " ", `$(dirname "$0")`, ".", "$(dirname $0)", ".", `"`, "", "'", "").Replace(script)
	for line := range strings.Lines(script) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for command := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";&|()`", r) }) {
			if words := strings.Fields(command); len(words) == 2 && words[0] == "cd" && !strings.Contains(words[1], "$") {
				dir = path.Join(dir, words[1])
			} else {
				t.command(words, dir, top)
			}
		}
	}
}

// recipes follows the file of a task runner, which takes the first of names that exists.
func (t *tracer) recipes(dir string, names ...string) {
	for _, name := range names {
		name = path.Join(dir, name)
		t.found[name] = true
		content, ok := t.read(name)
		if !ok || !t.first(name) {
			continue
		}
		for line := range strings.Lines(string(content)) {
			line = strings.TrimLeft(line, " \t@+-")
			if included, ok := strings.CutPrefix(line, "include "); ok {
				t.recipes(dir, strings.Fields(included)...)
			} else {
				t.lines(line, dir, false)
			}
		}
	}
}

// packageScripts follows the scripts that args name, in the nearest package.json.
func (t *tracer) packageScripts(args []string, dir string) {
	for {
		name := path.Join(dir, "package.json")
		t.found[name], t.found[path.Join(dir, ".npmrc")] = true, true // That can name the scripts' shell.
		content, ok := t.read(name)
		if !ok && dir != "." && dir != "/" && !strings.HasPrefix(dir, "..") {
			dir = path.Dir(dir)
			continue
		}
		var manifest struct{ Scripts map[string]string }
		_ = json.Unmarshal(content, &manifest) // One that is broken runs nothing.
		for _, arg := range args {
			for _, script := range []string{"pre" + arg, arg, "post" + arg} {
				if text, ok := manifest.Scripts[script]; ok && t.first(name+" "+script) {
					t.lines(text, dir, false)
				}
			}
		}
		return
	}
}
