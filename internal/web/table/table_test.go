package table

import (
	"errors"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/web/dom"
)

func describe(markup string) (string, error) {
	root, err := dom.Parse([]byte(markup))
	if err != nil {
		return "", err
	}
	t, err := Read(root, nil)
	if err != nil {
		return "", err
	}
	lines := []string{strings.Join(t.Columns, ",")}
	for _, r := range t.Rows {
		var cells []string
		for _, cell := range r.Cells {
			cells = append(cells, textOf(cell))
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	return strings.Join(lines, " / "), nil
}

func TestRead(t *testing.T) {
	for name, c := range map[string][2]string{
		"no markup for the header": {`<tr><td>a<td>b<tr><td>1<td>2`, "a,b / 1,2"},
		"spans":                    {`<tr><th>a<th>b<th>c<tr><td rowspan=2>1<td colspan=2>2<tr><td>3<td rowspan=0>4<tr><td>5`, "a,b,c / 1,2,2 / 1,3,4 / 5,,4"},
		"a span ends with tbody":   {`<thead><tr><td>a<td>b<tbody><tr><td rowspan=9>1<td>2<tbody><tr><td>3<td>4`, "a,b / 1,2 / 3,4"},
		"odd spans":                {`<tr><th>a<th>b<tr><td colspan=0 rowspan=x>1<td colspan="100%">2`, "a,b / 1,2"},
		"two header rows":          {`<tr><th rowspan=2>年份<th colspan=2>人口<tr><th>男<th>女<tr><td>1<td>2<td>3`, "年份,人口 男,人口 女 / 1,2,3"},
		"two header rows of td":    {`<tr><td rowspan=2>a<td colspan=2>b<tr><td>x<td>y<tr><td>1<td>2<td>3`, "a,b x,b y / 1,2,3"},
		"empty and equal headers":  {`<tr><td><th>a<th>a<th>a_2<tr><th>1<td>2<td>3<td>4<td>5`, "column_1,a,a_3,a_2,column_5 / 1,2,3,4,5"},
		"title, gap and repeat":    {`<tr><th colspan=2>T<tr><th>a<th>b<tr><td>1<td>2<tr><td>&nbsp;<td><tr><td>a<td>b<tr><td>3<td>4`, "a,b / 1,2 / 3,4"},
		"headers on the left":      {`<tr><th>a<td>1<tr><th>b<td>2`, "column_1,column_2 / a,1 / b,2"},
		"labels on the left":       {`<tr><td>a:<td>1<tr><td>b:<td>2`, "column_1,column_2 / a:,1 / b:,2"},
		"footer first":             {`<tfoot><tr><td>sum</tfoot><thead><tr><th>a<tbody><tr><td>1`, "a / 1 / sum"},
		"nested table":             {`<tr><th>a<th>b<tr><td><table><tr><td>x<tr><td>y</table><td>2`, "a,b / x y,2"},
		"no rows":                  {``, ""},
	} {
		if got, err := describe("<div><table>" + c[0]); got != c[1] || err != nil {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c[1])
		}
	}
}

func TestErrors(t *testing.T) {
	for markup, want := range map[string]error{
		`<p>a`: ErrNone,
		`<table><tr><td colspan=999><td colspan=999>`:                           ErrTooLarge,
		`<table><tr><td colspan=1000 rowspan=0>` + strings.Repeat("<tr>", 2001): ErrTooLarge,
	} {
		if _, err := describe(markup); !errors.Is(err, want) {
			t.Errorf("%.40s: got %v, want %v", markup, err, want)
		}
	}
}
