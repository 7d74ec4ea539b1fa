//go:build !unix

package token

import "os"

// checkPrivate has no mode bits to check. On Windows the file inherits the access
// list of the user's profile folder.
func checkPrivate(os.FileInfo) error { return nil }
