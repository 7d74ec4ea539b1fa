# What the workers in examples/workers need, and the linters for their Python.
workers() {
  local examples=../examples/workers prefix=$TEST_TOOLS/workers linters='ruff==0.17.* mypy==2.4.* types-pika-ts==1.4.* numpy==2.4.*' wanted
  wanted=$(cat "$examples/requirements.txt" "$examples/java/pom.xml" - <<<"$linters")
  debian python3-venv
  command -v javac >/dev/null || debian default-jdk-headless
  [ "$(cat "$prefix/.installed" 2>/dev/null)" != "$wanted" ] || return 0
  command -v mvn >/dev/null || debian maven
  echo "setup: installing the example workers' libraries" >&2
  if python3 -m venv --clear "$prefix" &&
    tr ' ' '\n' <<<"$linters" | "$prefix/bin/pip" install -q --no-compile -r "$examples/requirements.txt" -r /dev/stdin &&
    mvn -B -q -f "$examples/java" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DoutputDirectory="$prefix/jars" >&2; then
    echo "$wanted" >"$prefix/.installed"
  else
    cannot "the example workers' libraries"
  fi
}
workers
