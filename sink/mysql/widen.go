package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/trawl/trawl/sink/internal/sqlsink"
	"github.com/trawl/trawl/sink/internal/table"
)

// indexPrefix is how many characters of a text an index covers.
const indexPrefix = 191

// Parts of what SHOW CREATE TABLE prints.
var (
	charset        = regexp.MustCompile(`^( CHARACTER SET \w+)?( COLLATE \w+)?`)
	literalDefault = regexp.MustCompile(`^((?: NOT NULL)?(?: INVISIBLE)? DEFAULT )('[^']*'|-?\d[\w.+-]*)`)
	plainIndex     = regexp.MustCompile("^  KEY (`(?:[^`]|``)*`) (.*?),?$")
)

// Widen keeps the column's attributes, which MODIFY drops unless they are repeated,
// and its indexes.
func (d dialect) Widen(ctx context.Context, conn *sql.Conn, name string, column sqlsink.Column, to table.Kind) error {
	g := d.Grammar()
	quoted, newType := g.Quote(column.Name), g.Types[to]
	var definition string
	if err := conn.QueryRowContext(ctx, "SHOW CREATE TABLE "+g.Table(name)).Scan(new(string), &definition); err != nil {
		return err
	}
	attributes, err := attributesOf(definition, quoted)
	if err != nil {
		return err
	}
	modify := "ALTER TABLE " + g.Table(name) + " MODIFY COLUMN " + quoted + " "
	boolean := column.Type == g.Types[table.Bool] || column.Type == halfWidened
	var steps []string
	if boolean {
		steps = append(steps, modify+halfWidened+attributes,
			fmt.Sprintf("UPDATE %s SET %s = IF(%[2]s = '1', 'true', 'false') WHERE %[2]s IN ('0', '1')", g.Table(name), quoted))
	}
	if newType == g.Types[table.Text] {
		attributes = textDefault(attributes, boolean) + prefixIndexes(definition, quoted)
	}
	for _, step := range append(steps, modify+newType+attributes) {
		if _, err := conn.ExecContext(ctx, step); err != nil {
			return withAdvice(err)
		}
	}
	return nil
}

// attributesOf returns what follows a column's type in a table's definition,
// without the character set, which belongs to the type.
func attributesOf(definition, column string) (string, error) {
	_, line, found := strings.Cut(definition, "\n  "+column+" ")
	if !found {
		return "", &driver.MySQLError{Message: "SHOW CREATE TABLE does not show the column; change its type yourself"}
	}
	line, _, _ = strings.Cut(line, "\n")
	_, attributes, _ := strings.Cut(strings.TrimSuffix(line, ","), " ")
	return charset.ReplaceAllString(" "+attributes, ""), nil
}

// textDefault makes a default an expression, as MySQL demands for a longtext.
func textDefault(attributes string, boolean bool) string {
	m := literalDefault.FindStringSubmatch(attributes)
	if m == nil {
		return attributes
	}
	value := strings.Trim(m[2], "'")
	switch {
	case boolean && (value == "0" || value == "0x30"):
		value = "false"
	case boolean && (value == "1" || value == "0x31"):
		value = "true"
	}
	return m[1] + "('" + value + "')" + attributes[len(m[0]):]
}

// prefixIndexes returns the clauses that make a column's indexes again on the start
// of its values, since a longtext cannot be indexed whole. A unique index is left,
// as it would then refuse values that only begin alike.
func prefixIndexes(definition, column string) (clauses string) {
	part := regexp.MustCompile(`([(,]` + regexp.QuoteMeta(column) + `)([ ,)])`)
	for line := range strings.SplitSeq(definition, "\n") {
		m := plainIndex.FindStringSubmatch(line)
		if m != nil && part.MatchString(m[2]) {
			parts := part.ReplaceAllString(m[2], fmt.Sprintf("${1}(%d)${2}", indexPrefix))
			clauses += ", DROP KEY " + m[1] + ", ADD KEY " + m[1] + " " + parts
		}
	}
	return clauses
}

func withAdvice(err error) error {
	const keyTooLong, textInKey = 1071, 1170
	if answer, ok := errors.AsType[*driver.MySQLError](err); ok && (answer.Number == keyTooLong || answer.Number == textInKey) {
		return fmt.Errorf("it has to hold text, which its index cannot; drop the index, or change the column to a varchar, and run the same command again: %w", err)
	}
	return err
}
