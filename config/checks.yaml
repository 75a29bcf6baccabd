# How a project's check is found, and how its output is read.

# The first entry that fits a folder gives its check. One of `files` has to exist and match `has`, one of `beside` has to
# exist there or in a folder above, and the command's program has to be installed. A command of the model's that matches
# `same_as` counts as a run of the check. {pytest} stands for the way to start pytest in that folder. A check that `covers`
# none of the changed files' extensions gives way to one further in that does.
projects:
  - {files: [GNUmakefile, makefile, Makefile], has: '(?m)^([\w./-]+ +)*test( +[\w./-]+)* *::?([^=:]|$)', command: make test,
     same_as: 'make( -j\d*| -k| -s)* test'}
  - {files: [Cargo.toml], has: '(?m)^\W*\[workspace\]', command: cargo test --workspace, covers: &rust [rs],
     same_as: 'cargo test( -q| --quiet| --locked| --no-fail-fast)* (--workspace|--all)( -q| --quiet| --locked| --no-fail-fast)*'}
  - {files: [Cargo.toml], command: cargo test, covers: *rust, same_as: 'cargo test( -q| --quiet| --locked| --no-fail-fast| --workspace| --all)*'}
  - {files: &npm [package.json], has: &script '"test"\s*:\s*"', lacks: &placeholder no test specified, beside: [pnpm-lock.yaml],
     command: pnpm test, covers: &node [js, jsx, mjs, cjs, ts, tsx, mts, cts, vue, svelte], same_as: &run_test '(npm|pnpm|yarn)( run)? test'}
  - {files: *npm, has: *script, lacks: *placeholder, beside: [yarn.lock], command: yarn test, covers: *node, same_as: *run_test}
  - {files: *npm, has: *script, lacks: *placeholder, beside: [bun.lock, bun.lockb], command: bun run test, covers: *node}
  - {files: *npm, has: *script, lacks: *placeholder, command: npm test, covers: *node, same_as: *run_test}
  - {files: [pyproject.toml, setup.cfg, tox.ini], has: '(?m)^\W*\[(tool[.:])?pytest', command: '{pytest} -q', covers: &python [py],
     same_as: &pytest '(uv run |poetry run )?((\S*/)?python[\d.]*( -B)? -m |\S*/)?pytest( -q+| -v+| -x| -s| -r\w+| --tb=\w+| --no-header)*'}
  - {files: [pytest.ini, conftest.py, 'test_*.py', '*_test.py', 'test/test_*.py', 'tests/test_*.py', 'tests/*_test.py', 'tests/*/test_*.py'],
     command: '{pytest} -q', covers: *python, same_as: *pytest}
  - {files: [go.mod], command: go test ./..., covers: [go], same_as: 'go test( -v| -race| -count=1)* \./\.\.\.( -v)?'}
  - {files: [pom.xml], command: ./mvnw -q test, covers: &jvm [java, kt, groovy, scala], same_as: &maven '(\./mvnw|mvn)( -q| -B| clean)* (test|verify)( -q| -B)*'}
  - {files: [pom.xml], command: mvn -q test, covers: *jvm, same_as: *maven}
  - {files: &gradle [build.gradle, build.gradle.kts, settings.gradle, settings.gradle.kts], command: ./gradlew test, covers: *jvm,
     same_as: &gradle_test '(\./gradlew|gradle)( -q| clean)* (test|check)( -q| --info)*'}
  - {files: *gradle, command: gradle test, covers: *jvm, same_as: *gradle_test}

# Each captures the name of a failing test.
failing_tests:
  - '(?m)^(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?$'  # pytest
  - '(?m)^(?:FAIL|ERROR): (\w+ \(\S+\))'  # unittest
  - '(?m)^---- (.+?)(?: \(line \d+\))? stdout ----$'  # Cargo
  - '(?m)^\s*--- FAIL: (\S+)'  # Go
  - '(?m)^\s*not ok \d+ (?:- )?([^#\n]+?)\s*$'  # TAP, which Node's test runner prints
  - '(?m)^\s*✖ (.+) \([\d.]+ms\)$'  # Node
  - '(?m)^\s*● (.+ › .+|[a-z].+)$'  # Jest
  - '(?m)^\s*FAIL +(.+ > .+)$'  # Vitest
  - '(?m)^\[ERROR\] (\S+) +(?:-- )?Time elapsed.*<<< '  # Maven
  - '(?m)^(\S.* > .+) FAILED$'  # Gradle

# The failing part of a long output starts at the first line that matches this.
failure_start: '(?i)^(=+ (FAILURES|ERRORS)|={20,}$|failures:|error(\[\w+\])?:|\[ERROR\]|Traceback|\s*(--- FAIL|FAIL\b|not ok|[●✖✗]))|: error\b|panicked at|assertion'
# These lines say nothing about a failure, so they are left out of a long output.
passing_line: '(\.\.\. (ok|ignored)|\bPASSED( +\[ *\d+%\])?)$|^\s*(ok |PASS\b|--- PASS|=== RUN|[✓✔]|Compiling |Downloaded |Downloading )'
# Two runs fail in the same way if these lines of theirs agree.
error_line: '(?i)error\b|exception\b|panicked|cannot |not found|no such |denied'

# A run that passed has tested nothing if its output matches `no_tests` and not `some_tests`.
no_tests: '(?m)^Ran 0 tests|no tests ran|^make: (.test. is up to date|Nothing to be done for .test.)|^test result: ok\. 0 passed|^[#ℹ] pass 0$|\[no (test files|tests to run)\]|^[= ]*\d+ (skipped|deselected)\b.* in [\d.]+s|No tests? (files )?(found|to run)|^\s*0 passing|^\s*Tests:? +\d+ skipped'
some_tests: '(?m)^Ran [1-9]|\b[1-9]\d* (passed|passing)\b|^[#ℹ] pass [1-9]|^ok\s+\S+\s+\S+(\s+coverage.*)?$|Tests run: [1-9]'
# It captures the number of tests and that of the skipped ones, which unittest prints on different lines.
skipped_suite: '(?m)^Ran (\d+) tests? in .*\s+OK \(skipped=(\d+)\)'
# Some runners exit with an error when they find no test.
no_tests_failure: '(?m)^Ran 0 tests|^[= ]*no tests ran'
