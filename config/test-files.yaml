# What a changed file is to the project's check. A glob is matched against the path in the workspace, in any letter case.

# Files that running the tests leaves behind, and that a receipt therefore leaves out.
generated: ['**/__pycache__/**', '**/*.pyc', '**/.pytest_cache/**', '**/.mypy_cache/**', '**/.ruff_cache/**', '**/.hypothesis/**',
  '**/*.egg-info/**', '**/node_modules/**', '**/.coverage', '**/.git/**', '**/.gradle/**', '**/target/{.rustc_info.json,cachedir.tag}',
  '**/target/{debug,release,tmp,classes,test-classes,maven-status,surefire-reports}/**']

# A change to prose alone does not start the check. After the check, only documentation may change without a new run.
documentation: ['**/*.{md,mdx,markdown,rst,adoc,org}', '**/{readme,license,licence,notice,authors,changelog}{,.txt}']
other_prose: ['**/*.{txt,pdf,doc,docx,odt,ppt,pptx,png,jpg,jpeg,gif}']
not_prose: ['**/{requirements,constraints}*.txt', '**/requirements/**', '**/cmakelists.txt',
  '**/{test,tests,__tests__,testdata,__snapshots__,fixtures}/**']

tests: ['**/{test,tests,__tests__,spec,specs,testdata,__snapshots__}/**', '**/test_*', '**/*_{test,tests,spec}.*', '**/*.{test,spec}.*',
  '**/{test,tests,conftest}.*']
# Tests whose whole content is an assertion.
expected_output: ['**/*.{snap,golden,expected}', '**/expected*', '**/expected/**']
# Of tests in these languages, only a deleted file is noticed.
other_test_code: ['**/*.{bats,c,cc,clj,cpp,cs,dart,exs,feature,hs,jl,lua,m,ml,php,pl,r,rb,sh,swift,t,zig}']

# collected: the files in which the runner looks for tests, if not in all.
# comment: captures a comment. It also matches strings, in which nothing is a comment.
# test: captures a test's name. A match inside `not_collected` is no test.
# test_module: captures the name of a module of tests that has a file of its own.
# cases: the start of a list of cases, each of which counts as an assertion.
# skip: a mark that keeps a test from failing. only: one that keeps all the others from running.
# inline_tests: the start of the tests in a file that also has code.
languages:
  - extensions: [py]
    collected: ['**/test*.py', '**/*_test.py']
    comment: '(?m)(#.*|^\s*r?"""(?s:.*?)"""|^\s*r?''{3}(?s:.*?)''{3})|"""(?s:.*?)"""|"(?:\\.|[^"\\\n])*"|''(?:\\.|[^''\\\n])*'''
    test: '(?m)^[ \t]*(?:async\s+)?def\s+(test\w*)\s*\('
    not_collected: '(?m)^class\s+(?:[^T\s]|T[^e]|Te[^s]|Tes[^t])\w*(?:\((?:object)?\))?:.*\n(?:[ \t].*\n?|\n)*'
    assertion: '(?m)^[ \t]*assert\b|\b(assert\w+|pytest\.(raises|warns|fail)|self\.fail)\s*\('
    cases: '\bparametrize\s*\('
    skip: '(?m)\b(unittest\.skip\w*|mark\.(skip|skipif|xfail)|pytest\.(skip|xfail|importorskip)|skipTest|SkipTest|expectedFailure)\b|@skip|^[ \t]*(skip|xfail)\(|__test__\s*=\s*False|\bexcept\s*(\(?(AssertionError|(Base)?Exception)\b.*)?:\s*(pass\b|\.\.\.|print\b|return\b)|\bsuppress\((AssertionError|Exception)|\bif (False|0):'
  - extensions: [js, jsx, mjs, cjs, ts, tsx, mts, cts]
    comment: &c_comment '(//.*|/\*(?s:.*?)\*/)|\\.|"(?:\\.|[^"\\\n])*"|''(?:\\.|[^''\\\n])*''|`(?:\\.|[^`\\])*`'
    test: '\b[xf]?(?:it|test)(?:\.\w+)*\s*\(\s*[''"`](.+?)[''"`]\s*[,)]'
    assertion: '\b(expect|assert(\.\w+)*)\s*\(|\.should\b'
    cases: '\.each\s*\('
    skip: '\b(it|test|describe|suite|context|t|this)\.(skip|skipIf|todo|failing|fails)\b|\b(xit|xtest|xdescribe)\s*\(|\b(it|test|describe)\s*\(\s*[''"`].*?[''"`]\s*,\s*\{[^}]*\b(skip|todo)\s*:\s*[t''"]|\bif \((false|0)\)'
    only: '\b(it|test|describe|suite|context)\.only\b|\b(fit|fdescribe)\s*\(\s*[''"`]'
  - extensions: [rs]
    comment: '(//.*|/\*(?s:.*?)\*/)|''\\?"''|r#"(?s:.*?)"#|"(?s:\\.|[^"\\])*"'
    test: '#\[(?:\w+::)*(?:test|rstest)\b[^\]]*\]\s*(?:#\[[^\]]*\]\s*)*(?:pub\s+)?(?:async\s+)?fn\s+(\w+)'
    test_module: '#\[cfg\(test\)\]\s*(?:pub\S*\s+)?mod\s+(\w+)\s*;'
    assertion: '\b(assert|prop_assert)\w*!\s*[(\[{]'
    skip: '#\[(ignore|should_panic|cfg\((any\(\)|false)\))|cfg_attr\(.*\bignore\b|\bif false \{'
    inline_tests: '(?m)^#\[cfg\(test\)\]\s*mod\s+\w+\s*\{|^#\[test\]'
  - extensions: [go]
    collected: ['**/*_test.go']
    comment: '//go:build.*|(//.*|/\*(?s:.*?)\*/)|''\\?"''|"(?:\\.|[^"\\\n])*"|`[^`]*`'
    test: '(?m)^func\s+(?:\(.*?\)\s*)?((?:Test|Example|Fuzz)\w*)\s*\('
    assertion: '\bif\b[^\n]*\{\s*t\.(Error|Fatal|Fail)\w*\(|\b(assert|require)\.\w+\('
    skip: '\.Skip(f|Now)?\(|//go:build\b|\bif false \{'
  - extensions: [java, kt, groovy, scala]
    comment: *c_comment
    test: '@(?:Test|ParameterizedTest|RepeatedTest)\b(?s:.*?)\b(?:void|fun|def)\s+`?([\w ]+)'
    assertion: '\b(assert\w+|fail|verify)\s*\(|\bassert\s'
    skip: '@(Disabled\w*|Ignore)\b|\bassume\w+\s*\(|\bif \(false\)'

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
