package token

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"

	"github.com/gofrs/flock"
)

// maxSize is the size of the largest token file.
const maxSize = 4096

var errNoFile = errors.New("the token file cannot be made")

// folderVariable names the variable that decides [os.UserConfigDir].
func folderVariable() string {
	switch runtime.GOOS {
	case "windows":
		return "APPDATA"
	case "darwin":
		return "HOME"
	}
	return "XDG_CONFIG_HOME"
}

// fromFile returns the token in the user's file, which it makes on first use.
func fromFile() (token, path string, err error) {
	folder, err := os.UserConfigDir()
	if err != nil {
		return "", "", fmt.Errorf("%w: %w", errNoFile, err)
	}
	path = filepath.Join(folder, "trawl", "token")
	token, err = read(path)
	if token != "" || err != nil {
		return token, path, err
	}
	if err := create(path); err != nil {
		return "", path, fmt.Errorf("%w: %w", errNoFile, err)
	}
	token, err = read(path)
	if token == "" && err == nil {
		err = fmt.Errorf("the token file %s was removed while in use", path)
	}
	return token, path, err
}

// read returns "" if the file is absent, out of reach or empty.
func read(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", nil // create reports the cause
	}
	if !info.Mode().IsRegular() || info.Size() > maxSize {
		return "", fmt.Errorf("%s is not a token file; delete it, and trawl makes a new one", path)
	}
	if err := checkPrivate(info); err != nil {
		return "", fmt.Errorf("the token file %s is not private: %w; delete it, and trawl makes a new one", path, err)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("reading the token: %w", err)
	}
	token := strings.TrimSpace(string(content))
	if strings.ContainsFunc(token, unicode.IsControl) {
		return "", fmt.Errorf("the token file %s must hold one line of text; delete it, and trawl makes a new one", path)
	}
	return token, nil
}

// create writes a new token, unless another process does so first. The file
// appears complete, so readers need no lock.
func create(path string) (err error) {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if token, err := read(path); token != "" || err != nil {
		return err
	}
	file, err := os.CreateTemp(folder, "token-*") // with mode 0600
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, rand.Text()+"\n")
	err = errors.Join(err, file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
