package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"strconv"

	"github.com/llm-kit-go/llm-kit/domain/agent"
)

// calculator is the plugin. Its exported fields are its settings.
type calculator struct {
	Digits int `json:"digits"`
}

func (*calculator) Name() string    { return "calculate" }
func (*calculator) Summary() string { return "Arithmetic." }

func (*calculator) Prompt(any) string {
	return "## Calculate\nUse `calculate` for all arithmetic, however simple it looks."
}

func (c *calculator) Configure(settings json.RawMessage) error {
	decoder := json.NewDecoder(bytes.NewReader(settings))
	decoder.DisallowUnknownFields()
	return decoder.Decode(c)
}

func (c *calculator) Tools() []agent.Tool {
	return []agent.Tool{agent.NewTool("calculate", "Work out an arithmetic expression.", c.calculate).Repeatable()}
}

type sum struct {
	Expression string `json:"expression" jsonschema:"numbers with + - * / and brackets, such as (2 + 3) * 4.5"`
}

func (c *calculator) calculate(_ context.Context, in sum) (string, error) {
	tree, err := parser.ParseExpr(in.Expression)
	if err != nil {
		return "", err
	}
	value, err := evaluate(tree)
	if err == nil && (math.IsInf(value, 0) || math.IsNaN(value)) {
		err = errors.New("it divides by zero, or is too large")
	}
	return strconv.FormatFloat(value, 'g', c.Digits, 64), err
}

func evaluate(node ast.Expr) (float64, error) {
	switch n := node.(type) {
	case *ast.BasicLit:
		return strconv.ParseFloat(n.Value, 64)
	case *ast.ParenExpr:
		return evaluate(n.X)
	case *ast.UnaryExpr:
		if n.Op == token.ADD || n.Op == token.SUB {
			return evaluate(&ast.BinaryExpr{X: &ast.BasicLit{Value: "0"}, Op: n.Op, Y: n.X})
		}
	case *ast.BinaryExpr:
		x, errX := evaluate(n.X)
		y, errY := evaluate(n.Y)
		if value, ok := map[token.Token]float64{token.ADD: x + y, token.SUB: x - y, token.MUL: x * y, token.QUO: x / y}[n.Op]; ok {
			return value, errors.Join(errX, errY)
		}
	}
	return 0, fmt.Errorf("at character %d: use only numbers, + - * / and brackets", node.Pos())
}
