# Installs chaingate @VERSION@ in CHAINGATE_INSTALL_DIR, or else in %LOCALAPPDATA%\Programs\chaingate, and changes nothing else.
# CHAINGATE_DOWNLOAD_URL names a mirror. The checksum is in this file, so a mirror need not be trusted.

# A block of its own, so that `iex` leaves no setting behind in the user's session.
& {
    $ErrorActionPreference = 'Stop'
    # The progress bar makes Windows PowerShell's downloads many times slower.
    $ProgressPreference = 'SilentlyContinue'

    $downloads = if ($env:CHAINGATE_DOWNLOAD_URL) { $env:CHAINGATE_DOWNLOAD_URL } else { '@DOWNLOADS@' }
    $folder = if ($env:CHAINGATE_INSTALL_DIR) { $env:CHAINGATE_INSTALL_DIR } else { Join-Path $env:LOCALAPPDATA 'Programs/chaingate' }
    $url = "$downloads/@ARCHIVE@"

    $scratch = Join-Path ([IO.Path]::GetTempPath()) "chaingate-$([Guid]::NewGuid())"
    [IO.Directory]::CreateDirectory($scratch) | Out-Null
    try {
        $archive = Join-Path $scratch 'archive.zip'
        Invoke-WebRequest -UseBasicParsing -Uri $url -OutFile $archive
        if ((Get-FileHash -Algorithm SHA256 -LiteralPath $archive).Hash -ne '@SUM@') {
            throw "chaingate was not installed: $url has the wrong checksum. Try again, and do not use that file."
        }
        Expand-Archive -LiteralPath $archive -DestinationPath $scratch
        New-Item -ItemType Directory -Force -Path $folder | Out-Null
        try {
            # A copy takes its new folder's access list, where a move would keep the old one.
            Copy-Item -Force -LiteralPath (Join-Path $scratch 'chaingate.exe') -Destination $folder
        } catch {
            throw "chaingate was not installed: $_ If a client is running it, close that and try again."
        }
    } finally {
        Remove-Item -Recurse -Force -LiteralPath $scratch
    }

    Write-Output "chaingate @VERSION@ is in $folder."
    if (($env:PATH -split [IO.Path]::PathSeparator) -notcontains $folder) {
        Write-Output 'Add that folder to your Path, under "Edit environment variables for your account".'
    }
    Write-Output 'Try it with play money: chaingate demo'
}
