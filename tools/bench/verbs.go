package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

// growth is how many times larger the second input is than the usual one.
const growth = 10

// scene is one kind of input, and the verbs whose work depends on its size.
type scene struct {
	// input names what there are n of, and usual is the smaller n.
	input string
	usual int
	// set writes the files for a size, and returns the verbs in the order that they run.
	set func(s *stage, n int) []verb
}

// verb is one command line.
type verb struct {
	// line is split at spaces. In it, $name is a [stage.field].
	line string
	// note tells apart two runs of one verb.
	note  string
	stdin string
	// want is a piece of the output, and exit the code that it comes with.
	want string
	exit int
	// once marks a verb whose second run would have other work to do.
	once bool
	// before, if set, runs first and is not timed.
	before func() error
	// save names a file for the output.
	save string
}

// stage is the directory and the model of one scene at one size.
type stage struct {
	rig
	ctx    context.Context
	url    string
	path   string
	script modelserver.Script
	// err is the first failure to set the scene.
	err      error
	cleanUps []func()
	printed  []string
}

// benchVerbs times the whole process of each verb, on a usual input and on a larger one.
func benchVerbs(ctx context.Context, r *rig) error {
	// With only these on the path, no verb can find a coding CLI of the machine's.
	for _, name := range []string{"git", "sh", "cat", "true", "sleep"} {
		path, err := exec.LookPath(name)
		if err = errors.Join(err, os.MkdirAll(filepath.Join(r.dir, "bin"), 0o750), os.Symlink(path, filepath.Join(r.dir, "bin", name))); err != nil {
			return err
		}
	}
	fmt.Print("\n| Input | Verb | CPU ms | At 10x | Ratio | Wall ms | At 10x | Ratio |\n|---|---|--:|--:|--:|--:|--:|--:|\n")
	var failures error
	for _, sc := range scenes() {
		verbs, usual, err1 := r.play(ctx, sc, sc.usual)
		_, large, err2 := r.play(ctx, sc, growth*sc.usual)
		if err := cmp.Or(err1, err2); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", sc.input, err))
		}
		for i := range min(len(usual), len(large)) {
			fmt.Printf("| %d %s | %s | %s | %s |\n", sc.usual, sc.input, verbs[i].name(),
				grown(milliseconds(usual[i].cpu), milliseconds(large[i].cpu)), grown(milliseconds(usual[i].wall), milliseconds(large[i].wall)))
		}
	}
	return failures
}

// grown returns three cells: a figure at both sizes, and their ratio.
func grown(usual, large float64) string {
	return fmt.Sprintf("%s | %s | %.1fx", figure(usual), figure(large), large/usual)
}

// name is the line's first words, up to a flag or an argument, and then the note.
func (v verb) name() string {
	words := regexp.MustCompile(`^([a-z][a-z-]+ )+`).FindString(v.line + " ")
	return strings.TrimSuffix("`"+strings.TrimSpace(words)+"`, "+v.note, ", ")
}

// play sets a scene in a new directory, and times its verbs up to the first that goes wrong.
func (r *rig) play(ctx context.Context, sc scene, n int) (verbs []verb, times []execution, err error) {
	s := &stage{rig: *r, ctx: ctx, path: filepath.Join(r.dir, "bin"), script: modelserver.Say("Hello.")}
	if s.dir, err = os.MkdirTemp(r.dir, ""); err != nil {
		return nil, nil, err
	}
	s.dir = filepath.Join(s.dir, "project")
	server := modelserver.Listen(&modelserver.Handler{NoLog: true, Script: func(req modelserver.Request) modelserver.Reply { return s.script(req) }})
	s.url, s.cleanUps = server.URL+"/v1", []func(){server.Close}
	defer s.close()
	s.registry(1)
	if verbs = sc.set(s, n); s.err != nil {
		return nil, nil, s.err
	}
	for _, v := range verbs {
		runs, last := 3, execution{}
		if v.once {
			runs = 1
		}
		m, err := medians(runs, func() (_ float64, err error) {
			last, err = s.run(v)
			return float64(last.cpu), err
		}, func() (float64, error) { return float64(last.wall), nil })
		if err != nil {
			return verbs, times, err
		}
		times = append(times, execution{cpu: time.Duration(m[0]), wall: time.Duration(m[1])})
	}
	return verbs, times, nil
}

