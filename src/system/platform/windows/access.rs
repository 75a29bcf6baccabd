//! Who may use a file. A private one has an access list that names only the user and the system, and inherits nothing.

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::LazyLock;

use tempfile::NamedTempFile;
use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetFileSecurityW, GetTokenInformation, PSECURITY_DESCRIPTOR, SetFileSecurityW,
    TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::call::{check, own, wide};
use crate::system::platform::types::FileAccess;

/// The user's security identifier, as text. "The owner" would not do, since what an elevated process creates belongs to
/// the administrators.
pub fn user_id() -> io::Result<String> {
    let (mut token, mut text, mut length, mut user) = (null_mut(), null_mut(), 0, [0_usize; 64]);
    // SAFETY: `user` is aligned for a `TOKEN_USER`, and has room for the longest identifier. `text` ends in a NUL, and
    // is read before it is freed.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let (token, size) = (own(token)?, size_of_val(&user) as u32);
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, user.as_mut_ptr().cast(), size, &mut length))?;
        check(ConvertSidToStringSidW((*user.as_ptr().cast::<TOKEN_USER>()).User.Sid, &mut text))?;
        let units: Vec<u16> = (0..).map(|at| *text.add(at)).take_while(|unit| *unit != 0).collect();
        LocalFree(text.cast());
        Ok(String::from_utf16_lossy(&units))
    }
}

/// # Safety
/// `descriptor` must point to a security descriptor.
unsafe fn set_access(path: &Path, descriptor: PSECURITY_DESCRIPTOR) -> io::Result<()> {
    // SAFETY: the path ends in a NUL, and the caller vouches for the descriptor.
    check(unsafe { SetFileSecurityW(wide(path).as_ptr(), DACL_SECURITY_INFORMATION, descriptor) })
}

pub fn make_file_private(path: &Path) -> io::Result<()> {
    static USER: LazyLock<Option<String>> = LazyLock::new(|| user_id().ok());
    let user = USER.as_ref().ok_or_else(|| io::Error::other("the user's identifier cannot be read"))?;
    let list = wide(format!("D:P(A;OICI;FA;;;{user})(A;OICI;FA;;;SY)"));
    let mut descriptor = null_mut();
    // SAFETY: `list` ends in a NUL, and the descriptor that is made from it is used before it is freed.
    unsafe {
        let convert = ConvertStringSecurityDescriptorToSecurityDescriptorW;
        check(convert(list.as_ptr(), SDDL_REVISION_1, &mut descriptor, null_mut()))?;
        let set = set_access(path, descriptor);
        LocalFree(descriptor);
        set
    }
}

/// FAT and some network shares have no access lists, and a file is still of use there.
fn try_to_make_private(path: &Path) {
    let _ = make_file_private(path);
}

pub fn open_private(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    let is_new = !path.exists();
    let file = options.open(path)?;
    if is_new {
        try_to_make_private(path);
    }
    Ok(file)
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let missing: Vec<&Path> = path.ancestors().take_while(|it| !it.as_os_str().is_empty() && !it.exists()).collect();
    std::fs::create_dir_all(path)?;
    missing.into_iter().for_each(try_to_make_private);
    Ok(())
}

pub fn private_temp_dir() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("kongming-").tempdir().inspect(|folder| try_to_make_private(folder.path()))
}

#[allow(clippy::disallowed_methods, reason = "`tempfile` takes a long path only in this form")]
pub fn temporary_file_in(folder: &Path, is_private: bool) -> io::Result<NamedTempFile> {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let file = tempfile::Builder::new().prefix(".kongming-").tempfile_in(folder)?;
    if is_private {
        try_to_make_private(file.path());
    }
    Ok(file)
}

/// An access list is not judged, so this finds nothing.
pub fn is_readable_by_others(_: &Path) -> bool {
    false
}

pub fn copy_access(path: &Path, _: &Metadata, new: &NamedTempFile) -> io::Result<()> {
    // A security descriptor has at most 64 KiB.
    let (mut descriptor, mut length) = (vec![0_u32; 16 << 10], 0);
    let (size, descriptor) = (size_of_val(&descriptor[..]) as u32, descriptor.as_mut_ptr().cast());
    // SAFETY: the path ends in a NUL, and the buffer has the size given. It holds a descriptor if the call succeeds.
    unsafe {
        // A disk that has no access lists fails here, and there is then nothing to copy.
        if GetFileSecurityW(wide(path).as_ptr(), DACL_SECURITY_INFORMATION, descriptor, size, &mut length) != 0 {
            let _ = set_access(new.path(), descriptor);
        }
    }
    Ok(())
}

/// Only an attempt shows what an access list allows.
pub fn check_access(path: &Path, access: FileAccess) -> io::Result<()> {
    match access {
        FileAccess::Read => super::files::open_without_blocking(path).map(drop),
        FileAccess::Write => tempfile::tempfile_in(path).map(drop),
    }
}
