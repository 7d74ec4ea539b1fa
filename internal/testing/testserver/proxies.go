package testserver

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// ProxyPassword is that of the user "me" at each proxy.
const ProxyPassword = "s3cret"

// Tinyproxy starts an HTTP proxy that connects from the address from, and returns
// it with its URL.
func Tinyproxy(t testing.TB, from string) (*Process, string) {
	t.Helper()
	program, addr, path := Find(t, "tinyproxy"), FreeAddr(t), filepath.Join(Dir(t), "tinyproxy.conf")
	config := fmt.Sprintf("Listen 127.0.0.1\nPort %s\nBind %s\nTimeout 600\nMaxClients 100\nBasicAuth me %s\n", Port(addr), from, ProxyPassword)
	if err := os.WriteFile(path, []byte(config), 0o644); err != nil {
		t.Fatal(err)
	}
	p := &Process{Command: []string{program, "-d", "-c", path}, Addr: addr}
	p.Start(t)
	return p, "http://me:" + ProxyPassword + "@" + addr
}

// Microsocks is Tinyproxy for SOCKS5.
func Microsocks(t testing.TB, from string) (*Process, string) {
	t.Helper()
	program, addr := Find(t, "microsocks"), FreeAddr(t)
	p := &Process{Command: []string{program, "-i", "127.0.0.1", "-p", Port(addr), "-b", from, "-u", "me", "-P", ProxyPassword}, Addr: addr}
	p.Start(t)
	return p, "socks5://me:" + ProxyPassword + "@" + addr
}
