// Package chromium starts a headless browser for tests and benchmarks.
package chromium

import (
	"context"
	"os"
	"time"

	"github.com/chromedp/chromedp"
)

// Open returns the context of a tab in a new browser, which starts at its first
// use, with a new profile and env as its whole environment. Quit ends it.
func Open(ctx context.Context, program string, env []string) (tab context.Context, quit func()) {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.NoInheritEnv, chromedp.Env(env...), chromedp.WSURLReadTimeout(2 * time.Minute),
		chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.WindowSize(1280, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // As root it does not start otherwise.
	}
	for _, flag := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync", "disable-dev-shm-usage"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	tab, closeTab := chromedp.NewContext(ctx)
	return tab, func() {
		closeTab()
		stop()
	}
}
