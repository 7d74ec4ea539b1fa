package pdfium

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// maxInstances is how many files a process reads at once.
const maxInstances = 4

// An engine is PDFium, compiled for this machine. It makes an instance for each file.
type engine struct {
	ready chan struct{} // closed when pool or err is set
	pool  pdfium.Pool
	err   error

	slots chan struct{} // holds a value for each instance
	// The allocator is not told which instance it serves, so instances are made one at a time.
	mu         sync.Mutex
	nextMemory *memory
}

// sharedEngine starts to load the engine. A process has one, as it takes seconds to compile.
var sharedEngine = sync.OnceValue(func() *engine {
	e := &engine{ready: make(chan struct{}), slots: make(chan struct{}, maxInstances)}
	go e.load()
	return e
})

func (e *engine) load() {
	defer close(e.ready)
	config := wazero.NewRuntimeConfig()
	if interpret {
		config = wazero.NewRuntimeConfigInterpreter()
	}
	config = config.WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).WithCloseOnContextDone(true)
	if cache, err := openCache(); err == nil && !interpret {
		e.pool, e.err = e.newPool(config.WithCompilationCache(cache))
		if e.err == nil {
			return
		}
	}
	// The cache only saves time, and its disk may be full or read-only.
	e.pool, e.err = e.newPool(config)
}

// openCache opens the folder that keeps the compiled engine for later processes.
func openCache() (wazero.CompilationCache, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	return wazero.NewCompilationCacheWithDir(filepath.Join(dir, "trawl", "pdf"))
}

func (e *engine) newPool(config wazero.RuntimeConfig) (pdfium.Pool, error) {
	allocator := experimental.MemoryAllocatorFunc(func(_, _ uint64) experimental.LinearMemory { return e.nextMemory })
	ctx := experimental.WithMemoryAllocator(context.Background(), allocator)
	return webassembly.Init(webassembly.Config{
		Context:       experimental.WithCompilationWorkers(ctx, min(runtime.GOMAXPROCS(0), 4)),
		MaxTotal:      -1,
		RuntimeConfig: config,
		FSConfig:      wazero.NewFSConfig(), // the default would give it every file
		Stdout:        io.Discard,
		Stderr:        io.Discard,
	})
}

// An instance is a copy of PDFium with memory of its own.
type instance struct {
	pdfium.Pdfium
	memory *memory
	// stop interrupts the call that is running, if any. The instance is unusable afterwards.
	stop    func()
	release func()
}

// newInstance waits for the engine and for a free slot. The caller must call release.
func (e *engine) newInstance(ctx context.Context, maxMemory int) (*instance, error) {
	select {
	case <-e.ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if e.err != nil {
		return nil, e.err
	}
	select {
	case e.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	in := &instance{memory: &memory{limit: uint64(maxMemory)}}
	e.nextMemory = in.memory
	var err error
	in.Pdfium, err = e.pool.GetInstanceWithContext(ctx)
	e.nextMemory = nil
	if err != nil {
		<-e.slots
		return nil, err
	}
	in.stop = sync.OnceFunc(func() { _ = in.Kill() }) // it fails only if the instance is closed
	in.release = func() {
		in.stop()
		<-e.slots
	}
	return in, nil
}

// memory is the memory of one instance. It notes that it was asked to pass its limit, as
// PDFium may go on without the text that did not fit.
type memory struct {
	bytes    []byte
	limit    uint64
	exceeded bool
}

// Reallocate implements experimental.LinearMemory.
func (m *memory) Reallocate(size uint64) []byte {
	if size > m.limit {
		m.exceeded = true
		return nil
	}
	if size > uint64(cap(m.bytes)) {
		// Each copy leaves garbage, while capacity that is not used takes no physical memory.
		capacity := m.limit
		if size < m.limit/8 {
			capacity = size + size/2
		}
		m.bytes = append(make([]byte, 0, capacity), m.bytes...)
	}
	m.bytes = m.bytes[:size]
	return m.bytes
}

// Free implements experimental.LinearMemory. An interrupted call may still use the memory,
// so it is left to the garbage collector.
func (m *memory) Free() {}
