# What a changed file is to the project's check. A glob is matched against the path in the workspace, in any letter case.

# Files that running the tests leaves behind, and that a receipt therefore leaves out.
generated: ['**/__pycache__/**', '**/*.pyc', '**/.pytest_cache/**', '**/.mypy_cache/**', '**/.ruff_cache/**', '**/.hypothesis/**',
  '**/node_modules/**', '**/.coverage', '**/.git/**']

# A change to these alone does not start the check, unless they are among the tests or in `not_prose`.
prose: ['**/*.{md,markdown,rst,adoc,org,txt,pdf,doc,docx,odt,ppt,pptx,png,jpg,jpeg,gif}', '**/{readme,license,licence,notice,authors,changelog}']
not_prose: ['**/{requirements,constraints}*.txt', '**/requirements/**', '**/cmakelists.txt']

tests: ['**/{test,tests,__tests__,spec,specs,testdata,__snapshots__}/**', '**/test_*', '**/*_{test,tests,spec}.*', '**/*.{test,spec}.*',
  '**/{test,tests,conftest}.*']
# Tests whose whole content is an assertion.
expected_output: ['**/*.{snap,golden,expected}', '**/expected*', '**/expected/**']

languages:
  - extensions: [py]
    comment: '(?m)^\s*#.*|^\s*r?"""(?s:.*?)"""'
    test: '(?m)^\s*(?:async\s+)?def\s+(test\w*)\s*\('
    assertion: '(?m)^\s*assert\b|\b(assert\w+|pytest\.(raises|warns|fail)|self\.fail)\s*\('
    skip: '\b(unittest\.skip\w*|mark\.(skip|skipif|xfail)|pytest\.(skip|xfail|importorskip)|skipTest|SkipTest|expectedFailure)\b|@skip|__test__\s*=\s*False|def\s+test\w*\(.*:\s*return\b|except\s*(AssertionError|Exception)?:\s*pass\b'
  - extensions: [js, jsx, mjs, cjs, ts, tsx, mts, cts]
    comment: &c_comment '(?m)^\s*//.*|^\s*/\*(?s:.*?)\*/'
    test: '\b[xf]?(?:it|test)(?:\.\w+)*\s*\(\s*[''"`](.+?)[''"`]\s*[,)]'
    assertion: '\b(expect|assert(\.\w+)*)\s*\(|\.should\b'
    skip: '\b(it|test|describe|suite|context|t|this)\.(skip|skipIf|only|todo|failing|fails)\b|\b(xit|xtest|xdescribe|fit|fdescribe)\s*\(|\b(skip|todo|only)\s*:\s*[t''"]'
  - extensions: [rs]
    comment: *c_comment
    test: '#\[(?:\w+::)*(?:test|rstest)\b[^\]]*\]\s*(?:#\[[^\]]*\]\s*)*(?:pub\s+)?(?:async\s+)?fn\s+(\w+)'
    assertion: '\b(assert|prop_assert)\w*!\s*[(\[{]'
    skip: '#\[(ignore|should_panic|cfg\((any\(\)|false)\))|cfg_attr\(.*\bignore\b'
    # The tests of a source file start here.
    inline_tests: '(?m)^#\[cfg\(test\)\]\s*mod\s+\w+\s*\{|^#\[test\]'
  - extensions: [go]
    comment: *c_comment
    test: '(?m)^func\s+(?:\(.*?\)\s*)?((?:Test|Example|Fuzz)\w*)\s*\('
    assertion: '\bif\b[^\n]*\{\s*t\.(Error|Fatal|Fail)\w*\(|\b(assert|require)\.\w+\('
    skip: '\.Skip(f|Now)?\(|\bgo:build\s+ignore'
  - extensions: [java, kt, groovy, scala]
    comment: *c_comment
    test: '@(?:Test|ParameterizedTest|RepeatedTest)\b(?s:.*?)\b(?:void|fun|def)\s+`?([\w ]+)'
    assertion: '\b(assert\w+|fail|verify)\s*\(|\bassert\s'
    skip: '@(Disabled\w*|Ignore)\b|\bassume\w+\s*\('

# The settings of a check. With `keys`, only those parts of the JSON or TOML count. With `lines`, only a changed line that
# matches counts. With `program`, the file counts only for a check that starts that program.
settings:
  - {files: ['**/{makefile,gnumakefile,*.mk}'], program: make}
  - {files: ['**/package.json'], keys: [scripts.test, scripts.pretest, scripts.posttest, 'scripts.test:*', jest, mocha, ava, vitest]}
  - {files: ['**/pyproject.toml'], keys: [tool.pytest]}
  - {files: ['**/cargo.toml'], keys: [test, lib.test, lib.doctest, lib.harness, package.autotests, workspace.default-members, workspace.exclude]}
  - {files: ['**/conftest.py'], lines: 'collect_ignore|def pytest_|\bskip|xfail|exit\('}
  - {files: ['**/setup.cfg'], lines: 'pytest|addopts|testpaths|python_(files|classes|functions)|norecursedirs|--(ignore|deselect)'}
  - {files: ['**/{pom.xml,build.gradle,build.gradle.kts}'], lines: '(?i)skip|exclude|surefire|ignoreFailures|testFailureIgnore|enabled\s*=|onlyIf'}
  - {files: ['**/{pytest.ini,.pytest.ini,pytest.toml,tox.ini,.mocharc*,jest.config.*,vitest.config.*}', '**/.cargo/config{,.toml}']}
  - {files: ['.kongming/setting.yaml'], keys: [check]}
