package verbs_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

const (
	modelFile    = ".llm-kit/models.yaml"
	personalFile = ".llm-kit/models.local.yaml"
	projectJSON  = `{"version": 1, "catalog": [
  {"id": "fast", "label": "no", "endpoint": "luna", "model": "gpt-6-luna", "efforts": ["low", "high"]},
  {"id": "007", "label": "Bond \ud83d\ude00", "endpoint": "openrouter", "model": "acme/m", "max_output_tokens": 9, "request_defaults": {"extras": {"top_p": 0.5}}},
  {"id": "plain", "label": "a: b # c", "endpoint": "sonnet", "model": "sonnet", "efforts": []},
  {"id": "alias", "label": "Alias", "endpoint": "opus", "model": "opus"}],
 "selections": {"notes": {"model": "fast", "effort": "low"}, "mail": {"model": "007"}}}`
)

func project(p *clitest.Project, stdin, args string) clitest.Result {
	return p.Pipe(stdin, strings.Fields("models project "+args)...)
}

func TestProjectFilesAgreeWithPython(t *testing.T) {
	w := newTwins(t)
	const shown = "schema path sha256 document local resolved_selections"
	w.agree("models project show", "error.kind error.code")
	project(w.Project, projectJSON, "write --input -").Exits(0)
	w.agree("models project show", shown)
	w.runPython("models project write --layer local --key notes --model fast --effort high").Exits(0)
	project(w.Project, "", "write --layer local --key own --model plain").Exits(0)
	w.agree("models project show", shown)

	paths := []string{"schema path sha256 selections resolved_selections local.sha256 local.present consent.in_use"}
	for i := range 4 {
		paths = append(paths, under("models."+strconv.Itoa(i), "id label endpoint model kind adapter efforts effort_source effort_delivery modes cost.class"))
	}
	w.agree("models catalog", append(paths, "models.1.max_output_tokens models.1.request_defaults")...)
	w.agree("models project clear --key absent", "schema layer path changed deleted selections dropped_defaults")
	for _, args := range []string{
		"show --file ../models.yaml", "show --file .llm-kit", "write", "write --key a --model fast", "write --layer local --key a --model slow",
		"write --layer local --key a --model fast --effort max", "clear --key own --if-match " + strings.Repeat("0", 64),
	} {
		w.agree("models project "+args, "error.kind error.code")
	}
}

func TestProjectWriteKeepsComments(t *testing.T) {
	p := newUser(t)
	comments := []string{"# Our models.", "# The cheap one.", "# shown in menus", "# for the notes page"}
	p.Write(modelFile, "# Our models.\nversion: 1\ncatalog:\n  - {id: gone, label: G, endpoint: opus, model: opus} # retired\n"+
		"  # The cheap one.\n  - id: fast\n    label: Old # shown in menus\n    endpoint: luna\n    model: gpt-6-luna\n"+
		"selections:\n  notes: {model: gone} # for the notes page\n")
	digest := at(t, project(p, "", "show").Exits(0).Stdout, "sha256")
	want(t, project(p, projectJSON, "validate --input -").Exits(0).Stdout, "valid=true", "catalog_rows=4")
	want(t, project(p, projectJSON, "write --input - --if-match "+digest).Exits(0).Stdout, "changed=true")
	written := p.Read(modelFile)
	for _, comment := range comments {
		if !strings.Contains(written, comment) || strings.Contains(written, "retired") {
			t.Fatalf("want %q, and no comment on the row that is gone:\n%s", comment, written)
		}
	}
	want(t, project(p, "", "show").Exits(0).Stdout, "document.catalog.0.label=no", "document.catalog.1.id=007", "document.catalog.1.label=Bond 😀")
	want(t, project(p, projectJSON, "write --input -").Exits(0).Stdout, "changed=false")
	want(t, project(p, projectJSON, "write --input - --if-match "+digest).Exits(2).Stderr, "error.code=stale")
	want(t, project(p, `{"version":1,"catalogue":[]}`, "write --input -").Exits(2, "did you mean").Stderr, "error.code=invalid")
	if p.Read(modelFile) != written {
		t.Error("a refused write changed the file")
	}
}

func TestPersonalSelections(t *testing.T) {
	p := newUser(t)
	digest := at(t, project(p, projectJSON, "write --input -").Exits(0).Stdout, "sha256")
	var writers []*clitest.Process
	for i := range 8 {
		writers = append(writers, p.Start("models", "project", "write", "--layer=local", "--model=plain", "--key=k"+strconv.Itoa(i)))
	}
	for _, writer := range writers {
		writer.Wait().Exits(0)
	}
	want(t, project(p, "", "write --layer local --key mail --model 007").Exits(0).Stdout, "selections=8", "dropped_defaults=[mail]")

	p.Write(personalFile, "version: 1\nselections: {notes: {model: retired}}")
	project(p, "", "show").Exits(2, "models.local.yaml:2")
	want(t, project(p, "", "clear --key notes").Exits(0).Stdout, "deleted=true")
	want(t, project(p, "", "show").Exits(0).Stdout, "local.present=false", "sha256="+digest)
}

func TestProjectWriteFollowsNoLink(t *testing.T) {
	needsUnix(t)
	p, outside := newUser(t), t.TempDir()
	if err := os.Symlink(outside, p.Path(".llm-kit")); err != nil {
		t.Fatal(err)
	}
	want(t, project(p, projectJSON, "write --input -").Exits(2).Stderr, "error.code=symlink")
	want(t, project(p, projectJSON, "write --input - --file "+outside+"/m.yaml").Exits(2).Stderr, "error.code=path")
	if left, _ := os.ReadDir(outside); len(left) > 0 {
		t.Errorf("wrote %v outside the project", left)
	}
}
