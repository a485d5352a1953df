package builtin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/agent"
)

// Todo returns the plugin "todo": a list that each session has to itself.
func Todo() agent.Plugin { return todo{} }

type todo struct{}

func (todo) Name() string    { return "todo" }
func (todo) Summary() string { return "A to-do list for this conversation." }

func (todo) Prompt(any) string {
	return "## Todo\nFor work of several steps, add the steps to the list first, and complete each as soon as it is done."
}

// A tool here changes nothing but its state, which is stored with its result, so
// each is safe to repeat.
func (todo) Tools() []agent.Tool {
	return []agent.Tool{
		agent.NewStateTool("todo_add", "Add an item to the to-do list.", add).Repeatable(),
		agent.NewStateTool("todo_list", "List all items, finished ones too, oldest first.", show).Repeatable(),
		agent.NewStateTool("todo_complete", "Mark an item as done.", complete).Repeatable(),
		agent.NewStateTool("todo_clear", "Remove all items.", empty).Repeatable(),
	}
}

type (
	list struct {
		Items []item `json:"items,omitempty"`
		// Added outlasts a clearing, so that an old id never names a new item.
		Added int `json:"added"`
	}
	item struct {
		ID   int    `json:"id"`
		Text string `json:"text"`
		Done bool   `json:"done"`
	}
	newItem struct {
		Text string `json:"text" jsonschema:"what is to be done"`
	}
	itemID struct {
		ID int `json:"id" jsonschema:"the id that todo_add gave"`
	}
)

func add(_ context.Context, l *list, in newItem) (item, error) {
	if strings.TrimSpace(in.Text) == "" {
		return item{}, errors.New("the text is empty")
	}
	l.Added++
	added := item{ID: l.Added, Text: in.Text}
	l.Items = append(l.Items, added)
	return added, nil
}

func show(_ context.Context, l *list, _ struct{}) ([]item, error) {
	return append([]item{}, l.Items...), nil
}

func complete(_ context.Context, l *list, in itemID) (item, error) {
	for i := range l.Items {
		if l.Items[i].ID == in.ID {
			l.Items[i].Done = true
			return l.Items[i], nil
		}
	}
	return item{}, fmt.Errorf("no item has the id %d", in.ID)
}

func empty(_ context.Context, l *list, _ struct{}) (map[string]int, error) {
	cleared := len(l.Items)
	l.Items = nil
	return map[string]int{"cleared": cleared}, nil
}
