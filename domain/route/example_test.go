package route_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/llm-kit-go/llm-kit/domain/budget"
	"github.com/llm-kit-go/llm-kit/domain/route"
	"github.com/llm-kit-go/llm-kit/ports/llm"
	"github.com/llm-kit-go/llm-kit/ports/money"
)

// shout is a whole provider: it answers with the prompt in capitals.
type shout struct{}

func (shout) Stream(_ context.Context, req llm.Request) iter.Seq2[llm.Event, error] {
	return func(yield func(llm.Event, error) bool) {
		answer := strings.ToUpper(req.Messages[len(req.Messages)-1].Text())
		if yield(llm.Event{Text: answer}, nil) {
			yield(llm.Event{Response: &llm.Response{
				Message: llm.AssistantText(answer), Finish: llm.FinishStop, Usage: &llm.Usage{Input: 100, Output: 100},
			}}, nil)
		}
	}
}

// A model of your own gets retries, fallback, checks and the spend cap from the router.
func Example() {
	router := route.New(route.Config{
		Open: func(context.Context, route.Entry) (route.Backend, error) { return route.Backend{Model: shout{}}, nil },
	})
	entry, _ := route.NewEntry("shout", route.KindCompatible, "shout-1")
	entry.Price = &budget.Price{Input: money.Dollar, Output: 9 * money.Dollar}
	call := route.Call{
		Models:  []route.Entry{entry},
		Request: llm.Request{Messages: []*llm.Message{llm.UserText("hello")}, MaxTokens: 100},
		Budget:  budget.NewAccount(money.Cent, budget.Cost{}),
	}

	result, err := router.Do(context.Background(), call)
	fmt.Println(result.Response.Message.Text(), result.Total().Spent, err)

	call.Request.MaxTokens = 10_000 // At worst nine cents, so it is never sent.
	_, err = router.Do(context.Background(), call)
	fmt.Println(errors.Is(err, budget.ErrExhausted))
	// Output:
	// HELLO $0.001 <nil>
	// true
}
