#!/bin/sh
# Installs kongming on Linux or macOS, without root: sh install.sh [--mirror URL_OR_FOLDER] [--prefix FOLDER]
# The shell reads up to the closing brace before it runs anything, so a download that was cut short does nothing.
{
    set -eu

    # `packaging/pack --url` fills this in.
    release_url=''
    mirror=${KONGMING_MIRROR:-$release_url}
    prefix=${KONGMING_PREFIX:-${HOME:+$HOME/.local}}

    # Prints one of two texts: say ENGLISH CHINESE
    # Variables in Chinese texts have braces, since the sh of macOS can take the next byte as part of the name.
    say() {
        case ${LC_ALL:-${LC_MESSAGES:-${LANG:-}}} in
        zh*) printf '%s\n' "$2" ;;
        *) printf '%s\n' "$1" ;;
        esac
    }

    fail() {
        say "error: $1" "错误：$2" >&2
        exit 1
    }

    has() {
        command -v "$1" >/dev/null 2>&1
    }

    usage() {
        say "Usage: sh install.sh [--mirror URL_OR_FOLDER] [--prefix FOLDER]
  --mirror  where SHA256SUMS and the archives are (or set KONGMING_MIRROR)
  --prefix  where bin and share go; the default is ~/.local (or set KONGMING_PREFIX)" \
            "用法：sh install.sh [--mirror 网址或文件夹] [--prefix 文件夹]
  --mirror  SHA256SUMS 和压缩包所在的位置（也可设置 KONGMING_MIRROR）
  --prefix  bin 和 share 的安装位置，默认为 ~/.local（也可设置 KONGMING_PREFIX）"
    }

    read_flags() {
        while [ $# -gt 0 ]; do
            case $1 in
            --mirror=*) mirror=${1#*=} ;;
            --prefix=*) prefix=${1#*=} ;;
            --mirror | --prefix)
                [ $# -ge 2 ] || fail "$1 needs a value. See --help." "${1} 需要一个值。请查看 --help。"
                if [ "$1" = --mirror ]; then mirror=$2; else prefix=$2; fi
                shift
                ;;
            -h | --help)
                usage
                exit
                ;;
            *) fail "$1 is not a flag of this installer. See --help." "安装程序没有 ${1} 这个选项。请查看 --help。" ;;
            esac
            shift
        done

        [ -n "$mirror" ] || fail \
            "This installer has no download address. Name the URL or folder that holds SHA256SUMS with --mirror or KONGMING_MIRROR." \
            "这个安装程序没有内置下载地址。请用 --mirror 或 KONGMING_MIRROR 指定 SHA256SUMS 所在的网址或文件夹。"
        mirror=${mirror%/}
        case $prefix in
        '') fail "There is no folder to install into. Name one with --prefix." "没有可用的安装位置。请用 --prefix 指定。" ;;
        /*) ;;
        # A shell leaves the tilde of --prefix=~/folder as it is.
        \~ | \~/*) prefix=$HOME${prefix#?} ;;
        *) prefix=$PWD/$prefix ;;
        esac
        prefix=${prefix%/}
    }

    detect_platform() {
        system=$(uname -sm)
        case $system in
        "Linux x86_64") platform=x86_64-linux ;;
        "Linux aarch64" | "Linux arm64") platform=aarch64-linux ;;
        "Darwin arm64") platform=arm64-darwin ;;
        "Darwin x86_64")
            platform=x86_64-darwin
            # A shell that runs under Rosetta reports an Intel processor.
            [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" != 1 ] || platform=arm64-darwin
            ;;
        MINGW* | MSYS* | CYGWIN*)
            fail "On Windows, run install.ps1 in PowerShell." "在 Windows 上，请在 PowerShell 中运行 install.ps1。"
            ;;
        *)
            fail "There is no binary for $system. Build one from the source with \`make install\`." \
                "没有适用于 ${system} 的可执行文件。请用 \`make install\` 从源码编译。"
            ;;
        esac
    }

    # Copies a file of the mirror into the work folder.
    fetch() {
        case $mirror in
        http://* | https://*)
            if has curl; then
                curl -fsSL --retry 2 --connect-timeout 20 --speed-limit 1 --speed-time 60 -o "$work/$1" "$mirror/$1"
            elif has wget; then
                wget -q -t 3 -T 60 -O "$work/$1" "$mirror/$1"
            else
                fail "Downloading needs curl or wget. Install one, or give --mirror a local folder." \
                    "下载需要 curl 或 wget。请安装其中之一，或用 --mirror 指定本地文件夹。"
            fi
            ;;
        *) cp -- "${mirror#file://}/$1" "$work/$1" ;;
        esac || fail "Cannot get $mirror/$1. Check the address and the network, or name another source with --mirror." \
            "无法获取 ${mirror}/${1}。请检查地址和网络，或用 --mirror 指定其他来源。"
    }

    sha256() {
        if has sha256sum; then
            sha256sum
        elif has shasum; then
            shasum -a 256
        elif has openssl; then
            openssl dgst -sha256 -r
        else
            fail "Checking the download needs sha256sum, shasum or openssl. Install one." \
                "校验下载的文件需要 sha256sum、shasum 或 openssl。请安装其中之一。"
        fi
    }

    # The list of sums also gives the archive's name, so one installer serves every version.
    download_archive() {
        fetch SHA256SUMS
        pattern="^[0-9a-f]{64} [ *]kongming-[0-9A-Za-z.+-]+-$platform\\.tar\\.gz\$"
        entry=$(tr -d '\r' <"$work/SHA256SUMS" | LC_ALL=C grep -E "$pattern" | tail -n 1)
        [ -n "$entry" ] || fail \
            "$mirror/SHA256SUMS has no checksum of an archive for $platform, so nothing was installed. Name a complete release with --mirror." \
            "${mirror}/SHA256SUMS 中没有 ${platform} 压缩包的校验和，因此未安装任何文件。请用 --mirror 指定完整的发布版本。"
        archive=${entry##*[ *]}

        say "Getting $mirror/$archive" "正在获取 ${mirror}/${archive}"
        fetch "$archive"
        actual=$(sha256 <"$work/$archive")
        [ "${actual%% *}" = "${entry%% *}" ] || fail \
            "The checksum of $archive is ${actual%% *}, but should be ${entry%% *}, so nothing was installed. Try again, or name another source with --mirror." \
            "${archive} 的校验和是 ${actual%% *}，但应为 ${entry%% *}，因此未安装任何文件。请重试，或用 --mirror 指定其他来源。"
    }

    cannot_write() {
        fail "Cannot write to $prefix. Check its permissions and the disk, or name another folder with --prefix." \
            "无法写入 ${prefix}。请检查权限和磁盘空间，或用 --prefix 指定其他文件夹。"
    }

    install_files() {
        mkdir "$work/files"
        tar -xzf - -C "$work/files" --strip-components=1 <"$work/$archive" || fail \
            "Cannot unpack $archive. Check that tar and gzip are installed, and that $work has room." \
            "无法解压 ${archive}。请确认已安装 tar 和 gzip，并且 ${work} 有足够的空间。"

        # A rename within one folder is atomic, and leaves a running kongming undisturbed.
        [ ! -d "$prefix/bin/kongming" ] || cannot_write
        mkdir -p "$prefix/bin" "$prefix/share" || cannot_write
        staged=$(mktemp "$prefix/bin/.kongming.XXXXXX") || cannot_write
        cp "$work/files/bin/kongming" "$staged" || cannot_write
        chmod 755 "$staged" || cannot_write
        version=$("$staged" --version </dev/null) || fail \
            "The binary does not run on this machine, so nothing was installed. Build one from the source with \`make install\`." \
            "可执行文件无法在这台机器上运行，因此未安装任何文件。请用 \`make install\` 从源码编译。"
        cp -R "$work/files/share/." "$prefix/share/" || cannot_write
        mv -f "$staged" "$prefix/bin/kongming" || cannot_write
        say "Installed $version as $prefix/bin/kongming" "已将 ${version} 安装到 ${prefix}/bin/kongming"
    }

    explain_path() {
        case :$PATH: in
        *:"$prefix/bin":* | *:"$prefix/bin/":*)
            found=$(command -v kongming || true)
            [ "$(dirname "$found")" = "$prefix/bin" ] || say \
                "$found comes earlier on your PATH. Remove it to use the new one." \
                "PATH 中 ${found} 排在前面。请删除它，以使用新安装的版本。"
            ;;
        *)
            quoted=\'$(printf '%s\n' "$prefix/bin" | sed "s/'/'\\\\''/g")\'
            line="export PATH=$quoted:\"\$PATH\""
            case ${SHELL:-} in
            */fish) profile=.config/fish/config.fish line="fish_add_path $quoted" ;;
            */zsh) profile=.zshrc ;;
            */bash) if [ "${platform#*-}" = darwin ]; then profile=.bash_profile; else profile=.bashrc; fi ;;
            *) profile=.profile ;;
            esac
            say "That folder is not on your PATH. Run this line now, and add it to ~/$profile:" \
                "该文件夹不在 PATH 中。请现在运行下面这一行，并把它加到 ~/${profile} 中："
            printf '    %s\n' "$line"
            ;;
        esac
        say "Run kongming to choose a model and chat." "运行 kongming 即可选择模型并开始对话。"
    }

    read_flags "$@"
    detect_platform
    staged=
    work=$(mktemp -d)
    trap 'rm -rf "$work" ${staged:+"$staged"}' EXIT
    trap 'exit 1' HUP INT TERM
    download_archive
    install_files
    explain_path
}
