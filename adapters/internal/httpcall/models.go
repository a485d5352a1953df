package httpcall

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

const maxModelPages = 100

// modelPage is the union of the dialects' lists.
type modelPage struct {
	Data []struct {
		ID string `json:"id"`
	} `json:"data"`
	HasMore bool   `json:"has_more"`
	LastID  string `json:"last_id"`

	Models []struct {
		Name string `json:"name"`
	} `json:"models"`
	NextPageToken string `json:"nextPageToken"`

	Object string          `json:"object"`
	Error  json.RawMessage `json:"error"`
}

// Models returns the sorted names of the service's models, and so checks the
// key at no cost. The query sets the size of a page.
func (c *Client) Models(ctx context.Context, query url.Values) ([]string, error) {
	if c.endpoint.KeyPath != "" {
		if _, err := c.get(ctx, c.endpoint.KeyPath); err != nil {
			return nil, c.scrub(err)
		}
	}
	var names []string
	for range maxModelPages {
		page, err := c.get(ctx, strings.TrimSuffix("models?"+query.Encode(), "?"))
		if err != nil {
			return nil, c.scrub(err)
		}
		if page.Data == nil && page.Models == nil && page.Object != "list" {
			return nil, wire.Errorf(llm.Malformed, "the reply is not a list of models")
		}
		for _, m := range page.Data {
			names = append(names, m.ID)
		}
		if page.Data == nil {
			for _, m := range page.Models {
				names = append(names, strings.TrimPrefix(m.Name, "models/"))
			}
		}
		switch {
		case page.HasMore && page.LastID != "":
			query.Set("after_id", page.LastID)
		case page.NextPageToken != "":
			query.Set("pageToken", page.NextPageToken)
		default:
			slices.Sort(names)
			return slices.Compact(names), nil
		}
	}
	return nil, wire.Errorf(llm.Malformed, "the list of models is over the limit of %d pages", maxModelPages)
}

func (c *Client) get(ctx context.Context, ref string) (page modelPage, err error) {
	x, err := c.open(ctx, http.MethodGet, ref, nil, false)
	if err != nil {
		return page, err
	}
	defer x.close()
	data, err := wire.ReadAll(x)
	if err == nil {
		err = wire.Unmarshal(data, &page)
	}
	if err == nil && wire.Present(page.Error) {
		err = wire.Failure(data)
	}
	return page, err
}
