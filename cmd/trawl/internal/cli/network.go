package cli

import (
	"errors"
	"net/netip"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/fetch"
)

// networkFlags are the flags that say how this process reaches the web.
func networkFlags(flags *pflag.FlagSet, cfg *fetch.Config) {
	// A proxy is checked later, since an error here would quote its password.
	flags.StringArrayVar(&cfg.Proxies, "proxy", nil, "go through the http, https or socks5 proxy at `URL`; repeatable, in rotation (default: from HTTP_PROXY and the like)")
	value(flags, "source", "connect from this machine's address `IP`; repeatable, in rotation", address, func(a netip.Addr) { cfg.Sources = append(cfg.Sources, a) })
	flags.StringArrayVar(&cfg.CACerts, "ca-cert", nil, "also trust the certificates in `FILE`; repeatable")
	flags.BoolVar(&cfg.Insecure, "insecure", false, "accept any TLS certificate")
	flags.BoolVar(&cfg.AllowPrivate, "allow-private", false, "let public pages lead to loopback and private addresses")
}

func address(s string) (netip.Addr, error) {
	addr, err := netip.ParseAddr(s)
	if err != nil {
		err = errors.New("give an IP address, such as 192.0.2.7")
	}
	return addr, err
}
