package testserver

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

// quickJava trades a Java server's top speed for a quicker start, except
// under a benchmark.
func quickJava(t testing.TB) []string {
	flags := []string{"-XX:+UseSerialGC", "-XX:-UsePerfData"}
	if _, benchmark := t.(*testing.B); !benchmark {
		flags = append(flags, "-XX:TieredStopAtLevel=1")
	}
	return flags
}

// OpenSearch starts a single node, without the security plugin, that takes
// requests of up to 10 MB.
func OpenSearch(t testing.TB) *Process {
	t.Helper()
	prefix := filepath.Join(ToolsDir(), "opensearch")
	installed := Find(t, filepath.Join(prefix, "libexec/opensearch"))
	home, addr := Dir(t), FreeAddr(t)

	// A home of our own has the folders that the package lacks, and only the
	// modules that the tests need, since each adds to the start.
	for _, dir := range []string{"config", "plugins", "modules"} {
		if err := os.Mkdir(filepath.Join(home, dir), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := giveAway(filepath.Join(home, dir)); err != nil {
			t.Fatal(err)
		}
	}
	for _, dir := range []string{"bin", "lib", "modules/transport-netty4", "modules/ingest-common", "modules/lang-painless"} {
		if err := os.Symlink(filepath.Join(installed, dir), filepath.Join(home, dir)); err != nil {
			t.Fatal(err)
		}
	}
	putFile(t, home, "config/log4j2.properties", "appender.c.type=Console\nappender.c.name=c\nrootLogger.level=info\nrootLogger.appenderRef.c.ref=c\n")
	putFile(t, home, "config/opensearch.yml", fmt.Sprintf(`discovery.type: single-node
network.host: 127.0.0.1
http.port: %s
http.max_content_length: 10mb
transport.port: %s
cluster.routing.allocation.disk.threshold_enabled: false
indices.breaker.total.use_real_memory: false
`, Port(addr), Port(FreeAddr(t))))

	command := append([]string{filepath.Join(prefix, "lib/jvm/bin/java")}, quickJava(t)...)
	p := &Process{
		Command: append(command, "-Xms512m", "-Xmx512m", "-javaagent:"+filepath.Join(installed, "agent/opensearch-agent.jar"),
			"-Djava.io.tmpdir="+home, "-Dlog4j2.disable.jmx=true", "-Dio.netty.noUnsafe=true", "-Dopensearch.distribution.type=tar",
			"-Dopensearch.path.home="+home, "-Dopensearch.path.conf="+filepath.Join(home, "config"),
			"-cp", filepath.Join(installed, "lib/*"), "org.opensearch.bootstrap.OpenSearch"),
		Unprivileged: true, Addr: addr,
		Ready: func() error {
			response, err := http.Get("http://" + addr + "/_cluster/health?wait_for_status=yellow&timeout=5s")
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("its health is %s", response.Status)
			}
			return nil
		},
	}
	p.Start(t)
	return p
}
