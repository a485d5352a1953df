package manual

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/apps/kit/fileschema"
	"github.com/llm-kit-go/llm-kit/contracts/event"
	"github.com/llm-kit-go/llm-kit/contracts/interrupt"
	"github.com/llm-kit-go/llm-kit/domain/completion"
)

// file is a block that shows one of the files that users write.
type file struct {
	block
	kind fileschema.Kind
	// whole is the block's text or, for a fragment, the page's first file with the fragment in it.
	whole string
}

// filesOf fails the test for each YAML or JSON block that is nothing the product reads.
func filesOf(t *testing.T, p page) (files []file) {
	t.Helper()
	for _, b := range p.blocksOf("yaml", "json") {
		if b.info == "json" && isMessage([]byte(b.text)) {
			continue
		}
		if f, err := identify(b, files); err != nil {
			t.Errorf("%s: %v", b, err)
		} else {
			files = append(files, f)
		}
	}
	return files
}

func identify(b block, earlier []file) (file, error) {
	document, err := decode(b.text)
	if err != nil {
		return file{}, err
	}
	kind, err := kindOf(document)
	if err == nil {
		return file{b, kind, b.text}, nil
	}
	for _, f := range earlier {
		for _, completed := range completions(must(decode(f.whole)), document) {
			if schemas()[f.kind.Name].Validate(completed) == nil {
				return file{b, f.kind, string(must(json.Marshal(completed)))}, nil
			}
		}
	}
	return file{}, err
}

// isMessage reports whether text is what programs send each other, by one of its real readers.
func isMessage(text []byte) bool {
	_, notEvent := event.Parse(text)
	_, notQuestion := interrupt.ParseRequest(text, "job-kit.interrupt-request/v1")
	_, notRequest := completion.ParseRequest(text)
	_, notDirect := completion.ParseDirect(text)
	return slices.Contains([]error{notEvent, notQuestion, notRequest, notDirect}, nil)
}

func TestBlocksFitTheirSchemas(t *testing.T) {
	var all []file
	for _, p := range pages() {
		all = append(all, filesOf(t, p)...)
		for _, b := range p.blocksOf("json output") {
			if !json.Valid([]byte(b.text)) {
				t.Errorf("%s: this is not JSON", b)
			}
		}
	}
	if len(all) == 0 {
		t.Fatal("the manual shows no file")
	}
	for _, f := range all {
		if err := refusesSlips(f.kind, must(decode(f.whole))); err != nil {
			t.Errorf("%s: %v", f, err)
		}
	}
}

// refusesSlips misspells each of a valid document's top keys in turn.
func refusesSlips(k fileschema.Kind, document any) error {
	top, _ := document.(object)
	for name, value := range top {
		slipped := merged(top, object{name + "x": value})
		if delete(slipped, name); schemas()[k.Name].Validate(slipped) == nil {
			return errors.New("the schema takes the key " + name + "x")
		}
	}
	return nil
}

func TestExamplesFitTheirSchemas(t *testing.T) {
	found := 0
	for _, dir := range []string{"apps/examples", "apps/kit/starter"} {
		err := filepath.WalkDir(inCheckout(dir), func(path string, _ fs.DirEntry, err error) error {
			if !strings.HasSuffix(path, ".yaml") && !strings.HasSuffix(path, ".json") {
				return err
			}
			found++
			document := must(decode(string(must(os.ReadFile(path)))))
			kind, err := kindOf(document)
			if err == nil {
				err = refusesSlips(kind, document)
			}
			if err != nil {
				t.Errorf("%s: %v", path, err)
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
	if found == 0 {
		t.Error("found no example")
	}
}
