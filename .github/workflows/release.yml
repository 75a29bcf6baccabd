# Builds every released target, packs them, and installs and tests the packages on each system.
# The result is the artifact `release`, and for a tag a draft release. Nothing goes to a registry.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { target: x86_64-pc-windows-gnu, runner: windows-2025 }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      TARGET: ${{ matrix.target }}
      # The Windows runner has no NASM, which aws-lc otherwise needs.
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      # Prompts and the manual are compiled in, and must have the same line ends everywhere.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile minimal --target "$TARGET" && rustup default 1.95.0
      - if: runner.os == 'Linux'
        uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - if: runner.os == 'Linux'
        run: pip install -r packaging/requirements-zig.txt
      - run: scripts/build-dist "$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.target }}
          path: target/${{ matrix.target }}/dist/kongming${{ runner.os == 'Windows' && '.exe' || '' }}
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: binary-*
          path: binaries
      # An artifact does not keep file modes.
      - run: chmod +x binaries/*/kongming*
      - name: Check that the tag names the binary's version
        if: github.ref_type == 'tag'
        run: diff <(echo "kongming ${GITHUB_REF_NAME#v}") <(binaries/binary-x86_64-unknown-linux-musl/kongming --version)
      - name: Pack
        env:
          FOLDER: ${{ github.ref_type == 'tag' && format('download/{0}', github.ref_name) || 'latest/download' }}
        run: packaging/pack --out release --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/$FOLDER" binaries/*/kongming*
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release
          if-no-files-found: error

  test:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: release
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: pip install --constraint packaging/requirements-check.txt pytest uv
      - name: Install the archive, the wheel and the npm packages, and do a task with each
        run: RELEASE=release pytest packaging/tests/test_install.py
      - name: Install with install.sh
        if: runner.os != 'Windows'
        run: |
          sh release/install.sh --mirror release
          echo "KONGMING=$HOME/.local/bin/kongming" >>"$GITHUB_ENV"
      - name: Install with Windows PowerShell 5.1, and upgrade while the binary runs
        if: runner.os == 'Windows'
        shell: powershell
        run: |
          $env:KONGMING_MIRROR = 'release'
          Get-Content -Raw release/install.ps1 | Invoke-Expression
          $binary = (Get-Command kongming).Source
          $running = [Diagnostics.Process]::Start((New-Object Diagnostics.ProcessStartInfo $binary, 'acp' -Property @{
              UseShellExecute = $false; RedirectStandardInput = $true }))
          try { ./release/install.ps1 } finally { if (-not $running.HasExited) { $running.Kill() } }
          $entries = @([Environment]::GetEnvironmentVariable('Path', 'User') -split ';' -eq (Split-Path $binary))
          if ($entries.Count -ne 1) { throw "The user PATH names the folder $($entries.Count) times." }
          [IO.File]::AppendAllText($env:GITHUB_ENV, "KONGMING=$binary`n")
      - run: pytest packaging/tests/test_main_job.py

  draft:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: release
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "$GITHUB_REF_NAME" --notes "See CHANGELOG.md." release/*
