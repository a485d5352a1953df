package disktree_test

import (
	"testing"

	"github.com/llm-kit-go/llm-kit/adapters/disktree"
	"github.com/llm-kit-go/llm-kit/ports/receipt"
	"github.com/llm-kit-go/llm-kit/ports/receipt/receipttest"
)

func open(t *testing.T, dir string) receipt.Tree {
	t.Helper()
	tree, err := disktree.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestTree(t *testing.T) { receipttest.Tree(t, open) }
