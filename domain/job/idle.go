package job

import "github.com/llm-kit-go/llm-kit/domain/worksite"

// idleSites keeps sites on the host for later checks, since to open one costs as much
// as a quick check does. Unlike a container, one keeps nothing between commands.
//
// A site that fails to close leaves only an empty temporary directory.
type idleSites chan idleSite

type idleSite struct {
	*worksite.Site
	dir string
}

// take returns an idle site in dir, or else a new one.
func (idle idleSites) take(sites worksite.Config, dir string) idleSite {
	select {
	case s := <-idle:
		if s.dir == dir {
			return s
		}
		_ = s.Close()
	default:
	}
	return idleSite{sites.At(dir), dir}
}

func (idle idleSites) put(s idleSite) {
	select {
	case idle <- s:
	default:
		_ = s.Close()
	}
}

func (idle idleSites) close() {
	for len(idle) > 0 {
		_ = (<-idle).Close()
	}
}
