package replay

import (
	"encoding/json"
	"slices"

	"github.com/llm-kit-go/llm-kit/contracts/canon"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

// redactor applies a caller's redaction to the free text of a call.
type redactor func(string) string

// entry returns the form of a call that may be written down.
//
// A replayed run sends its prompts unredacted, and has no redactor to match them
// with. So the entry keeps the fingerprint of the request as it was sent, and as
// it will be sent again, with the redacted answers of earlier turns in its history.
func (r redactor) entry(req llm.Request, resp *llm.Response) (entry, error) {
	e := entry{Request: r.request(req), Response: r.response(*resp)}
	replayed := req
	replayed.Messages = editMessages(req.Messages, func(role llm.Role, p *llm.Part) {
		if role == llm.RoleAssistant {
			r.part(role, p)
		}
	})
	var keys []string
	for _, form := range []llm.Request{*e.Request, req, replayed} {
		key, err := fingerprint(form)
		if err != nil {
			return e, err
		}
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	e.Keys = keys[1:] // The first follows from the line itself.
	return e, nil
}

func (r redactor) request(req llm.Request) *llm.Request {
	req.System, req.Schema = r(req.System), r.json(req.Schema)
	req.Messages = editMessages(req.Messages, r.part)
	tools, extras := req.Tools, req.Extras
	req.Tools, req.Extras = nil, map[string]json.RawMessage{}
	for _, t := range tools {
		req.Tools = append(req.Tools, &llm.Tool{Name: t.Name, Description: r(t.Description), Parameters: r.json(t.Parameters)})
	}
	for name, value := range extras {
		req.Extras[name] = r.json(value)
	}
	return &req
}

func (r redactor) response(resp llm.Response) *llm.Response {
	resp.Message = editMessages([]*llm.Message{resp.Message}, r.part)[0]
	return &resp
}

func (r redactor) part(_ llm.Role, p *llm.Part) {
	p.Text = r(p.Text)
	if p.Call != nil {
		p.Call.Arguments, p.Call.Broken = r.json(p.Call.Arguments), r(p.Call.Broken)
	}
	if p.Result != nil {
		p.Result.Content = r(p.Result.Content)
	}
	if p.State != nil {
		p.State.Data = r.json(p.State.Data)
	}
}

// json redacts each string in raw, and keeps the rest, key order included.
func (r redactor) json(raw json.RawMessage) json.RawMessage {
	if !json.Valid(raw) {
		return raw
	}
	var out []byte
	done := 0
	for start := 0; start < len(raw); start++ {
		if raw[start] != '"' {
			continue
		}
		end := start + 1
		for ; raw[end] != '"'; end++ {
			if raw[end] == '\\' {
				end++
			}
		}
		var text string
		_ = json.Unmarshal(raw[start:end+1], &text) // It is valid.
		if clean := r(text); clean != text {
			literal, _ := canon.AppendReadable(nil, clean) // A string always encodes.
			out, done = append(append(out, raw[done:start]...), literal...), end+1
		}
		start = end
	}
	out = append(out, raw[done:]...)
	// Seen whole, a value may be known for a secret by its key.
	if whole := []byte(r(string(out))); json.Valid(whole) {
		return whole
	}
	return out
}
