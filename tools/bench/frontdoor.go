package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

// benchFrontdoor measures CPU time for each request. The gateways share the last
// core and take turns, and the clients and the upstream have the first.
func benchFrontdoor(ctx context.Context, r *rig) error {
	ctx, stopPeers := context.WithCancel(ctx)
	defer stopPeers()
	upstream, core := httptest.NewServer(&cannedUpstream{}), strconv.Itoa(runtime.NumCPU()-1)
	defer upstream.Close()
	door, err := startDoor(ctx, r, []string{pricedEntry("m", "openai", upstream.URL, "routing: {group: "+benchModel+"}")}, "taskset", "-c", core)
	if err != nil {
		return err
	}
	peers, err := startPeers(ctx, r, upstream.URL, core)
	if err != nil {
		return err
	}
	more, err := awaitPeers(upstream.URL, core)
	if err != nil {
		return err
	}
	pin := func(cores string) error {
		_, err := execute(r.command(context.WithoutCancel(ctx), "taskset", "-a", "-p", "-c", cores, strconv.Itoa(os.Getpid())))
		return err
	}
	if err := pin("0"); err != nil {
		return err
	}
	race := &gatewayRace{ours: door.at("/v1/chat/completions"), translating: door.at("/v1/messages"), peers: append(more, peers...)}
	for _, l := range []gatewayLoad{smallLoad, largeLoad, streamLoad, pacedLoad} {
		err = errors.Join(err, race.run(ctx, l))
	}
	return errors.Join(err, pin("0-"+core), door.finish(ctx, r, race.served))
}

type gatewayRace struct {
	// ours passes chat through, and translating turns messages into chat.
	ours, translating *contender
	peers             []*contender
	served            int64
}

func (g *gatewayRace) run(ctx context.Context, l gatewayLoad) error {
	all := append([]*contender{g.ours, g.translating}, g.peers...)
	failures := make([]error, len(all))
	var measurements []func() (float64, error)
	for i, c := range all {
		if l != pacedLoad { // The plain stream has warmed the same code.
			_, failures[i] = g.measure(ctx, c, l, 300*time.Millisecond)
		}
		measurements = append(measurements, func() (cost float64, _ error) {
			if failures[i] == nil {
				cost, failures[i] = g.measure(ctx, c, l, 700*time.Millisecond)
			}
			return cost, errors.Join(failures[:2]...) // A peer's failure is a result, and ours is an error.
		})
	}
	costs, err := medians(3, measurements...)
	if err != nil {
		return err
	}
	measure := fmt.Sprintf("Front door, %s (%d B): CPU µs a request", l.name, len(l.body(false)))
	for i, peer := range g.peers {
		if failure := failures[2+i]; failure != nil {
			fmt.Printf("| %s | %s | %s | failed | | |\n", measure, figure(costs[0]), peer.Name)
			fmt.Fprintf(os.Stderr, "%s, %s: %v\n", peer.Name, l.name, failure)
			continue
		}
		row{measure: measure, ours: costs[0], against: peer.Name, theirs: costs[2+i], lessIsBetter: true, target: peer.Targets[l.name]}.print()
	}
	row{measure: measure + ", messages translated to chat", ours: costs[1], against: "llm-kit, not translating", theirs: costs[0], lessIsBetter: true}.print()
	return nil
}

// measure returns a gateway's CPU microseconds for each request.
func (g *gatewayRace) measure(ctx context.Context, c *contender, l gatewayLoad, length time.Duration) (float64, error) {
	before, err1 := cpuUsed(c.PID)
	answers, err2 := c.drive(ctx, l, length)
	time.Sleep(150 * time.Millisecond) // For what it writes after it has answered.
	after, err3 := cpuUsed(c.PID)
	if c.PID == g.ours.PID {
		g.served += answers
	}
	return float64((after - before).Microseconds()) / float64(answers), errors.Join(err1, err2, err3)
}

// benchStreams holds 5,000 streams open at once, each with a chunk every two seconds, and then checks every answer.
func benchStreams(ctx context.Context, r *rig) error {
	const streams = 5000
	ctx, stop := context.WithTimeout(ctx, 5*time.Minute)
	defer stop()
	for i, way := range []struct{ path, name string }{{"/v1/chat/completions", "passed through"}, {"/v1/messages", "translated"}} {
		canned := &cannedUpstream{release: make(chan struct{})}
		upstream := httptest.NewServer(canned)
		door, err := startDoor(ctx, r, []string{pricedEntry("m", "openai", upstream.URL, "routing: {group: "+benchModel+"}")})
		if err != nil {
			return err
		}
		c, body, failures := door.at(way.path), openLoad.body(i == 1), make([]error, streams)
		var opened, ended sync.WaitGroup
		for n := range streams {
			opened.Add(1)
			ended.Go(func() {
				begun := sync.OnceFunc(opened.Done)
				defer begun()
				failures[n] = c.ask(ctx, openLoad, body, begun)
			})
			if n%250 == 249 { // More at once would overflow the listener's backlog.
				opened.Wait()
			}
		}
		time.Sleep(10 * time.Second)
		close(canned.release)
		ended.Wait()
		peak, err := megabytes(c.PID, "VmHWM")
		if err := cmp.Or(cmp.Or(failures...), err, door.finish(ctx, r, int64(i+1)*streams)); err != nil {
			return err
		}
		upstream.Close()
		row{measure: "Front door, 5,000 open streams " + way.name + ": peak MB", ours: peak, against: "The limit", theirs: 400, lessIsBetter: true, target: 1}.print()
	}
	return nil
}
