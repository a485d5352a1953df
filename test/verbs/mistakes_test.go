package verbs_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
	"github.com/llm-kit-go/llm-kit/tools/modelserver"
)

const (
	oneJob  = "jobs: [{id: a, prompt: hi, schema: {type: object}}]"
	oneStep = "input: rows.csv\noutput: out.csv\nsteps: [{id: s, prompt: '${text}'}]"
	twoRows = "text\none\ntwo\n"
)

func TestCommandLineSlipsAreNamed(t *testing.T) {
	p := newUser(t)
	for line, says := range map[string]string{
		"ask --mdel m hi":                 "did you mean --model?",
		"jobs status r --stor s":          "did you mean --store?",
		"jobs status":                     "RUN is missing: write llm-kit jobs status RUN",
		"jobs resolve r":                  "ID is missing",
		"runs delete":                     "RUN is missing",
		"jobs status a dummy-secret":      "too many arguments",
		"doctor dummy-secret":             "too many arguments",
		"run jobs.yaml":                   "'llm-kit jobs run'",
		"jobs list":                       "did you mean 'llm-kit runs'?",
		"runs list":                       "did you mean 'llm-kit runs'?",
		"pipeline resume p.yaml":          "did you mean 'llm-kit pipeline run'?",
		"pipeline rnu":                    `did you mean "run"?`,
		"init --jobs --pipeline rows.csv": "none of the others",
	} {
		wantNoKey(t, p.Run(strings.Fields(line)...).Exits(2, says, "--help"))
	}
}

func TestEachVerbSaysHowToMendAModel(t *testing.T) {
	p := newUser(t)
	p.Registry(keyedServer(t, "key_env: ACME_KEY, price: {input: 1, output: 1}"))
	p.Run("ask", "-m", "acme", "hi").Exits(2, "set ACME_KEY, or run llm-kit credential set env:ACME_KEY")
	p.Write("config/llm-kit/.env", "ACME_KEY="+badKey)
	p.Write("jobs.yaml", oneJob)
	p.Write("pipeline.yaml", oneStep)
	p.Write("rows.csv", twoRows)
	for line, code := range map[string]int{"ask hi": 1, "chat hi": 1, "jobs run jobs.yaml": 1, "pipeline run pipeline.yaml": 3} {
		r := wantNoKey(t, p.Run(append(strings.Fields(line), "-m", "acme")...).Exits(code))
		if strings.Count(r.Stderr, "To mend acme: replace the key: llm-kit credential set env:ACME_KEY") != 1 {
			t.Errorf("%s did not advise once:\n%s", line, r.Stderr)
		}
	}
	// Storing another key would not help while these are in front of it.
	path := p.Write(".llm-kit/.env", "ACME_KEY="+badKey)
	p.Run("ask", "-m", "acme", "hi").Exits(1, "replace the key in "+path)
	p.Env = append(p.Env, "ACME_KEY="+badKey)
	p.Run("ask", "-m", "acme", "hi").Exits(1, "came from the variable ACME_KEY")
	p.Registry(keyedServer(t, "name: Acme"))
	p.Run("ask", "-m", "acme", "hi").Exits(1, "no key was sent")
}

func TestAWrongAddressIsNamed(t *testing.T) {
	p, server := newUser(t), httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	p.Registry("bare: {base_url: "+server.URL+", model: m}", clitest.Local("typo", server.URL), clitest.Local("down", "http://127.0.0.1:1"))
	p.Run("ask", "-m", "bare", "hi").Exits(1, "most servers want "+server.URL+"/v1")
	p.Run("ask", "-m", "typo", "hi").Exits(1, `its model, "typo"`, "provider probe typo")
	r := p.Run("ask", "-m", "down", "hi").Exits(1, "down: unreachable", "the server at http://127.0.0.1:1/v1 is running")
	if strings.Count(r.Stderr, "\n") != 2 {
		t.Errorf("three like failures took more than an error and its remedy:\n%s", r.Stderr)
	}
}

// scripted returns a project whose model "m" always gives this answer.
func scripted(t *testing.T, answer string) (*clitest.Project, *modelserver.Server) {
	t.Helper()
	p, server := newUser(t), modelserver.Start(t, modelserver.Say(answer))
	p.Registry(clitest.Priced("m", server.URL, "1", "1"))
	return p, server
}

