package pipeline

import (
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/llm-kit-go/llm-kit/test/internal/clitest"
)

func alwaysOther(request) reply { return reply{Text: `{"label":"other"}`} }

func TestEditsSurviveReruns(t *testing.T) {
	r := newRig(t, triage, alwaysOther)
	r.Write("in.csv", "id,text\n1,a\n2,b\n3,c\n4,d\n")
	r.do("run").Exits(0)
	r.calls(4)
	r.Write("out.csv", "id,Label,text,_status,_error,notes\n4,other,d mended,ok,,\n2,,b,ok,,\n1,mine,a,done,,look\n")
	equal(t, "edited rows", reportOf(r.do("plan").Exits(0)).Rows.Edited, 3)

	r.edit("p.yaml", "max_tokens: 50", "max_tokens: 60")
	r.rescript(func(request) reply { return reply{Text: `{"label":"bug"}`} })
	const want = "id,text,label,_status,_error,notes\n1,a,mine,ok,,look\n2,b,,ok,,\n3,c,bug,ok,,\n4,d mended,bug,ok,,\n"
	for _, calls := range []int{2, 0} {
		r.do("run").Exits(0)
		r.calls(calls)
		equal(t, "output", r.Read("out.csv"), want)
	}
	must(t, os.Remove(r.Path("out.csv")))
	r.do("run").Exits(0)
	equal(t, "output after it was deleted", r.Read("out.csv"), want)

	r.do("run", "--discard-edits").Exits(0, "out.backup-1.csv")
	equal(t, "labels", r.column("out.csv", "label"), []string{"bug", "bug", "bug", "bug"})
	equal(t, "backup", r.Read("out.backup-1.csv"), want)
}

func TestALaterStepBuildsOnAnEditAndAnEditMendsAFailedRow(t *testing.T) {
	r := newRig(t, triage+"    max_attempts: 1\n"+replyStep, func(req request) reply {
		if req.Prompt == "Ticket: b" {
			return reply{Text: "no idea"}
		}
		return classifyOrReply(req)
	})
	r.Write("in.csv", "id,text\n1,a\n2,b\n")
	r.do("run").Exits(1)
	r.calls(3)
	r.edit("out.csv", "1,a,bug,", "1,a,billing,")
	r.edit("out.csv", "2,b,,", "2,b,other,")
	r.do("run").Exits(0)
	r.calls(2)
	equal(t, "replies", r.column("out.csv", "reply"), []string{"About a billing ticket: a", "About a other ticket: b"})
}

func TestAnEditSurvivesWhatASpreadsheetDoesToTheRest(t *testing.T) {
	r := newRig(t, `
input: in.csv
key: id
output: out.csv
models: small
steps:
  - id: s
    prompt: "${text}"
    schema: {properties: {score: {type: number}, sure: {type: boolean}, due: {type: string}, note: {type: string}}}
`, func(request) reply { return reply{Text: `{"score":0.50,"sure":true,"due":"2024-01-02","note":"=1+1"}`} })
	r.Write("in.csv", "id,text,zip\n007,a,00501\n7,b,00502\n123456789012345678,c,1\n123456789012345679,d,1\n")
	r.do("run").Exits(0)
	want := strings.Replace(strings.Replace(r.Read("out.csv"), "d,1,0.50", "d,1,\"0,9\"", 1), "a,00501,0.50,true", "a,00501,0.50,FALSCH", 1)
	r.Write("out.csv", "\ufeff"+strings.ReplaceAll(`id;text;zip;score;sure;due;note;_status;_error
1,23457E+17;d;1;0,9;WAHR;02.01.2024;'=1+1;ok;
1,23457E+17;c;1;0,5;WAHR;02.01.2024;'=1+1;ok;
7;b;502;0,5;WAHR;02.01.2024;'=1+1;ok;
7;a;501;0,5;FALSCH;02.01.2024;'=1+1;ok;
`, "\n", "\r\n"))
	equal(t, "edited rows", reportOf(r.do("run").Exits(0)).Rows.Edited, 2)
	equal(t, "output", r.Read("out.csv"), want)
}

