// Command dev checks, tidies and releases the whole workspace. Run it anywhere in the
// checkout as "go tool dev".
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/llm-kit-go/llm-kit/tools/testenv"
)

var errUsage = errors.New(`usage: go tool dev COMMAND

  check [step...]     run every check, or those named: ` + strings.Join(stepNames(), " ") + `
  tidy                tidy every module and its references to its siblings
  services [name...]  install the test services and print their exports
  vuln [flag...]      run govulncheck on the released modules
  release vX.Y.Z [-platforms OS/ARCH,...] [-push REMOTE]
                      pass vuln, build the archives and tag the modules`)

func main() {
	switch err := run(context.Background(), os.Args[1:]); {
	case errors.Is(err, errUsage):
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	case err != nil:
		fmt.Fprintln(os.Stderr, "dev:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	root, err := testenv.Root()
	if err != nil {
		return err
	}
	w := workspace{shell{dir: root, out: os.Stdout, log: os.Stderr}}
	switch command, args := args[0], args[1:]; {
	case command == "check":
		return w.check(ctx, args)
	case command == "tidy" && len(args) == 0:
		return w.tidy(ctx)
	case command == "services":
		return w.run(ctx, "bash", append([]string{".ci/services"}, args...)...)
	case command == "vuln":
		return w.withScanner(ctx, args, func(scan scanner) error { return w.vuln(ctx, scan, strings.Split(allPlatforms, ",")) })
	case command == "release":
		r, err := parseRelease(args)
		if err != nil {
			return err
		}
		return w.withScanner(ctx, nil, func(scan scanner) error { return w.release(ctx, r, scan) })
	default:
		return errUsage
	}
}
