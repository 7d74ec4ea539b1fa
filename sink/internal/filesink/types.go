package filesink

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trawl/trawl/sink/internal/table"
)

// kindNames has each [table.Kind] as it is stored.
var kindNames = []string{"null", "bool", "int", "long", "float", "decimal", "json", "text"}

// columnTypes is the kinds that a job's columns have had in all its runs. Readers
// take a set of files by the types of the first, so a type must not depend on one
// night's values.
type columnTypes struct {
	Job string `json:"job"`
	// Kinds is by item type, or "" for a file of all types, and then by column.
	Kinds map[string]map[string]string `json:"kinds"`
	// LastChanges has the columns of the last file, if that had changes of all types.
	LastChanges []string `json:"last_changes,omitempty"`

	path     string
	typeName func(table.Kind) string
	logger   *slog.Logger
}

// typesPath returns where the kinds are kept for a path that may have placeholders:
// in the deepest folder that is the same for all runs.
func typesPath(pattern string) string {
	fixed, _, _ := strings.Cut(pattern, "{")
	root, _ := filepath.Split(fixed)
	return root + "." + strings.ReplaceAll(pattern[len(root):], string(filepath.Separator), "_") + ".types"
}

func (s *Sink) loadTypes() (*columnTypes, error) {
	c := &columnTypes{path: typesPath(s.path), typeName: s.format.TypeName, logger: s.format.Logger}
	content, err := os.ReadFile(c.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err == nil && json.Unmarshal(content, c) != nil {
		return nil, fmt.Errorf("%s is damaged; delete it, and the columns get their types afresh", c.path)
	}
	if c.Job != s.job || c.Kinds == nil {
		c.Job, c.Kinds, c.LastChanges = s.job, map[string]map[string]string{}, nil
	}
	return c, nil
}

// apply widens a series' columns to their earlier kinds, and records the result.
func (c *columnTypes) apply(itemType string, columns []table.Column) {
	if c.Kinds[itemType] == nil {
		c.Kinds[itemType] = map[string]string{}
	}
	kinds := c.Kinds[itemType]
	for i := range columns {
		column := &columns[i]
		if known := slices.Index(kindNames, kinds[column.Name]); known >= 0 {
			earlier, own := table.Kind(known), column.Kind
			column.Kind = table.Join(earlier, own)
			c.report(itemType, column.Name, earlier, own)
		}
		kinds[column.Name] = kindNames[column.Kind]
	}
}

func (c *columnTypes) report(itemType, column string, earlier, own table.Kind) {
	logger := c.logger.With(slog.String("column", column))
	if itemType != "" {
		logger = logger.With(slog.String("type", itemType))
	}
	was, is := c.typeName(earlier), c.typeName(table.Join(earlier, own))
	switch text := c.typeName(table.Text); {
	case was != is:
		logger.Warn("a column has a new type, to hold this run's values; to read it with earlier files, merge their schemas (in DuckDB: union_by_name=true)",
			slog.String("from", was), slog.String("to", is))
	case is == text && c.typeName(own) != text:
		logger.Warn("a column stays text, as in earlier runs; to change that, delete the record of types", slog.String("record", c.path))
	}
}

// save replaces the record, by way of a staging folder.
func (c *columnTypes) save(stage string) error {
	f, err := os.Create(filepath.Join(stage, "types"))
	if err != nil {
		return err
	}
	err = json.NewEncoder(f).Encode(c)
	if err = cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), c.path)
}

func columnNames(layout *table.Layout) (names []string) {
	for _, column := range layout.Columns {
		names = append(names, column.Name)
	}
	return names
}

func namedColumns(names []string) (columns []table.Column) {
	for _, name := range names {
		columns = append(columns, table.Column{Name: name})
	}
	return columns
}