func TestAnEditedRowThatCannotBeMatchedStopsTheRun(t *testing.T) {
	for name, tc := range map[string]struct{ input, output, says string }{
		"its row left the input":   {"id,text\n2,b\n", "1,a,mine,ok,\n2,b,other,ok,\n", "no longer has (1)"},
		"a person added it":        {"", "1,a,other,ok,\n9,z,mine,,\n", "line 3: the row is none of those"},
		"it is there twice":        {"", "1,a,other,ok,\n1,a,mine,ok,\n", "line 3: its id no longer tells it"},
		"its key and text changed": {"", "x,y,mine,ok,\n", "line 2: the row is none of those"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, triage, alwaysOther)
			r.Write("in.csv", "id,text\n1,a\n2,b\n")
			r.do("run").Exits(0)
			r.calls(2)
			if tc.input != "" {
				r.Write("in.csv", tc.input)
			}
			r.Write("in.csv", r.Read("in.csv")+"3,c\n")
			edited := "id,text,label,_status,_error\n" + tc.output
			r.Write("out.csv", edited)
			r.do("plan").Exits(0, "A run would stop", tc.says)
			r.do("run").Exits(3, tc.says, "--overwrite")
			r.calls(0)
			equal(t, "output", r.Read("out.csv"), edited)

			r.do("run", "--overwrite").Exits(0)
			equal(t, "backup", r.Read("out.backup-1.csv"), edited)
			r.do("run").Exits(0)
		})
	}
}

func TestAFileThatIsNotOursIsNotOverwrittenSilently(t *testing.T) {
	r := newRig(t, triage, classify)
	want := r.withTickets(2)
	r.Write("out.csv", "precious\n")
	r.do("run").Exits(3, "out.csv exists", "--overwrite")
	r.calls(0)
	r.do("run", "--overwrite").Exits(0)
	equal(t, "files", []string{r.Read("out.csv"), r.Read("out.backup-1.csv")}, []string{want, "precious\n"})
}

func TestRowsWithNoKeyKeepTheirEdits(t *testing.T) {
	r := newRig(t, strings.Replace(triage, "key: id\n", "", 1), alwaysOther)
	r.Write("in.csv", "text\nsame\nelse\nsame\n")
	r.do("run").Exits(0)
	r.calls(2)
	lines := slices.Collect(strings.Lines(r.Read("out.csv")))
	r.Write("out.csv", lines[0]+strings.Replace(lines[3], "other", "mine", 1)+lines[2]+lines[1])
	r.Write("in.csv", "text\nnew\nsame\nsame\nelse\n")
	r.do("run").Exits(0)
	equal(t, "labels", r.column("out.csv", "label"), []string{"other", "other", "mine", "other"})

	r.Write("in.csv", "text\nsame\n")
	r.do("run").Exits(3, "no longer has (row")
}

func TestAnEditMadeDuringARunIsKept(t *testing.T) {
	r := newRig(t, triage, alwaysOther)
	r.Write("in.csv", "id,text\n1,a\n2,b\n")
	r.do("run", "--limit", "1").Exits(0)
	release := make(chan struct{})
	finish := sync.OnceFunc(func() { close(release) })
	defer finish()
	r.rescript(func(req request) reply {
		<-release
		return alwaysOther(req)
	})
	p := r.Start("pipeline", "run", "p.yaml")
	clitest.Eventually(t, "the second call arrives", func() bool { return r.server.Count() == 2 })
	r.edit("out.csv", "1,a,other", "1,a,mine")
	finish()
	p.Wait().Exits(0)
	equal(t, "labels", r.column("out.csv", "label"), []string{"mine", "other"})
}

func TestAnOlderCopySavedOverTheOutputEmptiesNothing(t *testing.T) {
	r := newRig(t, triage, alwaysOther)
	r.Write("in.csv", "id,text\n1,a\n2,b\n3,c\n")
	r.do("run", "--limit", "1").Exits(0)
	older := r.Read("out.csv")
	r.do("run").Exits(0)
	r.Write("out.csv", strings.Replace(older, "3,c,,", "3,c,mine,", 1))
	r.do("run").Exits(0)
	equal(t, "labels", r.column("out.csv", "label"), []string{"other", "other", "mine"})
}
