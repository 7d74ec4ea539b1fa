package budget

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestDrippingBodiesHoldUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const total, large = 64 << 20, 25 << 20
		pool := NewPool(total)
		data := randomBytes(large)
		rest := make(chan struct{})
		for range 6 { // three hosts, with two requests each
			r, w := io.Pipe()
			go func() {
				_, _ = w.Write(data[:large-1])
				<-rest
				_, _ = w.Write(data[large-1:])
				_ = w.Close()
			}()
			go func() {
				ctx, account := pool.Open(context.Background(), time.Hour)
				defer account.Close()
				if got, err := ReadAll(ctx, r, large, 32<<20); err != nil || !bytes.Equal(got, data) {
					t.Errorf("a slow body has %d bytes, %v", len(got), err)
				}
			}()
		}
		synctest.Wait()
		if pool.free < total/2 {
			t.Errorf("slow bodies leave only %d bytes", pool.free)
		}
		began := time.Now()
		for _, size := range []int{2 << 20, large} {
			ctx, account := pool.Open(t.Context(), time.Second)
			if got, err := ReadAll(ctx, bytes.NewReader(data[:size]), -1, 32<<20); err != nil || !bytes.Equal(got, data[:size]) {
				t.Errorf("a fast body has %d bytes of %d, %v", len(got), size, err)
			}
			account.Close()
		}
		if waited := time.Since(began); waited > 0 {
			t.Errorf("the fast bodies waited %v", waited)
		}
		close(rest)
		synctest.Wait()
		if pool.free != total {
			t.Errorf("%d bytes are free at the end", pool.free)
		}
	})
}

func TestBodiesAreWholeWithAndWithoutATemporaryFolder(t *testing.T) {
	data := randomBytes(5 * FreeBuffer)
	dir := t.TempDir()
	for _, temp := range []string{dir, filepath.Join(dir, "missing")} {
		t.Setenv("TMPDIR", temp)
		for _, size := range []int{0, FreeBuffer - 1, FreeBuffer, FreeBuffer + 1, 2 * FreeBuffer, len(data) - 7} {
			for _, claim := range []int{-1, size} {
				pool := NewPool(0)
				ctx, account := pool.Open(t.Context(), time.Hour)
				got, err := ReadAll(ctx, bytes.NewReader(data[:size]), int64(claim), 32<<20)
				if err != nil || !bytes.Equal(got, data[:size]) {
					t.Errorf("%d bytes that claim %d: got %d, %v", size, claim, len(got), err)
				}
				account.Close()
				if pool.free != 0 || pool.overdrawn != nil {
					t.Errorf("%d bytes that claim %d: the pool is left at %d", size, claim, pool.free)
				}
			}
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
