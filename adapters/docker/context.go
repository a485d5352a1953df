package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// contextHost returns the socket that the docker command would use, and where the
// user's images therefore are. Colima and others make themselves known only so.
// It is empty for the default context, and for one on another machine.
func (c Config) contextHost() string {
	dir := cmp.Or(c.ConfigDir, filepath.Join(c.Home, ".docker"))
	if !filepath.IsAbs(dir) { // It would be the project's, which may have come with a clone.
		return ""
	}
	var settings struct{ CurrentContext string }
	var meta struct {
		Endpoints map[string]struct{ Host string }
	}
	readJSON(filepath.Join(dir, "config.json"), &settings)
	id := sha256.Sum256([]byte(cmp.Or(c.Context, settings.CurrentContext)))
	readJSON(filepath.Join(dir, "contexts", "meta", fmt.Sprintf("%x", id), "meta.json"), &meta)
	if host := meta.Endpoints["docker"].Host; isLocal(host) {
		return host
	}
	return ""
}

// readJSON leaves v empty if the file is absent or damaged, and the usual sockets are then tried.
func readJSON(path string, v any) {
	data, _ := os.ReadFile(path)
	_ = json.Unmarshal(data, v)
}
