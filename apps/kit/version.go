package kit

import (
	"path"
	"runtime/debug"
	"strings"
)

// releaseTag is set by the linker in a release:
//
//	-ldflags "-X github.com/llm-kit-go/llm-kit/apps/kit.releaseTag=v1.2.3"
var releaseTag string

// Identity is where a binary came from.
type Identity struct {
	// Mode is "package" for a release, and otherwise "source". Only a release
	// has a Version and a Tag.
	Mode, Version, Tag string
	// Commit is empty for a build that was made outside git.
	Commit string
	// Modified means that the source differed from Commit.
	Modified bool
}

// Identify reads a binary's build information, which may be nil.
func Identify(info *debug.BuildInfo) Identity { return identify(info, releaseTag) }

// identify believes a tag only of a clean checkout of a known commit.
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
	if tag != "" && id.Commit != "" && !id.Modified {
		id.Mode, id.Tag, id.Version = "package", tag, strings.TrimPrefix(path.Base(tag), "v")
	}
	return id
}
