//! Takes screenshots of an X11 desktop, and drives its mouse and keyboard through xdotool.

use std::process::Stdio;

use image::RgbImage;
use tokio::io::AsyncWriteExt;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConnectionExt, ImageFormat, ImageOrder, Window};
use x11rb::rust_connection::RustConnection;

#[derive(Clone)]
pub struct Screen {
    pub display: String,
    /// Variables that xdotool does not inherit.
    pub hidden: Vec<String>,
}

impl Screen {
    fn connect(&self) -> Result<(RustConnection, Window), String> {
        let (connection, number) = x11rb::connect(Some(&self.display))
            .map_err(|error| format!("cannot open the X display {}: {error}", self.display))?;
        let root = connection.setup().roots.get(number).ok_or("the display has no such screen")?.root;
        Ok((connection, root))
    }

    /// Takes a screenshot. This call blocks.
    pub fn picture(&self) -> Result<RgbImage, String> {
        let (connection, root) = self.connect()?;
        let grab = || -> anyhow::Result<RgbImage> {
            let size = connection.get_geometry(root)?.reply()?;
            let raw = connection.get_image(ImageFormat::Z_PIXMAP, root, 0, 0, size.width, size.height, !0)?.reply()?;
            let is_supported_format = matches!(raw.depth, 24 | 32)
                && connection.setup().image_byte_order == ImageOrder::LSB_FIRST
                && raw.data.len() == usize::from(size.width) * usize::from(size.height) * 4;
            let rgb = raw.data.as_chunks().0.iter().flat_map(|&[blue, green, red, _]| [red, green, blue]);
            let picture = RgbImage::from_raw(size.width.into(), size.height.into(), rgb.collect());
            picture.filter(|_| is_supported_format).ok_or_else(|| anyhow::anyhow!("it needs a colour depth of 24 bits"))
        };
        grab().map_err(|error| format!("cannot see the display {}: {error}", self.display))
    }

    /// Returns the screen's width and height. This call blocks.
    pub fn size(&self) -> Result<(u32, u32), String> {
        let (connection, root) = self.connect()?;
        let geometry = connection.get_geometry(root).ok().and_then(|request| request.reply().ok());
        let geometry = geometry.ok_or("the display does not answer")?;
        Ok((geometry.width.into(), geometry.height.into()))
    }

    /// Whether keys would go to that window, or to one inside it. This call blocks.
    pub fn has_focus(&self, window: Window) -> bool {
        let Ok((connection, root)) = self.connect() else { return false };
        let parent = |&child: &Window| Some(connection.query_tree(child).ok()?.reply().ok()?.parent);
        let under_pointer = |&outer: &Window| Some(connection.query_pointer(outer).ok()?.reply().ok()?.child);
        // With no window manager the focus is 1, and follows the pointer.
        match connection.get_input_focus().ok().and_then(|request| request.reply().ok()).map(|reply| reply.focus) {
            Some(1) => std::iter::successors(Some(root), under_pointer).any(|under| under == window),
            focus => std::iter::successors(focus, parent).any(|outer| outer == window),
        }
    }

    /// Runs xdotool, which ends if the future is dropped.
    pub async fn act(&self, words: &[impl AsRef<std::ffi::OsStr>], input: &str) -> Result<(), String> {
        let mut command = tokio::process::Command::new("xdotool");
        command.args(words).env("DISPLAY", &self.display).env("LC_ALL", "C.UTF-8").kill_on_drop(true);
        for name in &self.hidden {
            command.env_remove(name);
        }

        let started = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        let mut child = started.map_err(|error| format!("cannot run xdotool ({error}); the user has to install it"))?;
        if let Some(mut stdin) = child.stdin.take() {
            // The write fails if xdotool has ended already, and then its stderr says why.
            let _ = stdin.write_all(input.as_bytes()).await;
        }

        let output = child.wait_with_output().await.map_err(|error| error.to_string())?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        // xdotool exits with 0 after a key that it does not know.
        if !output.status.success() || stderr.contains("No such key") {
            return Err(format!("xdotool failed: {}", stderr.lines().next().unwrap_or_default()));
        }
        Ok(())
    }
}