func TestAWrongRunIDLeadsToTheRightOne(t *testing.T) {
	p, _ := scripted(t, "{}")
	p.Write("jobs.yaml", oneJob)
	start := []string{"jobs", "run", "jobs.yaml", "-m", "m", "--run-id", "nightly-fixes"}
	p.Run(start...).Exits(0)
	p.Run(start...).Exits(3, "give another --run-id")
	p.Run("jobs", "report", "nightly-fixs").Exits(3, "Did you mean nightly-fixes?")
	p.Run("jobs", "resume", "nig").Exits(3, "Did you mean nightly-fixes?")
	p.Run("runs", "show", "jobs.yaml").Exits(3, "The latest runs here are nightly-fixes")

	store := p.Path(".llm-kit/state/store.db")
	p.Write("deep/er/file", "")
	p.Dir = p.Path("deep/er")
	p.Run("jobs", "report", "nightly-fixes").Exits(3, "There is one at "+store)
}

func TestAPipelineInAnotherDirectoryIsNotPaidForAgain(t *testing.T) {
	p, server := scripted(t, "yes")
	p.Write("work/pipeline.yaml", oneStep)
	p.Write("work/rows.csv", twoRows)
	top, store := p.Dir, p.Path("work/.llm-kit/state/store.db")
	p.Dir = p.Path("work")
	p.Run("pipeline", "run", "pipeline.yaml", "-m", "m").Exits(0)
	p.Write("out.csv", strings.Replace(p.Read("out.csv"), "yes", "mine", 1))

	p.Dir = top
	for verb, code := range map[string]int{"status": 0, "run": 3} {
		p.Run("pipeline", verb, "work/pipeline.yaml", "-m", "m").Exits(code, "llm-kit pipeline "+verb+" work/pipeline.yaml --model m --store "+store)
	}
	want(t, p.Run("pipeline", "run", "work/pipeline.yaml", "--model", "m", "--store", store).Exits(0).Stdout, "rows.edited=1")
	if server.Count() != 2 {
		t.Errorf("%d calls for two rows", server.Count())
	}
}

func TestTheWrongFileIsNamedAsSuch(t *testing.T) {
	p, _ := scripted(t, "{}")
	p.Run("jobs", "run", "jobs.yaml").Exits(3, "llm-kit init --jobs")
	p.Run("pipeline", "run", "pipeline.yaml").Exits(3, "llm-kit init --pipeline TABLE")
	p.Write("jobs.yaml", oneJob)
	p.Write("pipeline.yaml", oneStep)
	p.Write("rows.csv", twoRows)
	p.Run("jobs", "run", "pipeline.yaml").Exits(3, "use llm-kit pipeline run pipeline.yaml")
	p.Run("pipeline", "run", "jobs.yaml").Exits(3, "use llm-kit jobs run jobs.yaml")
	p.Run("pipeline", "run", "rows.csv").Exits(3, "llm-kit init --pipeline rows.csv")
}

func TestASchemaThatWouldCheckNothingIsRefused(t *testing.T) {
	p, server := scripted(t, `{"label":"a"}`)
	p.Write("rows.csv", twoRows)
	for schema, says := range map[string]string{
		"{label: {enum: [a, b]}}":                        "properties: {label:",
		"{type: object, label: string}":                  "properties: {label:",
		"{label: [a, b]}":                                "properties: {label:",
		"{type: object, requird: [label]}":               `did you mean "required"?`,
		"{properties: {label: {items: {enmu: [a, b]}}}}": `did you mean "enum"?`,
	} {
		p.Write("jobs.yaml", "jobs: [{id: a, prompt: hi, schema: "+schema+"}]")
		p.Run("jobs", "run", "jobs.yaml", "-m", "m").Exits(3, "jobs.yaml:1", says)
		p.Write("pipeline.yaml", strings.Replace(oneStep, "id: s", "id: s, schema: "+schema, 1))
		p.Run("pipeline", "run", "pipeline.yaml", "-m", "m").Exits(3, "pipeline.yaml:3", says)
		p.Run("ask", "-m", "m", "--schema", p.Write("schema.yaml", schema), "hi").Exits(2, says)
	}
	if server.Count() != 0 {
		t.Errorf("%d calls were made", server.Count())
	}
	// Vendors add keywords of their own, and a field may have any name.
	p.Write("schema.yaml", "{propertyOrdering: [label], x-note: {a: 1}, properties: {label: {type: string, nullable: true, example: [a]}, tpye: {}}}")
	p.Run("ask", "-m", "m", "--schema", "schema.yaml", "hi").Exits(0)
}

