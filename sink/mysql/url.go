package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"

	driver "github.com/go-sql-driver/mysql"

	"github.com/trawl/trawl/internal/conn/address"
	"github.com/trawl/trawl/sink/internal/sqlsink"
)

func parse(destination string) (config *driver.Config, removing bool, err error) {
	a, err := address.Parse(destination, "mysql", "mariadb")
	if err != nil {
		return nil, false, err
	}
	if a.Name() == "" || len(a.Hosts) > 1 {
		return nil, false, address.Invalid("name one server and a database, as in mysql://user:password@host:3306/database")
	}
	options := a.Options()
	config = driver.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", a.HostPorts("3306")[0], a.Name()
	host, _, _ := net.SplitHostPort(config.Addr) // it has a port by now
	if socket := options.Text("socket"); socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	password, _ := a.User.Password()
	config.User = cmp.Or(a.User.Username(), options.Text("user"))
	config.Passwd = cmp.Or(password, options.Text("password"), os.Getenv("MYSQL_PWD"))
	config.Timeout = options.Duration("timeout", sqlsink.ConnectTimeout)
	config.AllowCleartextPasswords = options.Choice("allowCleartextPasswords", "true", "false") == "true"
	config.MaxAllowedPacket = 0 // ask the server
	config.Logger = &driver.NopLogger{}
	// Strict, or the server cuts what does not fit. The timeouts limit how long a
	// waiting ALTER holds up readers, and a node that has vanished holds the lock.
	config.Params = map[string]string{
		"sql_mode": "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'", "autocommit": "1", "time_zone": "'+00:00'",
		"lock_wait_timeout": "20", "wait_timeout": "120",
	}
	options.Choice("charset", "utf8mb4", "utf8") // many a URL has it; only utf8mb4 holds all text
	removing = sqlsink.Removing(options)
	err = secure(config, host, options)
	return config, removing, cmp.Or(options.Err(), err, config.Apply(driver.Charset("utf8mb4", "")))
}

// secure gives ssl-mode the meanings that it has in MySQL's clients.
func secure(config *driver.Config, host string, options *address.Options) (err error) {
	files := address.TLS{CA: options.Text("ssl-ca"), Cert: options.Text("ssl-cert"), Key: options.Text("ssl-key")}
	mode := options.Choice("ssl-mode", "DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")
	modeOfTLS := map[string]string{"false": "DISABLED", "preferred": "PREFERRED", "skip-verify": "REQUIRED", "true": "VERIFY_IDENTITY"}
	switch other := modeOfTLS[options.Choice("tls", "true", "false", "skip-verify", "preferred")]; {
	case mode != "" && other != "":
		return address.Invalid("give either tls or ssl-mode")
	case mode+other == "" && files.CA != "":
		mode = "VERIFY_CA"
	default:
		mode = cmp.Or(mode, other, "PREFERRED")
	}
	if config.TLS, err = files.Config(mode != "DISABLED"); config.TLS == nil {
		return err
	}
	config.AllowFallbackToPlaintext = mode == "PREFERRED"
	config.TLS.ServerName, config.TLS.InsecureSkipVerify = host, mode != "VERIFY_IDENTITY"
	if roots := config.TLS.RootCAs; mode == "VERIFY_CA" {
		config.TLS.VerifyConnection = func(state tls.ConnectionState) error {
			chain := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
			for _, c := range state.PeerCertificates[1:] {
				chain.Intermediates.AddCert(c)
			}
			_, err := state.PeerCertificates[0].Verify(chain)
			return err
		}
	}
	return nil
}
