package wire

import (
	"time"

	"github.com/trawl/trawl"
)

// The methods of a saver that writes to a database.
const (
	MethodHas    = "has"
	MethodList   = "list"
	MethodDelete = "delete"
)

// Query is a call of a method of [trawl.Database]. Like a [Batch], it names its run
// and the last checkpoint, so a saver that has restarted can go on.
type Query struct {
	Envelope
	Job        string    `json:"job"`
	Run        int       `json:"run"`
	Started    time.Time `json:"started_at"`
	Checkpoint []byte    `json:"checkpoint,omitempty"`

	Type  string `json:"type,omitempty"`  // for has and list
	After string `json:"after,omitempty"` // for list
	Items []Row  `json:"items,omitempty"` // for delete
}

// Row names an item in a database.
type Row struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	URL  string `json:"url"`
}

// Answer answers a Query.
type Answer struct {
	Envelope
	// Unsupported says that the saver's output is no database, or may not be read.
	Unsupported bool `json:"unsupported,omitempty"`

	Found          bool   `json:"found,omitempty"`           // for has
	DeletesRemoved bool   `json:"deletes_removed,omitempty"` // for has
	Items          []Row  `json:"items,omitempty"`           // for list
	Next           string `json:"next,omitempty"`            // for list
	Error          *Error `json:"error,omitempty"`
}

// RowsOf puts the names of items on the wire.
func RowsOf(items []trawl.Item) []Row {
	rows := make([]Row, len(items))
	for i, item := range items {
		rows[i] = Row{Type: item.Type, ID: item.ID, URL: item.URL}
	}
	return rows
}

// ItemsOf is the reverse of [RowsOf].
func ItemsOf(rows []Row) []trawl.Item {
	items := make([]trawl.Item, len(rows))
	for i, row := range rows {
		items[i] = trawl.Item{Type: row.Type, ID: row.ID, URL: row.URL}
	}
	return items
}
