package testserver

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The start pages of real sites, from Debian's documentation packages. They link
// to outside hosts, so a crawl of them must stay in scope.
const (
	PostgresManual    = "/usr/share/doc/postgresql-doc-15/html/index.html"
	JDKManual         = "/usr/share/doc/openjdk-17-jre-headless/api/index.html"
	PythonManual      = "/usr/share/doc/python3.11/html/index.html"
	ChineseReference  = "/usr/share/debian-reference/index.zh-cn.html"
	JapaneseReference = "/usr/share/debian-reference/index.ja.html"
)

// Nginx serves the folder of a start page, and returns the site's URL without a
// final slash. directives go in its server block.
func Nginx(t testing.TB, startPage string, directives ...string) string {
	t.Helper()
	nginx, root := Find(t, "nginx", "/usr/sbin/nginx"), filepath.Dir(Find(t, startPage))
	dir, addr := Dir(t), FreeAddr(t)
	config := fmt.Sprintf(`daemon off; master_process off; pid %[1]s/pid; error_log stderr; events {}
		http {
			types { text/html html; image/svg+xml svg; text/css css; }
			default_type application/octet-stream; access_log off; sendfile on; keepalive_requests 1000000;
			client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
			server { listen %[2]s; root %[3]s; %[4]s }
		}`, dir, addr, root, strings.Join(directives, "\n"))
	path := filepath.Join(dir, "nginx.conf")
	if err := os.WriteFile(path, []byte(config), 0o644); err != nil {
		t.Fatal(err)
	}
	(&Process{Command: []string{nginx, "-e", "stderr", "-c", path}, Addr: addr}).Start(t)
	return "http://" + addr
}
