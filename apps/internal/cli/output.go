package cli

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// width returns the columns of the terminal at f, or a usual number.
func width(f *os.File) int {
	if columns, _, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 {
		return columns
	}
	return 100
}

// jsonFlag adds --json to a command that prints tables on a terminal.
func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON, even on a terminal")
}

// wantsJSON reports whether the result is for a program.
func (a *app) wantsJSON() bool { return a.json || !isTerminal(a.stdout) }

// printJSON writes v to stdout as one line with sorted keys.
func (a *app) printJSON(v any) error {
	line, err := canon.Marshal(v)
	if err == nil {
		_, err = a.stdout.Write(append(line, '\n'))
	}
	return err
}

// printTable writes rows to stdout under a header. Each row stays on one line,
// so the last cell is cut to fit.
func (a *app) printTable(header []string, rows [][]string) error {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = oneLine(canon.Cut(cell, 1000))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	columns := width(a.stdout)
	for line := range strings.Lines(b.String()) {
		if _, err := fmt.Fprintln(a.stdout, clip(strings.TrimRight(line, " \n"), columns)); err != nil {
			return err
		}
	}
	return nil
}

// printEither writes v for a program, or the table for a person.
func (a *app) printEither(v any, header []string, rows [][]string) error {
	if a.wantsJSON() {
		return a.printJSON(v)
	}
	return a.printTable(header, rows)
}

// orNull gives JSON's null for a zero value.
func orNull[T comparable](v T) any {
	var zero T
	if v == zero {
		return nil
	}
	return v
}

// notef writes a line to stderr, redacted.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintln(a.stderr, inert(a.settings.Redactor.String(fmt.Sprintf(format, args...))))
}

// inert drops the control characters with which text from a model, a check or a
// file could command a terminal.
func inert(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, s)
}

func oneLine(s string) string { return strings.Join(strings.Fields(inert(s)), " ") }

func clip(s string, columns int) string {
	if canon.Len(s) <= columns {
		return s
	}
	return canon.Cut(s, columns-1) + "…"
}

// shellWord quotes s, if need be, for a command that the user will paste.
func shellWord(s string) string {
	plain := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-./:,", r)
	}
	switch {
	case strings.TrimFunc(s, plain) == "":
		return s
	case runtime.GOOS == "windows":
		return `"` + s + `"`
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
