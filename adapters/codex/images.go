package codex

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/llm-kit-go/llm-kit/adapters/internal/codingcli"
	"github.com/llm-kit-go/llm-kit/ports/harness"
)

const maxImage = 64 << 20

// copyImages checks the images and gives them plain names. Codex would go on
// without one that it cannot read, and would split a path at a comma.
func copyImages(paths []string, scratch *codingcli.Scratch) ([]string, error) {
	var copies []string
	for i, path := range paths {
		data, format, err := readImage(path)
		if err != nil {
			return nil, harness.Refuse(harness.ParamImages, "%s: %v", path, err)
		}
		copies = append(copies, scratch.File(fmt.Sprintf("image-%d.%s", i+1, format), data))
	}
	return copies, nil
}

func readImage(path string) (data []byte, format string, err error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, "", errors.Unwrap(err)
	case !info.Mode().IsRegular():
		return nil, "", errors.New("not a regular file")
	case info.Size() > maxImage:
		return nil, "", fmt.Errorf("over the limit of %d MiB", maxImage>>20)
	}
	if data, err = os.ReadFile(path); err != nil {
		return nil, "", errors.Unwrap(err)
	}
	format = strings.TrimPrefix(http.DetectContentType(data), "image/")
	if !slices.Contains([]string{"png", "jpeg", "gif", "webp"}, format) {
		return nil, "", errors.New("not a PNG, JPEG, GIF or WebP image")
	}
	return data, format, nil
}
