package cli

import (
	"cmp"
	"fmt"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/llm-kit-go/llm-kit/apps/internal/api"
	"github.com/llm-kit-go/llm-kit/apps/internal/server"
	"github.com/llm-kit-go/llm-kit/apps/internal/studio"
	"github.com/llm-kit-go/llm-kit/ports/llm"
)

func (a *app) studio() *cobra.Command {
	var (
		host   string
		port   uint16
		open   bool
		limits = api.DefaultLimits()
	)
	serve := &cobra.Command{
		Use: "serve", Short: "Serve Studio on this machine, and print the link that signs you in", Args: cobra.NoArgs,
		Example: "  llm-kit studio serve --open",
		RunE: func(*cobra.Command, []string) error {
			if !llm.IsLoopback(host) {
				return fmt.Errorf("--host %q is not a loopback address: to serve a team, use llm-kit-server", host)
			}
			a.settings.CreateStore = true
			person := cmp.Or(a.settings.Env.Get("USER"), a.settings.Env.Get("USERNAME"), "owner")
			cleanUp := func() {}
			defer func() { cleanUp() }()
			return orExit(exitRunner, server.Studio{
				Listen: net.JoinHostPort(host, strconv.Itoa(int(port))), Person: person, Limits: limits,
				Ready: func(link func() string) {
					a.notef("Studio is ready, and Ctrl-C stops it. This link signs you in once, within %.0f minutes:", studio.LinkLife.Minutes())
					fmt.Fprintln(a.stdout, link())
					if open {
						cleanUp = studio.Open(link(), func(err error) { a.notef("No browser was opened, so open the link yourself: %v", err) })
					}
				},
			}.Serve(a.settings))
		},
	}
	serve.Flags().StringVar(&host, "host", "127.0.0.1", "listen on this loopback `ADDRESS`")
	serve.Flags().Uint16Var(&port, "port", 9331, "listen on `PORT`, or with 0 on a free one")
	serve.Flags().BoolVar(&open, "open", false, "open Studio in your browser, signed in")
	server.LimitFlags(serve.Flags(), &limits)
	a.storeFlag(serve)
	return group("studio", "Watch, start and approve runs in a browser", serve)
}