func (s *stage) run(v verb) (execution, error) {
	if v.before != nil {
		if err := v.before(); err != nil {
			return execution{}, err
		}
	}
	cmd := s.commandLine(s.llmKit, v.line)
	cmd.Stdin = strings.NewReader(v.stdin)
	e, err := executeFor(v.exit, cmd)
	if err == nil && !strings.Contains(e.stdout, v.want) {
		err = fmt.Errorf("%s did not print %.200q, but %.1000s", cmd, v.want, e.stdout)
	}
	if s.printed = append(s.printed, e.stdout); err == nil && v.save != "" {
		err = s.write(v.save, e.stdout)
	}
	return e, err
}

func (s *stage) commandLine(program, line string) *exec.Cmd {
	cmd := s.command(s.ctx, program, strings.Fields(os.Expand(line, s.field))...)
	cmd.Env = append(cmd.Env, "PATH="+s.path, "HOME="+filepath.Dir(s.dir), "XDG_CONFIG_HOME=", "XDG_DATA_HOME=", "XDG_STATE_HOME=",
		"MODEL_ENDPOINTS_REGISTRY=../registry.yaml", "BENCH_KEY=dummy")
	return cmd
}

// serve runs a worker until the run that was last submitted has completed.
func (s *stage) serve() error {
	worker := s.commandLine(s.server, "--parts workers --listen 127.0.0.1:0")
	if err := worker.Start(); err != nil {
		return err
	}
	defer func() { _, _ = worker.Process.Kill(), worker.Wait() }()
	for deadline := time.Now().Add(10 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		shown, err := execute(s.commandLine(s.llmKit, "runs show $run"))
		if err != nil || strings.Contains(shown.stdout, completed) {
			return err
		}
		if strings.Contains(shown.stdout, `"waiting"`) || time.Now().After(deadline) {
			return fmt.Errorf("the worker did not complete the run: %s", shown.stdout)
		}
	}
}

// field returns the last string of that name that any verb has printed.
func (s *stage) field(name string) (value string) {
	pattern := regexp.MustCompile(`"` + name + `": ?"([^"]+)"`)
	for _, output := range s.printed {
		if matches := pattern.FindAllStringSubmatch(output, -1); matches != nil {
			value = matches[len(matches)-1][1]
		}
	}
	return value
}

func (s *stage) close() {
	for _, cleanUp := range s.cleanUps {
		cleanUp()
	}
}

func (s *stage) note(err error) { s.err = cmp.Or(s.err, err) }

func (s *stage) file(name string, pieces ...string) { s.note(s.write(name, strings.Join(pieces, ""))) }

// registry writes n priced entries and the project's catalog of them. The first, m0, is the default.
func (s *stage) registry(n int) {
	s.file("../registry.yaml", "version: 1\ndefault: m0\nmodels:\n", each(n, "  m%[1]d: {base_url: "+s.url+", model: small-%[1]d, key_env: BENCH_KEY,"+
		" context_window: 10000000, price: {input: 0.01, output: 0.01}, routing: {group: g%[1]d}}\n"))
	s.file(".llm-kit/models.yaml", "version: 1\ncatalog:\n", each(n, "  - {id: c%[1]d, label: Model %[1]d, endpoint: m%[1]d, model: small-%[1]d}\n"))
}

// each fills a format with each number below n.
func each(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// prose returns about n KB of text, with what JSON must escape and a redactor must look at.
func prose(n int) string {
	return each(n*10, "Line %d: the \"statement\" page calls open(path) with key=value, and then\tit closes for José's users.\n")
}

// wideSchema returns an object's schema with n properties, and an answer that fits it.
func wideSchema(n int) (schema, answer string) {
	return `{"type":"object","additionalProperties":false,"required":[` + each(n, `"p%d",`) + `"last"],"properties":{` +
			each(n, `"p%d":{"type":"string","enum":["billing","bug","other"]},`) + `"last":{"type":"boolean"}}}`,
		"{" + each(n, `"p%d":"bug",`) + `"last":true}`
}
