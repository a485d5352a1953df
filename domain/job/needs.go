package job

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/durable"
	"github.com/llm-kit-go/llm-kit/domain/slots"
	"github.com/llm-kit-go/llm-kit/domain/spell"
)

// needFaults finds unknown needs, cycles, and prompts that use a job without needing it.
func (f *File) needFaults() (faults []Fault) {
	ids, index := make([]string, len(f.Jobs)), make(map[string]int, len(f.Jobs))
	for i := range f.Jobs {
		ids[i], index[f.Jobs[i].ID] = f.Jobs[i].ID, i
	}
	for i := range f.Jobs {
		j := &f.Jobs[i]
		for _, need := range j.Needs {
			_, known := index[need]
			if _, given := f.Answers[need]; !known && !given {
				faults = append(faults, Fault{i, "needs", fmt.Errorf("needs an unknown job %q: %s", need, spell.Hint(need, ids))})
			}
		}
		for _, text := range []string{j.Prompt.System, j.Prompt.User} {
			if err := j.checkSlots(text, index); err != nil {
				faults = append(faults, Fault{i, "prompt", err})
			}
		}
	}
	if cycle := f.cycle(index); cycle != nil {
		faults = append(faults, Fault{index[cycle[0]], "needs", fmt.Errorf("needs go round in a circle: %s", strings.Join(cycle, " → "))})
	}
	return faults
}

// checkSlots judges each ${name} in a prompt. In a job with no needs it is plain
// text, such as a shell's variable, unless it names another job.
func (j *Job) checkSlots(text string, jobs map[string]int) error {
	_, names, err := slots.Split(text)
	if err != nil && len(j.Needs) > 0 {
		return err
	}
	for _, name := range names {
		id, _, _ := strings.Cut(name, ".")
		_, isJob := jobs[id]
		switch need, _ := j.need(name); {
		case need != "":
		case isJob && id != j.ID:
			return fmt.Errorf("the prompt uses ${%s}, so add %q to needs", name, id)
		case len(j.Needs) > 0:
			return fmt.Errorf("the prompt uses ${%s}, which is none of its needs (%s); for that very text, write $${%[1]s}", name, spell.Hint(id, j.Needs))
		}
	}
	return nil
}

// need splits a name into the job that it starts with, and a path into its answer.
func (j *Job) need(name string) (id string, fields []string) {
	for parts, n := strings.Split(name, "."), strings.Count(name, ".")+1; n > 0; n-- { // An id may have dots too.
		if id := strings.Join(parts[:n], "."); slices.Contains(j.Needs, id) {
			return id, parts[n:]
		}
	}
	return "", nil
}

// cycle returns the ids round one cycle of needs, or nil.
func (f *File) cycle(index map[string]int) []string {
	const open, done = 1, 2
	marks := make([]int, len(f.Jobs))
	var path []string
	var visit func(i int) []string
	visit = func(i int) []string {
		id := f.Jobs[i].ID
		if marks[i] == open {
			return append(path[slices.Index(path, id):], id)
		}
		if marks[i] == done {
			return nil
		}
		marks[i], path = open, append(path, id)
		for _, need := range f.Jobs[i].Needs {
			if at, known := index[need]; known {
				if cycle := visit(at); cycle != nil {
					return cycle
				}
			}
		}
		marks[i], path = done, path[:len(path)-1]
		return nil
	}
	for i := range f.Jobs {
		if cycle := visit(i); cycle != nil {
			return cycle
		}
	}
	return nil
}

// expand replaces each ${name} in text with its value, which is not read again.
func expand(text string, value func(name string) (string, error)) (string, error) {
	pieces, names, err := slots.Split(text)
	for i := 0; i < len(names) && err == nil; i++ {
		var filled string
		filled, err = value(names[i])
		pieces[i] += filled
	}
	return strings.Join(pieces, ""), err
}

// fillPrompt puts the answers of the job's needs into its prompt.
func (w *work) fillPrompt(ctx context.Context) (err error) {
	if w.prompt = w.Prompt; len(w.Needs) == 0 {
		return nil
	}
	answers := map[string]string{}
	for _, id := range w.Needs {
		if answers[id], err = w.answerFrom(ctx, id); err != nil {
			return err
		}
	}
	value := func(name string) (string, error) {
		id, fields := w.need(name)
		if text, ok := field(answers[id], fields); ok {
			return text, nil
		}
		return "", ends(Failed, fmt.Errorf("its prompt uses ${%s}, but the answer of %q is not JSON with that field", name, id))
	}
	if w.prompt.System, err = expand(w.Prompt.System, value); err == nil {
		w.prompt.User, err = expand(w.Prompt.User, value)
	}
	return err
}

func (w *work) answerFrom(ctx context.Context, id string) (string, error) {
	if answer, given := w.def.Answers[id]; given {
		return answer, nil
	}
	if state := w.run.Unit(id).State; state != Accepted {
		return "", ends(durable.Cancelled, fmt.Errorf("it needs %q, which ended as %s", id, state))
	}
	known, _ := w.answers.Load(id)
	if answer, ok := known.(string); ok {
		return answer, nil
	}
	h, err := historyOf(ctx, w.Engine.Store(), w.run.ID, id)
	if err != nil {
		return "", err
	}
	answer := h.answer()
	w.answers.Store(id, answer)
	return answer, nil
}

// field follows names and indexes into a JSON text. A string comes without its quotes.
func field(text string, path []string) (string, bool) {
	if len(path) == 0 {
		return text, true
	}
	value := json.RawMessage(text)
	for _, name := range path {
		var (
			object map[string]json.RawMessage
			list   []json.RawMessage
		)
		if at, err := strconv.Atoi(name); err == nil && json.Unmarshal(value, &list) == nil && at >= 0 && at < len(list) {
			value = list[at]
		} else if json.Unmarshal(value, &object) == nil && object[name] != nil {
			value = object[name]
		} else {
			return "", false
		}
	}
	if value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text, true
	}
	return string(value), true
}
