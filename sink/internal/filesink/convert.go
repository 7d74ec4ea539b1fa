package filesink

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/trawl/trawl/sink/internal/table"
)

// maxOpen is how many files are written at once, since each has its buffers.
// More types than this take more passes over the spool.
const maxOpen = 8

const change = "change"

// errChanges ends a survey that has met a change and has no columns for it. A
// table without changes leaves those names to its fields.
var errChanges = errors.New("the items are changes")

// series is the files of one type, or of all.
type series struct {
	name   string // what stands for {type}
	layout *table.Layout
	parts  int

	file    *os.File
	buffer  *bufio.Writer
	encoder Encoder
}

// conversion turns a spool into files in the staging folder.
type conversion struct {
	*Sink
	source  *spool
	leading leadingLines
	staged  []staged
	// envelope has the columns that come before the fields.
	envelope   []table.Column
	hasChanges bool

	members, fields []table.Field
	row             []table.Value
}

func (s *Sink) convert(ctx context.Context, source *spool, leading leadingLines) ([]staged, error) {
	if err := os.MkdirAll(s.names.stage(), 0o777); err != nil {
		return nil, err
	}
	c := &conversion{Sink: s, source: source, leading: leading}
	c.addToEnvelope("type", "id", "url", "job", FetchedAt)
	all, err := c.survey(ctx)
	if errors.Is(err, errChanges) {
		c.addChangeColumns()
		all, err = c.survey(ctx)
	}
	if err != nil {
		return nil, err
	}
	// Sorted, so that names do not depend on the order of the items.
	keys, typeNames := slices.Sorted(maps.Keys(all)), newTypeNames()
	if err := c.keepColumns(all); err != nil {
		return nil, err
	}
	for group := range slices.Chunk(keys, maxOpen) {
		open := map[string]*series{}
		for _, key := range group {
			open[key] = all[key]
			open[key].name = typeNames.For(open[key].name)
			typeNames.Use(open[key].name)
		}
		if err := c.write(ctx, open); err != nil {
			return nil, err
		}
	}
	return c.staged, nil
}

// keepColumns makes the columns agree with those of the job's earlier runs.
func (c *conversion) keepColumns(all map[string]*series) error {
	only := all[""] // nil if each type has its own file
	hasTypes := c.format.TypeName != nil
	mayBeChanges := only != nil && (c.source.mark.Size == 0 || c.hasChanges)
	if c.format.Rules == nil || !hasTypes && !mayBeChanges {
		return nil
	}
	types, err := c.loadTypes()
	if err != nil {
		return err
	}
	types.LastChanges = c.keepChangeColumns(only, types.LastChanges)
	if hasTypes {
		for _, s := range all {
			types.apply(s.name, s.layout.Columns)
		}
	} else if !c.hasChanges {
		return nil
	}
	return types.save(c.names.stage())
}

// keepChangeColumns gives a file with no rows the last columns of changes, and returns those
// to record for the next run.
func (c *conversion) keepChangeColumns(only *series, last []string) []string {
	if only == nil {
		return nil
	}
	if c.source.mark.Size == 0 && last != nil {
		c.addChangeColumns()
		only.layout.Columns = namedColumns(last)
	}
	if !c.hasChanges {
		return nil
	}
	return columnNames(only.layout)
}

func (c *conversion) addChangeColumns() {
	c.addToEnvelope(change, "changed_fields")
	c.hasChanges = true
}

func (c *conversion) addToEnvelope(names ...string) {
	for _, name := range names {
		c.envelope = append(c.envelope, table.Column{Name: name, Kind: table.Text})
	}
}

// seriesKey tells series apart without decoding a line, which starts with the type.
// Inside that string, quotes are escaped.
func (s *Sink) seriesKey(line []byte) []byte {
	if !s.names.byType() {
		return nil
	}
	key, _, _ := bytes.Cut(line, []byte(`,"id":"`))
	return key
}

