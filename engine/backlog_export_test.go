package engine

// FillBacklog counts the first sink as being all but n items from the bound, since
// to make that many takes too long under the race detector.
func (j *Job) FillBacklog(n int64) { j.crawl.outputs.feeds[0].backlog.Add(maxBacklog - n) }
