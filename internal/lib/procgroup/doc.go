// Package procgroup starts a command so that it can be ended together with its own
// child processes, even if this program is killed.
package procgroup
