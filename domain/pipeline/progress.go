package pipeline

import "sync/atomic"

// Progress counts the rows that a pass is about.
type Progress struct {
	// Done includes Failed, and the rows that needed no work.
	Total, Done, Failed, Running int
}

func (p *Progress) add(status string, due bool) {
	if p.Total++; due {
		return
	}
	if p.Done++; status == Failed {
		p.Failed++
	}
}

// meter is a [Progress] that workers change while others read it.
type meter struct {
	total, done, failed atomic.Int64
	// seats holds a token for each row that is being worked on.
	seats chan struct{}
}

func (m *meter) set(p Progress) {
	m.total.Store(int64(p.Total))
	m.done.Store(int64(p.Done))
	m.failed.Store(int64(p.Failed))
}

func (m *meter) read() Progress {
	return Progress{int(m.total.Load()), int(m.done.Load()), int(m.failed.Load()), len(m.seats)}
}
