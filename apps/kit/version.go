package kit

import (
	"cmp"
	"fmt"
	"path"
	"runtime"
	"runtime/debug"
	"strings"
)

// releaseTag is set by the linker in a release:
//
//	-ldflags "-X github.com/llm-kit-go/llm-kit/apps/kit.releaseTag=apps/v1.2.3"
var releaseTag string

// Identity is where a binary came from.
type Identity struct {
	// Mode is "package" for a release, and otherwise "source". Only a release
	// has a Version and a Tag.
	Mode, Version, Tag string
	// Commit is empty for a build that was made outside git, as by "go install ...@v1.2.3".
	Commit string
	// Modified means that the source differed from Commit.
	Modified bool
}

// String is the identity in one line, for a person.
func (id Identity) String() string {
	commit := cmp.Or(id.Commit, "unknown")
	if id.Modified {
		commit += " with changes"
	}
	return fmt.Sprintf("%s (%s mode, commit %s, %s)", cmp.Or(id.Version, "unreleased"), id.Mode, commit, runtime.Version())
}

// Identify reads a binary's build information, which may be nil.
func Identify(info *debug.BuildInfo) Identity { return identify(info, releaseTag) }

// identify believes the linker's tag only of a clean checkout of a known commit.
func identify(info *debug.BuildInfo, tag string) Identity {
	id := Identity{Mode: "source"}
	if info == nil {
		return id
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			id.Commit = setting.Value
		case "vcs.modified":
			id.Modified = setting.Value == "true"
		}
	}
	// Only a module that the go command downloaded has a checksum. Ours can be
	// installed at a release's tag alone, since every other commit has replaces.
	installed := info.Main.Path == "github.com/llm-kit-go/llm-kit/apps" && info.Main.Sum != ""
	if installed {
		tag = "apps/" + info.Main.Version
	}
	if installed || tag != "" && id.Commit != "" && !id.Modified {
		id.Mode, id.Tag, id.Version = "package", tag, strings.TrimPrefix(path.Base(tag), "v")
	}
	return id
}
