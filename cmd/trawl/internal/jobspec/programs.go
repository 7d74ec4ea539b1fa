package jobspec

import (
	"cmp"
	"io"
	"maps"
	"slices"

	"github.com/trawl/trawl/cmd/trawl/internal/invalid"
	"github.com/trawl/trawl/remote/program"
	"github.com/trawl/trawl/spider"
)

// OpenPrograms lets the parsers of def, which was compiled from the spec, run their programs.
// The spec may be from a store, so the commands are taken from the file that this process read.
func (spec *Spec) OpenPrograms(def *spider.Definition, opts Options) (io.Closer, error) {
	if len(def.Programs) > 0 {
		file := cmp.Or(spec.programFile, spec.Loaded)
		if file == nil || !samePrograms(def, file) {
			return nil, invalid.Errorf("a parser of this run is a program, and trawl never takes a command from the store; give the spider's file, with the same programs")
		}
		def.Programs = file.Programs
	}
	programs, err := def.OpenPrograms(opts.Log())
	if err != nil {
		return nil, invalid.Input(err)
	}
	return programs, nil
}

// UseProgramsOf lets a stored spec run its programs, if a local file has the same commands.
// It reports whether that is so. file may be nil.
func (spec *Spec) UseProgramsOf(file *spider.Definition) bool {
	if file == nil || len(file.Programs) == 0 || spec.Spider == "" {
		return false
	}
	def, err := spec.Definition(nil)
	if err != nil || !samePrograms(def, file) {
		return false
	}
	spec.programFile = file
	return true
}

func samePrograms(a, b *spider.Definition) bool {
	return maps.EqualFunc(a.Programs, b.Programs, func(a, b program.Command) bool { return slices.Equal(a.Args, b.Args) })
}
