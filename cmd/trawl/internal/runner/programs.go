package runner

import (
	"errors"

	"github.com/trawl/trawl/cmd/trawl/internal/connect"
	"github.com/trawl/trawl/cmd/trawl/internal/jobspec"
	"github.com/trawl/trawl/spider"
)

// OpenPrograms lets a job's parsers run their programs, until opened is closed.
func OpenPrograms(spec *jobspec.Spec, def *spider.Definition, opts jobspec.Options, opened *connect.Closers) error {
	programs, err := spec.OpenPrograms(def, opts)
	if err == nil {
		*opened = append(*opened, programs)
	}
	return err
}

// findPrograms looks among a node's own spiders for one that has a stored job's programs.
func findPrograms(spec *jobspec.Spec, paths []string) error {
	failure := errors.New("a parser of it is a program, which a node runs only from a spider in its own --allow-programs")
	for _, path := range paths {
		source, _ := jobspec.ReadSource(path, spec.Vars) // another job's spider may lack these vars
		if !spec.UseProgramsOf(source.Loaded) {
			continue
		}
		if source.ProgramsDigest == spec.ProgramsDigest {
			return nil
		}
		failure = errors.New("the code of its programs differs from that beside " + path)
	}
	return failure
}

// inheritPrograms gives a retry the programs of the run's own file, as they are now.
func inheritPrograms(last *jobspec.Invocation) {
	if last.Spec.ProgramsDigest == "" || last.Spec.Loaded != nil {
		return
	}
	file, _ := last.SpiderFile("") // without it, the start of the run says what is missing
	if last.Spec.UseProgramsOf(file) {
		last.Spec.ProgramsDigest = file.ProgramsDigest()
	}
}
