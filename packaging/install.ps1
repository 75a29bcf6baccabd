# Installs kongming on Windows, without administrator rights. It needs Windows PowerShell 5.1 or later.
#   install.ps1 [-Mirror URL_OR_FOLDER] [-Prefix FOLDER] [-NoModifyPath]
# Through `iex` it takes no parameters, so each has a variable as well.
param(
    [string]$Mirror = $env:KONGMING_MIRROR,
    [string]$Prefix = $env:KONGMING_PREFIX,
    [switch]$NoModifyPath = [bool]$env:KONGMING_NO_MODIFY_PATH
)

# PowerShell parses the whole block before it runs any of it, so a download that was cut short does nothing. Errors are
# thrown, because `exit` would close the window of someone who uses `iex`.
& {
    $ErrorActionPreference = 'Stop'

    # `packaging/pack --url` fills this in.
    $releaseUrl = ''

    $locale = @($env:LC_ALL, $env:LC_MESSAGES, $env:LANG, (Get-UICulture).Name) | Where-Object { $_ } | Select-Object -First 1

    # packaging/pack writes Chinese characters as \uXXXX, so a Chinese text must have no other backslash.
    function Format-Text([string]$English, [string]$Chinese, [object[]]$Values = @()) {
        if ("$locale" -like 'zh*') { [regex]::Unescape($Chinese) -f $Values } else { $English -f $Values }
    }

    function Resolve-Folder([string]$Path) {
        $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path)
    }

    function Copy-FromMirror([string]$Name, [string]$Folder) {
        $destination = [IO.Path]::Combine($Folder, $Name)
        try {
            if ($Mirror -match '^(https?|file)://') {
                # Older versions of .NET offer only TLS 1.0 by default. The value 0 leaves the choice to the system.
                if ([int][Net.ServicePointManager]::SecurityProtocol -ne 0) {
                    [Net.ServicePointManager]::SecurityProtocol = [Net.ServicePointManager]::SecurityProtocol -bor 3072
                }
                $client = New-Object Net.WebClient
                try { $client.DownloadFile("$Mirror/$Name", $destination) } finally { $client.Dispose() }
            } else {
                [IO.File]::Copy([IO.Path]::Combine((Resolve-Folder $Mirror), $Name), $destination)
            }
        } catch {
            throw (Format-Text 'Cannot get {0}/{1} ({2}). Check the address and the network, or name another source with -Mirror or KONGMING_MIRROR.' `
                    '无法获取 {0}/{1}（{2}）。请检查地址和网络，或用 -Mirror 或 KONGMING_MIRROR 指定其他来源。' `
                    @($Mirror, $Name, $_.Exception.GetBaseException().Message))
        }
        $destination
    }

    # Get-FileHash is missing from a Windows PowerShell that inherits the module path of PowerShell 7.
    function Get-Sha256([string]$Path) {
        $stream = [IO.File]::OpenRead($Path)
        try { $hash = [Security.Cryptography.SHA256]::Create().ComputeHash($stream) } finally { $stream.Dispose() }
        [BitConverter]::ToString($hash).Replace('-', '').ToLowerInvariant()
    }

    # The list of sums also gives the archive's name, so one installer serves every version.
    function Get-Archive([string]$Folder) {
        $name = $null
        foreach ($line in [IO.File]::ReadAllLines((Copy-FromMirror 'SHA256SUMS' $Folder))) {
            if ($line -match '^([0-9a-f]{64}) [ *](kongming-[0-9a-z.+-]+-x86_64-windows\.zip)$') {
                $expected = $Matches[1]
                $name = $Matches[2]
            }
        }
        if (-not $name) {
            throw (Format-Text '{0}/SHA256SUMS has no checksum of an archive for x86_64-windows, so nothing was installed. Name a complete release with -Mirror or KONGMING_MIRROR.' `
                    '{0}/SHA256SUMS 中没有 x86_64-windows 压缩包的校验和，因此未安装任何文件。请用 -Mirror 或 KONGMING_MIRROR 指定完整的发布版本。' @($Mirror))
        }

        Write-Host (Format-Text 'Getting {0}/{1}' '正在获取 {0}/{1}' @($Mirror, $name))
        $archive = Copy-FromMirror $name $Folder
        $actual = Get-Sha256 $archive
        if ($actual -ne $expected) {
            throw (Format-Text 'The checksum of {0} is {1}, but should be {2}, so nothing was installed. Try again, or name another source with -Mirror or KONGMING_MIRROR.' `
                    '{0} 的校验和是 {1}，但应为 {2}，因此未安装任何文件。请重试，或用 -Mirror 或 KONGMING_MIRROR 指定其他来源。' `
                    @($name, $actual, $expected))
        }
        $archive
    }

    function Get-BinaryVersion([string]$Path) {
        $version = $null
        try { $version = & $Path --version } catch { Write-Host $_.Exception.Message }
        if ("$version" -notlike 'kongming *') {
            throw (Format-Text 'The binary does not run on this machine, so nothing was installed. It needs Windows 10 or later, or Windows 11 on ARM. Check also whether antivirus software blocked it.' `
                    '可执行文件无法在这台机器上运行，因此未安装任何文件。它需要 Windows 10 或更高版本（ARM 上需要 Windows 11）。也请检查是否被杀毒软件拦截。')
        }
        $version
    }

    function Copy-Folder([string]$From, [string]$To) {
        [void][IO.Directory]::CreateDirectory($To)
        foreach ($file in [IO.Directory]::GetFiles($From)) {
            [IO.File]::Copy($file, [IO.Path]::Combine($To, [IO.Path]::GetFileName($file)), $true)
        }
        foreach ($folder in [IO.Directory]::GetDirectories($From)) {
            Copy-Folder $folder ([IO.Path]::Combine($To, [IO.Path]::GetFileName($folder)))
        }
    }

    # Windows lets a running program be renamed, but not overwritten or deleted. The old binary is therefore moved
    # aside, and one that is still running is deleted by the next installation.
    function Install-Binary([string]$From, [string]$To) {
        $folder = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($To)).FullName
        $new = "$To.$([Guid]::NewGuid().ToString('N')).new"
        $old = [IO.Path]::ChangeExtension($new, 'old')
        try {
            [IO.File]::Copy($From, $new)
            if ([IO.File]::Exists($To)) { [IO.File]::Move($To, $old) }
            [IO.File]::Move($new, $To)
        } finally {
            if ([IO.File]::Exists($old) -and -not [IO.File]::Exists($To)) { [IO.File]::Move($old, $To) }
            [IO.File]::Delete($new)
        }
        foreach ($file in [IO.Directory]::GetFiles($folder, 'kongming.exe.*.old')) {
            try { [IO.File]::Delete($file) } catch { Write-Verbose "$file is still running." }
        }
    }

    # The value is edited in the registry, because [Environment] would expand entries such as %USERPROFILE% for good.
    function Add-ToUserPath([string]$Folder) {
        $key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
        try {
            $entries = @($key.GetValue('Path', '', 'DoNotExpandEnvironmentNames') -split ';' -ne '')
            $expanded = @($entries | ForEach-Object { [Environment]::ExpandEnvironmentVariables($_).TrimEnd('\') })
            if ($expanded -notcontains $Folder) {
                $key.SetValue('Path', ((@($Folder) + $entries) -join ';'), 'ExpandString')
                # Removing a variable, even an absent one, makes Explorer read the environment again.
                [Environment]::SetEnvironmentVariable('KONGMING_PATH_CHANGED', [NullString]::Value, 'User')
            }
        } finally {
            $key.Dispose()
        }
        if (($env:Path -split ';') -notcontains $Folder) { $env:Path = "$Folder;$env:Path" }
    }

    if ($env:OS -ne 'Windows_NT') {
        throw (Format-Text 'This installer is for Windows. On Linux and macOS, run install.sh.' `
                '这个安装程序只用于 Windows。在 Linux 和 macOS 上，请运行 install.sh。')
    }
    # Windows on ARM runs x86-64 programs.
    if (-not [Environment]::Is64BitOperatingSystem) {
        throw (Format-Text 'kongming needs a 64-bit Windows.' 'kongming 需要 64 位 Windows。')
    }
    if (-not $Mirror) { $Mirror = $releaseUrl }
    if (-not $Mirror) {
        throw (Format-Text 'This installer has no download address. Name the URL or folder that holds SHA256SUMS with -Mirror or KONGMING_MIRROR.' `
                '这个安装程序没有内置下载地址。请用 -Mirror 或 KONGMING_MIRROR 指定 SHA256SUMS 所在的网址或文件夹。')
    }
    $Mirror = $Mirror.TrimEnd('/')
    if (-not $Prefix) { $Prefix = [IO.Path]::Combine($env:LOCALAPPDATA, 'Programs', 'kongming') }
    $Prefix = Resolve-Folder $Prefix
    $bin = [IO.Path]::Combine($Prefix, 'bin')
    $installed = [IO.Path]::Combine($bin, 'kongming.exe')

    $work = [IO.Path]::Combine([IO.Path]::GetTempPath(), [IO.Path]::GetRandomFileName())
    [void][IO.Directory]::CreateDirectory($work)
    try {
        $archive = Get-Archive $work
        Add-Type -AssemblyName System.IO.Compression.FileSystem
        [IO.Compression.ZipFile]::ExtractToDirectory($archive, $work)
        $files = [IO.Path]::Combine($work, [IO.Path]::GetFileNameWithoutExtension($archive))
        $binary = [IO.Path]::Combine($files, 'bin', 'kongming.exe')
        $version = Get-BinaryVersion $binary
        try {
            Copy-Folder ([IO.Path]::Combine($files, 'share')) ([IO.Path]::Combine($Prefix, 'share'))
            Install-Binary $binary $installed
        } catch {
            throw (Format-Text 'Cannot write to {0} ({1}). Check its permissions and the disk, or name another folder with -Prefix or KONGMING_PREFIX.' `
                    '无法写入 {0}（{1}）。请检查权限和磁盘空间，或用 -Prefix 或 KONGMING_PREFIX 指定其他文件夹。' `
                    @($Prefix, $_.Exception.GetBaseException().Message))
        }
    } finally {
        # Antivirus software may still have the binary open.
        try { [IO.Directory]::Delete($work, $true) } catch { Write-Verbose "$work could not be removed." }
    }
    Write-Host (Format-Text 'Installed {0} as {1}' '已将 {0} 安装到 {1}' @($version, $installed))

    $isOnPath = $false
    if (-not $NoModifyPath) {
        try {
            Add-ToUserPath $bin
            $isOnPath = $true
        } catch {
            Write-Warning (Format-Text 'Your PATH could not be changed ({0}).' '无法修改 PATH（{0}）。' @($_.Exception.Message))
        }
    }
    if ($isOnPath) {
        Write-Host (Format-Text '{0} is on your user PATH. Open a new terminal, and run kongming to choose a model and chat.' `
                '{0} 已加入用户 PATH。打开新的终端，运行 kongming 即可选择模型并开始对话。' @($bin))
    } else {
        Write-Host (Format-Text 'Add {0} to Path under "Edit environment variables for your account" in the Start menu. Then run kongming in a new terminal.' `
                '请在开始菜单中搜索「编辑账户的环境变量」，把 {0} 加到 Path 中，然后在新的终端里运行 kongming。' @($bin))
    }
}
