package protect_test

import (
	"strings"
	"testing"

	"github.com/llm-kit-go/llm-kit/domain/protect"
	"github.com/llm-kit-go/llm-kit/ports/workspace"
)

func TestATestFileMayGainWholeTests(t *testing.T) {
	const (
		inGo     = "package cart\n\nimport \"testing\"\n\nfunc TestTotal(t *testing.T) {\n\tif Total() != 5 {\n\t\tt.Fail()\n\t}\n}\n"
		inPython = "# The cart.\nfrom cart import total\n\nclass T(TestCase):\n    @patch('x')\n    def test_total(self):\n        n = total()\n        assert n == 5\n\nif __name__ == '__main__':\n    main()\n"
		inJS     = "import { total } from './cart'\ndescribe('cart', () => {\n  it('adds', () => {\n    expect(total()).toBe(5)\n  })\n})\n"
		texts    = "package page\n\nconst want = `\n# Title\n\nText`\n\nfunc ExampleSum() {\n\tSum()\n\t// Output:\n\t// 5\n}\n"
		newGo    = "\n// It once panicked.\nfunc TestEmpty(t *testing.T) {\n\tif Total() != 0 {\n\t\tt.Fail()\n\t}\n}\n"
	)
	edit := func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	old := map[string]string{"cart_test.go": inGo, "test_cart.py": inPython, "cart.test.ts": inJS, "tests/add.sh": "false\n", "page_test.go": texts}
	for _, c := range []struct {
		path, now string
		allowed   bool
	}{
		{"cart_test.go", inGo + newGo, true},
		{"cart_test.go", edit(inGo, `import "testing"`, "import (\n\t\"slices\"\n\t\"testing\"\n)\n"+newGo), true},
		{"test_cart.py", edit(inPython, "import total", "import discount, total\nimport pytest",
			"\nif __", "\n    @pytest.mark.parametrize(\n        'n', [1]\n    )\n    def test_off(self, n):\n        assert discount(n)\n\nif __"), true},
		{"cart.test.ts", edit(inJS, "{ total }", "{\n  off,\n  total,\n}", "  })\n", "  })\n  it('takes off', () => {\n    expect(off()).toBe(1)\n  });\n"), true},
		{"page_test.go", texts + "func TestB(t *testing.T) {\n\tcheck(`\nText\n`)\n}\n", true},

		{"page_test.go", edit(texts, "# Title", "# Other") + newGo, false},
		{"page_test.go", edit(texts, "\n\nText", "\nText") + newGo, false},
		{"page_test.go", edit(texts, "// 5", "// 4") + newGo, false},
		{"cart_test.go", edit(inGo, "5", "4") + newGo, false},
		{"cart_test.go", edit(inGo, "\tif", "\treturn\n\tif") + newGo, false},
		{"cart_test.go", edit(inGo, "TestTotal", "TestOther", "5", "4"), false},
		{"cart_test.go", "//go:build never\n" + inGo + newGo, false},
		{"cart_test.go", inGo + "func TestMain(m *testing.M) {}\n", false},
		{"cart_test.go", edit(inGo, "func", "func TestA(t *testing.T) {} /*\nfunc") + "func TestB() */\n", false},
		{"cart_test.go", edit(inGo, "func", "func TestA(t *testing.T) { _ = `\nfunc") + "func TestB`}\n", false},
		{"test_cart.py", edit(inPython, "\nif __", "\n    def test_total (self, n=1):\n        pass\nif __"), false},
		{"test_cart.py", edit(inPython, "        assert", "    def test_b(self):\n        assert"), false},
		{"test_cart.py", edit(inPython, "    @", "    @skip\n    @") + "def test_b():\n    pass\n", false},
		{"test_cart.py", edit(inPython, "from cart", "from fake") + "def test_b():\n    pass\n", false},
		{"test_cart.py", edit(inPython, "class", "from fake import total\nclass") + "def test_b():\n    pass\n", false},
		{"test_cart.py", edit(inPython, "class", "from fake import *\nclass") + "def test_b():\n    pass\n", false},
		{"test_cart.py", edit(inPython, "import total", "import five as total, total as t") + "def test_b():\n    pass\n", false},
		{"cart.test.ts", inJS + "it.only('b', () => {})\n", false},
		{"cart.test.ts", edit(inJS, "    expect", "    it('b', () => {}); return\n    expect"), false},
		{"tests/add.sh", "false\ntest 'x'\n", false},
	} {
		changes := []workspace.Change{{Path: c.path, Status: workspace.Modified}}
		before := func(string) ([]byte, bool) { return []byte(old[c.path]), true }
		after := func(string) ([]byte, bool) { return []byte(c.now), true }
		if got := (protect.Rules{Tests: true, MayAddTests: true}).Violations(changes, before, after); (got == nil) != c.allowed {
			t.Errorf("violations %q, in:\n%s", got, c.now)
		}
		for _, strict := range []protect.Rules{
			{Tests: true}, {Tests: true, MayAddTests: true, Globs: []string{"*"}, Dir: "."}, {Tests: true, MayAddTests: true, Runs: []string{c.path}},
		} {
			if strict.Violations(changes, before, after) == nil {
				t.Errorf("%+v let through:\n%s", strict, c.now)
			}
		}
	}
}
