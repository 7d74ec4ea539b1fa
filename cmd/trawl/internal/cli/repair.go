package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/cmd/trawl/internal/jobs"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/cmd/trawl/internal/repairjob"
	"github.com/trawl/trawl/internal/learn/repair"
)

// repairFlags are the settings of one "trawl repair".
type repairFlags struct {
	given jobspec.Spec
	run   runFlags
	write bool
}

func repairCommand(a *app) *cobra.Command {
	var f repairFlags
	cmd := &cobra.Command{
		Use:   "repair SPIDER.yaml",
		Short: "Fix a spider's rules after the site has changed",
		Long: `Fetch some pages of the job's last published run again, find the rules that no
longer give what that run extracted, and learn them again. Each fix is checked on
pages that it was not learned from, and is shown as a diff with its evidence.

The file changes only with --write, and only if every broken rule has a fix.

Exit status: 0 nothing is broken, or there is a verified fix; 1 something cannot
be repaired, and nothing was changed; 2 bad usage.`,
		Example: `  trawl repair shop.yaml
  trawl repair shop.yaml --write
  trawl repair shops.yaml --var city=yunxi --replay archive`,
		Args: takes("SPIDER.yaml"),
		RunE: func(cmd *cobra.Command, args []string) error { return a.repair(cmd.Context(), args[0], &f) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.write, "write", false, "put the fixes in the file, keeping its comments and layout")
	flags.StringVar(&f.run.Replay, "replay", "", "take pages from the archive in `DIR`, not the network")
	flags.StringVar(&f.given.Name, "job", "", "take the examples from the job `NAME` (default: the spider's with its --var values)")
	sourceFlags(flags, &f.given)
	flags.StringArrayVar(&f.given.URLs, "url", nil, "a start `URL` again with its password, which is not stored; repeatable")
	limitFlags(flags, &f.given.Limits)
	flags.Lookup("max-pages").Usage = fmt.Sprintf("fetch at most `N` pages (default %d)", repair.DefaultMaxPages)
	requestFlags(flags, &f.given)
	networkFlags(flags, &f.run.Network)
	browserFlag(flags, &f.run.Browser)
	f.run.log.register(flags)
	return a.withJSONFlag(cmd)
}

func (a *app) repair(ctx context.Context, path string, f *repairFlags) error {
	job := f.given.Name
	if job == "" { // with --job, the run has the vars that the spider requires
		source, err := jobspec.ReadSource(path, f.given.Vars)
		if err != nil {
			return err
		}
		job = source.Loaded.Spider.Name
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return invalid.Input(err)
	}
	if err := a.checkWrites(jobspec.Protection{}.With(jobspec.ProtectedFile{Role: "the spider", Path: path}), f.run.log.file, nil); err != nil {
		return err
	}
	logger, closeLog, err := f.run.log.open(a.screen)
	if err != nil {
		return err
	}
	defer closeLog()
	f.run.Logger, f.run.Getenv = logger, os.LookupEnv

	store, err := jobs.Open(a.store, false)
	if errors.Is(err, connect.ErrNoStore) {
		return fmt.Errorf("the job %q has %w (%w)", job, repairjob.ErrNoRun, err)
	} else if err != nil {
		return err
	}
	defer store.Close()
	request := repairjob.Request{Job: job, File: content, Amend: func(spec *jobspec.Spec) error { return amend(spec, &f.given, []string{path}) }}
	found, err := repairjob.Run(ctx, store.Frontier(), request, f.run.Options)
	if err != nil {
		return err
	}
	written := f.write && found.Repaired != nil
	if written {
		if err := replaceFile(path, content, found.Repaired); err != nil {
			return err
		}
	}
	if err := a.printRepair(found, path, written); err != nil {
		return err
	}
	if len(found.Problems) > 0 {
		return exitStatus(exitUnpublished)
	}
	return nil
}

// replaceFile changes a file's content in one step, unless it is no longer old. It keeps
// the file's permissions, and a symbolic link to it.
func replaceFile(path string, old, content []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(target, os.O_RDWR, 0) // a rename would also replace a read-only file
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if current, err := os.ReadFile(target); err != nil || !bytes.Equal(current, old) {
		return cmp.Or(err, fmt.Errorf("%s was edited during the repair, so it is not written; run the command again", path))
	}
	temporary, err := os.CreateTemp(filepath.Dir(target), "."+filepath.Base(target)+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temporary.Name()) }() // it is gone if all went well
	_, err = temporary.Write(content)
	if err := errors.Join(err, temporary.Chmod(info.Mode()), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), target)
}

// repairHint returns the command that repairs the spider of a job, or "" if the job has no
// spider file or no published run.
func (a *app) repairHint(ctx context.Context, store *jobs.Store, job string) string {
	spec, err := jobspec.Latest(ctx, store.Frontier(), job)
	if err != nil || spec == nil || spec.Path == "" {
		return ""
	}
	if _, _, err := repairjob.LastPublished(ctx, store.Frontier(), job); err != nil {
		return ""
	}
	path := spec.Path
	if absolute, err := filepath.Abs(spec.File); err == nil && absolute == spec.Path {
		path = spec.File
	}
	args := []string{"repair", clean(shellQuote(path))}
	if spec.Name != "" || len(spec.Vars) > 0 {
		args = append(args, "--job", job)
	}
	return a.command(args...)
}
