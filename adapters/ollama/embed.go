package ollama

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"

	"github.com/llm-kit-go/llm-kit/adapters/wire"
)

// Embed answers a request for embeddings, with both in OpenAI's form. An input
// that overflows the window fails, where the compatible route would embed its start.
func (m *Model) Embed(ctx context.Context, request []byte) (io.ReadCloser, error) {
	var in struct {
		Model      string          `json:"model"`
		Input      json.RawMessage `json:"input"`
		Dimensions int             `json:"dimensions"`
		Format     string          `json:"encoding_format"`
	}
	if wire.Unmarshal(request, &in) != nil || !wire.Present(in.Input) || in.Format != "" && in.Format != "float" && in.Format != "base64" {
		return nil, wire.Unsendable(`embeddings need an "input", a whole number as any "dimensions", and float or base64 as any "encoding_format"`)
	}
	own := wire.Object{"model": in.Model, "input": in.Input, "dimensions": in.Dimensions, "truncate": false}
	if window := m.endpoint.ContextWindow; window > 0 {
		own["options"] = wire.Object{"num_ctx": window}
	}
	var out struct {
		Vectors [][]float32 `json:"embeddings"`
		Tokens  int64       `json:"prompt_eval_count"`
	}
	err := m.own.JSON(ctx, http.MethodPost, "api/embed", wire.JSON(own), &out)
	if isClosedRoute(err) {
		var reply json.RawMessage
		err = m.compatible.JSON(ctx, http.MethodPost, "embeddings", request, &reply)
		return io.NopCloser(bytes.NewReader(reply)), err
	} else if err != nil {
		return nil, advise(err)
	}
	data := make([]wire.Object, len(out.Vectors))
	for i, vector := range out.Vectors {
		if data[i] = (wire.Object{"object": "embedding", "index": i, "embedding": vector}); in.Format == "base64" {
			data[i]["embedding"], _ = binary.Append(nil, binary.LittleEndian, vector) // It takes any slice of numbers.
		}
	}
	usage := wire.Object{"prompt_tokens": out.Tokens, "total_tokens": out.Tokens}
	return io.NopCloser(bytes.NewReader(wire.JSON(wire.Object{"object": "list", "model": in.Model, "data": data, "usage": usage}))), nil
}
