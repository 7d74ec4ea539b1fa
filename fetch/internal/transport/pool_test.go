package transport

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestAConnectionIsClosedAfterItHasBeenIdleForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pool
		to := endpoint{addr: "site.test:80"}
		open := func() (*conn, net.Conn) {
			ours, theirs := net.Pipe()
			return p.newConn(stream{Conn: ours}, to), theirs
		}
		for range 2 { // the timer must start again once the pool has been empty
			began := time.Now()
			older, olderServer := open()
			newer, newerServer := open()
			p.put(older)
			p.put(newer)
			time.Sleep(idleTimeout/2 + time.Second)
			p.put(p.pop(to))

			for i, server := range []net.Conn{olderServer, newerServer} {
				_, _ = io.ReadAll(server)
				if got, want := time.Since(began), idleTimeout+time.Duration(i)*idleTimeout/2; got != want {
					t.Errorf("connection %d was closed after %v, want %v", i, got, want)
				}
			}
			synctest.Wait()
			if len(p.idle) > 0 || p.sweep != nil {
				t.Errorf("the empty pool has %d endpoints, and the timer %v", len(p.idle), p.sweep)
			}
		}
	})
}