func TestTheStarterPipelineRunsAsWritten(t *testing.T) {
	p, server := scripted(t, `{"new_label":"other"}`)
	p.Write("my rows.csv", "Team ID,Ticket ID,Label,\"What: \"\"happened\"\"\"\n7,001,x,It would not start at all\n7,002,y,It was slow\n")
	p.Run("init", "--pipeline", "absent.csv").Exits(3, "absent.csv")
	p.Run("init", "--pipeline", "my rows.csv").Exits(0, "pipeline plan pipeline.yaml")
	if file := p.Read("pipeline.yaml"); !strings.Contains(file, "\nkey: \"Ticket ID\"\n") {
		t.Errorf("the key is not the id that differs:\n%s", file)
	}
	want(t, p.Run("pipeline", "run", "pipeline.yaml", "-m", "m", "--concurrency", "1").Exits(0).Stdout, "rows.ok=2")
	if prompt := server.Requests()[0].Prompt; !strings.Contains(prompt, "It w") || !strings.Contains(p.Read("my rows-labelled.csv"), "001,x,It would not start at all,other,ok") {
		t.Errorf("asked %q, and wrote:\n%s", prompt, p.Read("my rows-labelled.csv"))
	}
	p.Write("pipeline.yaml", "mine")
	if p.Run("init", "--pipeline", "my rows.csv").Exits(0); p.Read("pipeline.yaml") != "mine" {
		t.Error("a file was replaced")
	}
}

func TestTheStarterPipelineTakesWhatSpreadsheetsSave(t *testing.T) {
	book := excelize.NewFile()
	defer book.Close()
	_, err := book.NewSheet("Tickets")
	for _, sheet := range book.GetSheetList() {
		err = errors.Join(err, book.SetSheetCol(sheet, "A1", &[]string{"text", "from " + sheet}))
	}
	workbook, saveErr := book.WriteToBuffer()
	if err = errors.Join(err, saveErr); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ name, content, flag, value, prompt string }{
		{"rows.xlsx", workbook.String(), "--sheet", "Tickets", "text: from Tickets"},
		{"rows.csv", "text\ncaf\xe9\n", "--encoding", "windows-1252", "text: café"},
	} {
		p, server := scripted(t, `{"label":"other"}`)
		p.Write(c.name, c.content)
		p.Run("init", c.flag, c.value).Exits(2, "for --pipeline")
		p.Run("init", "--pipeline", c.name).Exits(3, c.flag)
		p.Run("init", "--pipeline", c.name, c.flag, c.value).Exits(0)
		p.Run("pipeline", "run", "pipeline.yaml", "-m", "m").Exits(0)
		if got := server.Requests()[0].Prompt; got != c.prompt {
			t.Errorf("asked %q, want %q", got, c.prompt)
		}
	}
}

func TestAnUnpricedModelIsNotForecastAsFree(t *testing.T) {
	p := newUser(t)
	p.Registry("m: {base_url: " + modelserver.Start(t, modelserver.Say("yes")).URL + "/v1, model: m}")
	p.Write("pipeline.yaml", oneStep)
	p.Write("rows.csv", twoRows)
	p.Run("pipeline", "run", "pipeline.yaml", "-m", "m", "--budget", "none").Exits(0, "2 calls, at an unknown cost")
}

func TestTheStarterRegistryLoadsWithAndWithoutItsEntries(t *testing.T) {
	p := newUser(t)
	p.Run("init", "--registry").Exits(0, "llm-kit doctor")
	p.Run("models", "endpoints").Exits(0)
	const file = "config/llm-kit/model-endpoints.yaml"
	p.Write(file, strings.NewReplacer("# default", "default", "# hosted:", "hosted:", "# local:", "local:", "#   ", "  ").Replace(p.Read(file)))
	if out := p.Run("models", "endpoints").Exits(0).Stdout; !strings.Contains(out, `"hosted"`) || strings.Count(out, "acme-8b") < 2 {
		t.Errorf("the entries are missing from %s", out)
	}
	if _, err := os.Stat(p.Path("model-endpoints.yaml")); err == nil {
		t.Error("the registry was written into the project")
	}
}
