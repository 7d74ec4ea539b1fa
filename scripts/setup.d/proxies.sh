# Proxies to crawl through.
debian tinyproxy-bin microsocks
debian openssl # a TLS server that can renegotiate
