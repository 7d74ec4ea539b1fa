package sinktest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"
)

const (
	// victimEnv holds the orders of a process that is to be killed.
	victimEnv   = "TEST_SINK_VICTIM"
	victimBatch = 200
)

// place is what the store would know of a sink, and how long its last batch took.
type place struct {
	Destination string
	Delivered   int
	Checkpoint  []byte
	Took        time.Duration
}

// Main is the TestMain of a package that calls [Run]. It lets the suite start the
// test program again as a writer, and kill that.
func Main(m *testing.M, open Opener) {
	orders := os.Getenv(victimEnv)
	if orders == "" {
		os.Exit(m.Run())
	}
	fmt.Fprintln(os.Stderr, writeUntilKilled(open, orders))
	os.Exit(1)
}

// writeUntilKilled reports its place after two batches, and writes a third that
// it never reports.
func writeUntilKilled(open Opener, orders string) error {
	var at place
	if err := json.Unmarshal([]byte(orders), &at); err != nil {
		return err
	}
	ctx := context.Background()
	s, err := open.begin(ctx, at.Destination, 1, at.Checkpoint)
	if err != nil {
		return err
	}
	for range 2 {
		items, began := Items(at.Delivered, victimBatch), time.Now()
		if err := s.persist(ctx, items); err != nil {
			return err
		}
		at.Delivered, at.Checkpoint, at.Took = at.Delivered+victimBatch, s.checkpoint(), time.Since(began)
	}
	items := Items(at.Delivered, victimBatch)
	if err := json.NewEncoder(os.Stdout).Encode(at); err != nil {
		return err
	}
	if err := s.persist(ctx, items); err != nil {
		return err
	}
	time.Sleep(time.Minute)
	return fmt.Errorf("not killed after item %d", at.Delivered)
}

func (b Backend) killInMidBatch(t *testing.T) {
	at := place{Destination: b.Fresh(t)}
	for _, share := range []float64{0.3, 0.6, 0.9} {
		at = kill(t, at, share)
	}
	s := b.begin(t, at.Destination, 1, at.Checkpoint)
	s.mustWrite(t, Items(at.Delivered, victimBatch))
	s.publish(t)
	b.expect(t, at.Destination, Items(0, at.Delivered+victimBatch))
}

// kill starts a writer at a place, kills it about a share of the way through a
// batch, and returns the place before that batch.
func kill(t *testing.T, at place, share float64) place {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	orders, _ := json.Marshal(at) // a place always marshals
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^$")
	cmd.Env, cmd.Stderr = append(os.Environ(), victimEnv+"="+string(orders)), os.Stderr
	reports, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	if err = json.NewDecoder(reports).Decode(&at); err == nil {
		time.Sleep(time.Duration(share * float64(at.Took)))
	}
	_ = cmd.Process.Kill() // how it ended is checked below
	if _ = cmd.Wait(); err != nil || cmd.ProcessState.Exited() {
		t.Fatalf("the writer ended by itself (%v, %v); does TestMain call sinktest.Main?", cmd.ProcessState, err)
	}
	return at
}
