package server

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trawl/trawl/cmd/trawl/internal/server/apitest"
	"github.com/trawl/trawl/internal/testing/testserver"
)

func TestAClientGeneratedInPython(t *testing.T) {
	t.Parallel()
	python, generated := testserver.Find(t, filepath.Join(testserver.ToolsDir(), "grpc-python/bin/python")), t.TempDir()
	run := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), python, args...)
		var complaints strings.Builder
		cmd.Env, cmd.Stderr = append(os.Environ(), "PYTHONPATH="+generated), &complaints
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v\n%s%s", err, output, &complaints)
		}
		return string(output)
	}
	run("-m", "grpc_tools.protoc", "-I../../../../proto", "--python_out="+generated, "--grpc_python_out="+generated, "trawl/v1/trawl.proto")
	want := `py created
FAILED_PRECONDITION the run is created, so it cannot be paused
INVALID_ARGUMENT limits.delay
finished 6 {'too deep': 1} 1
0 4 2 True
7
2
1 started
0
3 0 0 29 2 *
finished FAILED_PRECONDITION the run is finished, so it cannot be stopped FAILED_PRECONDITION the run is finished, so it cannot be resumed
0 NOT_FOUND no such job
`
	if got := run("testdata/client.py", strings.TrimPrefix(serve(t, open).URL, "http://"), tree(t, 7)); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestGrpcurl(t *testing.T) {
	t.Parallel()
	grpcurl, cfg := testserver.Find(t, filepath.Join(testserver.ToolsDir(), "grpcurl/bin/grpcurl")), open
	cfg.Token = "sesame"
	address := strings.TrimPrefix(serve(t, cfg).URL, "http://")
	const bearer = "-H=authorization: Bearer sesame"
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{address, "list"}, "Unauthenticated"},
		{[]string{bearer, address, "list"}, "trawl.v1.JobService"},
		{[]string{"-import-path=../../../../proto", "-proto=grpc/health/v1/health.proto", address, "grpc.health.v1.Health/Check"}, `"SERVING"`},
		{[]string{bearer, `-d={"service":"other"}`, address, "grpc.health.v1.Health/Check"}, "NotFound"},
		{[]string{bearer, "-d=" + apitest.Job("a", tree(t, 3)), address, "trawl.v1.JobService/CreateJob"}, `"name": "a"`},
		{[]string{bearer, `-d={"name":"a"}`, address, "trawl.v1.JobService/WatchJob"}, `"state": "finished"`},
		{[]string{bearer, `-d={"spider":"nmae: a"}`, address, "trawl.v1.JobService/CreateJob"}, `"field": "spider"`},
	} {
		if output, _ := exec.CommandContext(t.Context(), grpcurl, append([]string{"-plaintext", "-connect-timeout=120"}, c.args...)...).CombinedOutput(); !strings.Contains(string(output), c.want) {
			t.Errorf("grpcurl %q lacks %q:\n%s", c.args, c.want, output)
		}
	}
}
