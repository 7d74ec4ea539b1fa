package file

import "github.com/trawl/trawl/sink/internal/filesink"

// ErrBusy reports that another crawl is writing to the same file, of any format.
var ErrBusy = filesink.ErrBusy
