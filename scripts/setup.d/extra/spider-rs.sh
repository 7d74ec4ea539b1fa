# bench/spider-rs, a peer in the benchmark. The first build takes about ten minutes of CPU.
if command -v cargo >/dev/null; then
  [ -x "$TEST_TOOLS/spider-rs/release/spider-rs" ] || echo "setup: building spider-rs" >&2
  manifest=../bench/spider-rs/Cargo.toml
  cargo fetch --quiet --locked --manifest-path "$manifest"
  # One dependency's build script downloads a list of Chrome versions if it can. A proxy
  # on port 0 can never be reached, so the script uses its own copy of the list.
  env -u no_proxy -u NO_PROXY https_proxy=http://127.0.0.1:0 HTTPS_PROXY=http://127.0.0.1:0 \
    cargo build --quiet --release --frozen --manifest-path "$manifest" --target-dir "$TEST_TOOLS/spider-rs"
else
  cannot "spider-rs without cargo"
fi