// check fills c.members from a line that may have been damaged on the disk.
func (c *conversion) check(line []byte) (err error) {
	c.members, err = table.Fields(c.members[:0], line)
	if data := c.member("data"); err != nil || data.Kind != table.JSON || data.Text[0] != '{' {
		return fmt.Errorf("%s is damaged; delete it, and it is written again", c.names.spool())
	}
	return nil
}

// data returns the fields of the line in c.members.
func (c *conversion) data() []table.Field {
	c.fields = table.ValidFields(c.fields[:0], c.member("data").Text)
	return c.fields
}

func (c *conversion) member(name string) table.Value {
	for _, f := range c.members {
		if f.Name == name {
			return f.Value
		}
	}
	return table.Value{}
}

// survey finds the series, and every column of each.
func (c *conversion) survey(ctx context.Context) (map[string]*series, error) {
	all, reserved := map[string]*series{}, []string{}
	for _, column := range c.envelope {
		reserved = append(reserved, column.Name)
	}
	add := func(key, name string) *series {
		if all[key] = (&series{name: strings.Clone(name)}); c.format.Rules != nil {
			rules := *c.format.Rules
			rules.Reserved = reserved
			all[key].layout = table.NewLayout(rules)
		}
		return all[key]
	}
	if !c.names.byType() {
		if add("", ""); c.format.Rules == nil {
			return all, nil
		}
	}
	return all, c.source.each(ctx, func(line []byte) error {
		s := all[string(c.seriesKey(line))]
		if s != nil && s.layout == nil {
			return nil
		}
		if err := c.check(line); err != nil {
			return err
		}
		if s == nil {
			s = add(string(c.seriesKey(line)), c.member("type").Text)
		}
		if s.layout == nil {
			return nil
		}
		if c.member(change).Kind != table.Null && !c.hasChanges {
			return errChanges
		}
		s.layout.Add(c.data())
		return nil
	})
}

// write makes the files of some series in one pass.
func (c *conversion) write(ctx context.Context, open map[string]*series) (err error) {
	defer func() {
		for _, s := range open {
			err = cmp.Or(err, s.endPart())
		}
	}()
	for _, s := range open {
		if err := c.startPart(s); err != nil {
			return err
		}
	}
	begun := map[*series]bool{}
	return c.leading.each(ctx, c.source, func(line []byte) error {
		s := open[string(c.seriesKey(line))]
		if s == nil {
			return nil
		}
		if c.row = c.row[:0]; s.layout != nil {
			c.members = table.ValidFields(c.members[:0], string(line)) // the survey has checked it
			for _, column := range c.envelope {
				c.row = append(c.row, c.member(column.Name))
			}
			c.row = s.layout.Row(c.row, c.data())
		}
		record := Record{line, c.row}
		if c.split > 0 && begun[s] {
			if added, err := s.encoder.Add(record, c.split); added || err != nil {
				return err
			}
			if err := c.startPart(s); err != nil {
				return err
			}
		}
		begun[s] = true
		_, err := s.encoder.Add(record, math.MaxInt64) // a file's first item may have any size
		return err
	})
}

// startPart ends a series' file, if it has one, and starts the next.
func (c *conversion) startPart(s *series) (err error) {
	if err := s.endPart(); err != nil {
		return err
	}
	if c.split > 0 {
		s.parts++
	}
	next := staged{from: c.names.staging(len(c.staged)), typeName: s.name, part: s.parts}
	if s.file, err = os.Create(next.from); err != nil {
		return err
	}
	c.staged = append(c.staged, next)
	var columns []table.Column
	if s.layout != nil {
		columns = slices.Concat(c.envelope, s.layout.Columns)
	}
	s.buffer = bufio.NewWriterSize(s.file, bufferSize)
	s.encoder, err = c.format.Encoder(s.buffer, columns)
	return err
}

func (s *series) endPart() (err error) {
	if s.file == nil {
		return nil
	}
	if s.encoder != nil {
		err = cmp.Or(s.encoder.Close(), s.buffer.Flush(), s.file.Sync())
	}
	err = cmp.Or(err, s.file.Close())
	s.file, s.buffer, s.encoder = nil, nil, nil
	return err
}
