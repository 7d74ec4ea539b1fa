package frontiertest

import (
	"errors"
	"strconv"

	"github.com/trawl/trawl/internal/frontier"
)

func (f *fixture) createRun(job string) frontier.Run {
	run, err := f.store.Create(f.ctx, job, nil)
	f.ok(err)
	return run
}

func (f *fixture) rows(table frontier.Table, keys ...string) [][]byte {
	values, err := table.Get(f.ctx, keys)
	f.ok(err)
	return values
}

var tableTests = map[string]func(*fixture){
	"a table keeps, replaces and removes rows": func(f *fixture) {
		table := f.createRun("job").Table()
		f.equal("a new table", f.rows(table, "a"), [][]byte{nil})
		f.ok(table.Write(f.ctx, map[string][]byte{"a": []byte("1"), "b\x00\xff": []byte("\x00"), "c": []byte("3")}))
		f.ok(table.Write(f.ctx, map[string][]byte{"a": []byte("2"), "c": nil, "d": nil}))
		other, err := frontier.Latest(f.ctx, f.open(), "job")
		f.ok(err)
		f.equal("rows", f.rows(other.Table(), "c", "b\x00\xff", "a", "a"), [][]byte{nil, {0}, []byte("2"), []byte("2")})
	},
	"a table takes many rows at once": func(f *fixture) {
		table := f.createRun("job").JobTable()
		rows := map[string][]byte{}
		var keys []string
		var want [][]byte
		for i := range 9000 {
			key := strconv.Itoa(i)
			rows[key] = []byte(key)
			keys, want = append(keys, key), append(want, rows[key])
		}
		f.ok(table.Write(f.ctx, rows))
		f.equal("rows", f.rows(table, keys...), want)
	},
	"a job's table lives as long as any of its runs": func(f *fixture) {
		first, second, other := f.createRun("job"), f.createRun("job"), f.createRun("other")
		row := map[string][]byte{"a": []byte("1")}
		for _, table := range []frontier.Table{first.Table(), first.JobTable(), other.JobTable()} {
			f.ok(table.Write(f.ctx, row))
		}
		present, absent := [][]byte{row["a"]}, [][]byte{nil}
		f.equal("another run's table", f.rows(second.Table(), "a"), absent)

		f.ok(first.Delete(f.ctx))
		f.equal("a deleted run's table", f.rows(first.Table(), "a"), absent)
		f.equal("a write through a deleted run", errors.Is(first.JobTable().Write(f.ctx, row), frontier.ErrNoJob), true)
		f.equal("the job's table", f.rows(second.JobTable(), "a"), present)

		f.ok(second.Delete(f.ctx))
		f.equal("the table of a new job of that name", f.rows(f.createRun("job").JobTable(), "a"), absent)
		f.equal("another job's table", f.rows(other.JobTable(), "a"), present)
	},
}
