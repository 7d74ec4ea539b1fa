package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/trawl/trawl"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/frontier"
	"github.com/trawl/trawl/internal/lib/procgroup"
	"github.com/trawl/trawl/internal/lib/setting"
)

const (
	// keptOutput is how much of the end of a command's output is kept with the run.
	keptOutput = 16 << 10
	// commandGrace is how long to wait for a cancelled command to exit, and for a
	// command's child processes to close its output.
	commandGrace = 5 * time.Second
)

// AfterCommand is the shell command that follows each published run of a job. The engine
// records it as due in the step that publishes, and it is due until it has run to its end.
type AfterCommand struct {
	runner *Runner
	text   string
	output io.Writer // also gets what it prints, if set
	log    *slog.Logger
}

// AfterCommand returns nil if opts has no command.
func (r *Runner) AfterCommand(opts jobspec.Options) *AfterCommand {
	text := setting.Or(opts.After, "")
	if text == "" {
		return nil
	}
	return &AfterCommand{runner: r, text: text, output: opts.AfterOutput, log: opts.Log()}
}

// DueRuns returns a job's published runs whose command has not run to its end, oldest first.
func (r *Runner) DueRuns(ctx context.Context, job string) ([]engine.Status, error) {
	runs, err := engine.History(ctx, r.store.Handle(), job)
	if errors.Is(err, frontier.ErrNoJob) {
		return nil, nil
	}
	slices.Reverse(runs)
	return slices.DeleteFunc(runs, func(run engine.Status) bool {
		return run.State != string(frontier.Finished) || run.After == nil || !run.After.Ended.IsZero()
	}), err
}

// RunDue runs the command for each run that it is due for, and returns the first failed
// result, or else the last result. The result is nil if the command was not due.
func (a *AfterCommand) RunDue(ctx context.Context, job string) (result *engine.Command, err error) {
	if due, err := a.runner.DueRuns(ctx, job); err != nil || len(due) == 0 {
		return nil, err
	}
	release, err := a.runner.store.Frontier().Claim(ctx, job)
	if err != nil {
		return nil, err
	}
	defer release()
	due, err := a.runner.DueRuns(ctx, job) // the previous holder of the claim may have run it
	for _, run := range due {
		a.log.Info("running the command that is still due for a published run", slog.Int("run", run.Run))
		ran := a.run(ctx, run)
		if result == nil || result.Exit == 0 {
			result = ran
		}
		if ctx.Err() != nil {
			return result, context.Cause(ctx)
		}
	}
	return result, err
}

// runDueFor is RunDue for a spider's job.
func (a *AfterCommand) runDueFor(ctx context.Context, spider *trawl.Spider) (_ *engine.Command, err error) {
	job := spider.Name
	if job == "" {
		if job, err = engine.Check(ctx, spider); err != nil {
			return nil, err
		}
	}
	return a.RunDue(ctx, job)
}

// runFor runs the command for a run that has just been published.
func (a *AfterCommand) runFor(ctx context.Context, run engine.Status) *engine.Command {
	// With the claim, the job's next run does not replace the files under the command.
	if release, err := a.runner.store.Frontier().Claim(context.WithoutCancel(ctx), run.Name); err == nil {
		defer release()
	}
	return a.run(ctx, run)
}

// run runs the command, and stores its result with the run.
func (a *AfterCommand) run(ctx context.Context, run engine.Status) *engine.Command {
	result := &engine.Command{Command: a.text, Started: time.Now().UTC(), Exit: -1}
	a.save(ctx, run, result)

	var output tail
	cmd := shellCommand(ctx, a.text)
	cmd.Env = runEnvironment(run)
	cmd.WaitDelay = commandGrace
	cmd.Stdout = &output
	if a.output != nil {
		cmd.Stdout = io.MultiWriter(&output, a.output)
	}
	cmd.Stderr = cmd.Stdout
	err := runShell(cmd)
	result.Exit, result.Output = cmd.ProcessState.ExitCode(), output.String()
	if result.Exit < 0 {
		result.Error = fmt.Sprint(err)
	}
	if interrupted := ctx.Err() != nil && result.Exit != 0; !interrupted {
		result.Ended = time.Now().UTC()
	}
	a.save(ctx, run, result)
	return result
}

// runShell runs a command whose processes all end with its context. They also end if this
// process is killed, since the next run starts the command again.
func runShell(cmd *exec.Cmd) error {
	cmd.Cancel = func() error { return procgroup.Signal(cmd, syscall.SIGTERM) }
	release, err := procgroup.Start(cmd, syscall.SIGTERM)
	if err != nil {
		return err
	}
	defer release()
	return cmd.Wait()
}

func (a *AfterCommand) save(ctx context.Context, status engine.Status, result *engine.Command) {
	ctx = context.WithoutCancel(ctx)
	run, _, err := a.runner.store.Run(ctx, status.Name, status.Run)
	if err == nil {
		err = frontier.PutJSON(ctx, run, frontier.AfterKey, result)
	}
	if err != nil {
		a.log.Warn("the command's result could not be stored", slog.Any("error", err))
	}
}

// runEnvironment describes the run to a command. Nothing is ever inserted into the command's text.
func runEnvironment(s engine.Status) []string {
	var files, outputs []string
	for _, out := range s.Outputs {
		outputs = append(outputs, out.Name)
		for _, path := range out.Files {
			if absolute, err := filepath.Abs(path); err == nil {
				path = absolute
			}
			files = append(files, path)
		}
	}
	// A trawl within the command must not run the command again.
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "TRAWL_RUN_") || strings.HasPrefix(v, "TRAWL_AFTER=")
	})
	env = append(env, "TRAWL_RUN_JOB="+s.Name, "TRAWL_RUN_FILES="+strings.Join(files, "\n"), "TRAWL_RUN_OUTPUTS="+strings.Join(outputs, "\n"))
	counts := map[string]int64{
		"NUMBER": int64(s.Run), "ITEMS": s.Counts.Items, "REJECTED": s.Rejected, "UNCHANGED": s.Unchanged,
		"DONE": s.Counts.Done, "MISSING": s.Counts.Missing, "FAILED": s.Counts.Failed, "SKIPPED": s.Counts.Skipped,
	}
	if c := s.Changes; c != nil {
		counts["ADDED"], counts["CHANGED"], counts["REMOVED"] = c.Added, c.Changed, c.Removed
	}
	for name, n := range counts {
		env = append(env, fmt.Sprintf("TRAWL_RUN_%s=%d", name, n))
	}
	return env
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	if len(*t) > 2*keptOutput {
		*t = slices.Clone((*t)[len(*t)-keptOutput:])
	}
	return len(p), nil
}

func (t *tail) String() string {
	return strings.ToValidUTF8(string((*t)[max(0, len(*t)-keptOutput):]), "\uFFFD")
}
