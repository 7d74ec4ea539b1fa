package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/gofrs/flock"
)

// patience is how long Chromium may take over work of its own, such as opening
// a tab, before it is taken to be stuck.
const patience = 2 * time.Minute

const folderPrefix = "trawl-browser-"

// chromium is one run of the browser.
type chromium struct {
	ctx  context.Context // ends when it does
	stop func() error
}

// sandboxFailures are what Chromium prints when the system does not allow its
// sandbox. It has no exit status for that.
var sandboxFailures = []string{"No usable sandbox", "Failed to move to new namespace", "SUID sandbox helper", "setuid sandbox is not running as root", "credentials.cc"}

// startError is the failure of a program to start as a browser.
type startError struct{ path, output string }

func (e startError) Error() string {
	return fmt.Sprintf("%s did not start as a browser: %s; name another, or %s", e.path, lastLines(e.output), howToInstall())
}

func (e startError) lacksSandbox() bool {
	return slices.ContainsFunc(sandboxFailures, func(text string) bool { return strings.Contains(e.output, text) })
}

// command says how to start the browser.
type command struct {
	path      string
	account   account
	noSandbox bool
}

// launch starts the browser, with its sandbox unless that cannot work here.
func launch(ctx context.Context, cfg Config) (*chromium, error) {
	path, err := find(cfg.Path)
	if err == nil {
		path, err = filepath.Abs(path) // it may start in another folder
	}
	if err != nil {
		return nil, err
	}
	cmd := command{path: path, account: browserAccount()}
	c, err := cmd.start(ctx)
	failure, failed := errors.AsType[startError](err)
	if failed && failure.lacksSandbox() {
		cmd.noSandbox = true
		if c, err = cmd.start(ctx); err == nil {
			cfg.Logger.Warn("the browser runs without its sandbox, which this system does not allow; to have it, allow unprivileged user namespaces")
		}
	}
	if failed && err != nil {
		return nil, cmd.account.explain(err)
	}
	return c, err
}

func (cmd command) start(ctx context.Context) (*chromium, error) {
	temp := cmd.account.tempDir()
	sweep(temp)
	dir, err := os.MkdirTemp(temp, folderPrefix)
	if err != nil {
		return nil, fmt.Errorf("making the browser's folder: %w", err)
	}
	home, err := cmd.account.makeHome(dir)
	if err != nil {
		return nil, fmt.Errorf("making the browser's folder: %w", errors.Join(err, os.RemoveAll(dir)))
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	guard, err := newGuard(dir)
	if err = errors.Join(err, lock.Lock()); err != nil {
		guard.dismiss()
		return nil, fmt.Errorf("guarding the browser's folder: %w", errors.Join(err, lock.Close(), os.RemoveAll(dir)))
	}

	allocator, endProcess := chromedp.NewExecAllocator(context.Background(), cmd.options(home)...)
	quiet := func(string, ...any) {} // it logs events that are newer than it is
	running, endSession := chromedp.NewContext(allocator, chromedp.WithLogf(quiet), chromedp.WithErrorf(quiet))
	c := &chromium{ctx: running, stop: sync.OnceValue(func() error {
		endSession()
		endProcess()
		defer guard.dismiss()
		return errors.Join(lock.Close(), removeFolder(dir))
	})}

	starting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	keep := context.AfterFunc(starting, endProcess)
	if err = chromedp.Do(running); !keep() {
		err = starting.Err()
	}
	if err != nil {
		return nil, errors.Join(startError{cmd.path, err.Error()}, c.stop())
	}
	pid := chromedp.FromContext(running).Browser.Process().Pid
	guard.watch(pid)
	context.AfterFunc(running, func() { _ = c.stop() }) // whoever calls it next gets the error
	return c, nil
}

func lastLines(output string) string {
	return strings.TrimSuffix(strings.ToValidUTF8(strings.TrimSpace(output[max(0, len(output)-600):]), ""), ":")
}

func (cmd command) options(home string) []chromedp.ExecAllocatorOption {
	return append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(cmd.path),
		chromedp.UserDataDir(filepath.Join(home, "profile")),
		chromedp.NoInheritEnv,
		chromedp.Env(cmd.account.environment(home)...),
		chromedp.Env("TMPDIR="+home, "XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home),
		chromedp.ModifyCmdFunc(func(process *exec.Cmd) {
			ownGroup(process)
			cmd.account.apply(process, home)
		}),
		chromedp.StartTimeout(patience),
		chromedp.WindowSize(1366, 900),
		chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", cmd.noSandbox), // if it is left out, chromedp sets it for root

		// Whatever is not intercepted goes nowhere. The rule covers IP addresses too.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("force-webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-features", "Translate,MediaRouter,OptimizationHints,WebRtcHideLocalIpsWithMdns,"+
			// These cost a process for each page or tab, or change a page's URL.
			"BackForwardCache,RenderDocument,ProactivelySwapBrowsingInstance,SpareRendererForSitePerProcess,"+
			"WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable"),
		chromedp.Flag("disable-popup-blocking", false),
		chromedp.Flag("mute-audio", true),
	)
}

// removeFolder tries for a while, since a dying process may still be writing.
func removeFolder(dir string) (err error) {
	for range 50 {
		if err = os.RemoveAll(dir); err == nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}

// sweep removes the folders of programs that died together with their guards,
// as in a power cut. A folder that is in use is locked, or new.
func sweep(temp string) {
	locks, _ := filepath.Glob(filepath.Join(temp, folderPrefix+"*", "lock"))
	for _, path := range locks {
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		lock := flock.New(path)
		if free, _ := lock.TryLock(); free && lock.Close() == nil {
			_ = os.RemoveAll(filepath.Dir(path)) // it may be another user's
		}
	}
}

func (c *chromium) checkSelector(ctx context.Context, selector string) error {
	running, cancel := context.WithCancel(c.ctx)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	var state pageState
	if err := evaluate(running, chromedp.FromContext(c.ctx).Target, 0, &state, stateScript, selector); err != nil {
		return err
	}
	if state.BadSelector {
		return badSelector(selector)
	}
	return nil
}
