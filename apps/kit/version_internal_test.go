package kit

import (
	"runtime/debug"
	"testing"
)

func TestOnlyACleanTaggedBuildIsARelease(t *testing.T) {
	const apps = "github.com/llm-kit-go/llm-kit/apps"
	built := func(modified string) *debug.BuildInfo {
		return &debug.BuildInfo{Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}, {Key: "vcs.modified", Value: modified}}}
	}
	for _, test := range []struct {
		info *debug.BuildInfo
		tag  string
		want Identity
	}{
		{built("false"), "apps/v1.2.3", Identity{Mode: "package", Version: "1.2.3", Tag: "apps/v1.2.3", Commit: "abc"}},
		{built("true"), "v1.2.3", Identity{Mode: "source", Commit: "abc", Modified: true}},
		{built("false"), "", Identity{Mode: "source", Commit: "abc"}},
		{&debug.BuildInfo{}, "v1.2.3", Identity{Mode: "source"}},
		{&debug.BuildInfo{Main: debug.Module{Path: apps, Version: "v1.2.3", Sum: "h1:x"}}, "", Identity{Mode: "package", Version: "1.2.3", Tag: "apps/v1.2.3"}},
		{&debug.BuildInfo{Main: debug.Module{Path: apps, Version: "v1.2.3+dirty"}}, "", Identity{Mode: "source"}},
		{&debug.BuildInfo{Main: debug.Module{Path: "example.com/app", Version: "v1.2.3", Sum: "h1:x"}}, "", Identity{Mode: "source"}},
		{nil, "v1.2.3", Identity{Mode: "source"}},
	} {
		if got := identify(test.info, test.tag); got != test.want {
			t.Errorf("with tag %q: %+v, want %+v", test.tag, got, test.want)
		}
	}
}
