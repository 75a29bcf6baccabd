//! The thread that answers the system calls which a command's seccomp filter hands over.

use std::io;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use super::caller::Caller;
use super::context::{Answer, Context};
use super::reaper::Reaper;
use super::started::lock;
use super::{attributes, names, signals, sockets};

/// A thread that has finished with its command and waits for another. Starting one for each command is slower.
static IDLE_THREAD: Mutex<Option<Sender<(Context, Reaper)>>> = Mutex::new(None);

/// Gives the command a thread, until it and all its descendants have ended.
pub fn start(context: Context, reaper: Reaper) -> io::Result<()> {
    context.wake_on_the_same_cpu();
    lock(&context.started.reapers).insert(context.reaper);
    if let Some(thread) = lock(&IDLE_THREAD).take() {
        return thread.send((context, reaper)).map_err(|_| io::ErrorKind::BrokenPipe.into());
    }

    std::thread::Builder::new().name("sandbox".to_owned()).spawn(move || {
        let mut command = Some((context, reaper));
        while let Some((context, mut reaper)) = command {
            serve(Arc::new(context));
            reaper.wait();
            command = wait_for_command();
        }
    })?;
    Ok(())
}

/// Returns `None` once another thread waits in this one's place.
fn wait_for_command() -> Option<(Context, Reaper)> {
    let (sender, commands) = channel();
    *lock(&IDLE_THREAD) = Some(sender);
    commands.recv().ok()
}

fn serve(context: Arc<Context>) {
    while context.wait_for_call() {
        if let Some(caller) = context.receive() {
            dispatch(&context, caller);
        }
    }
    lock(&context.started.reapers).remove(&context.reaper);
}

fn dispatch(context: &Arc<Context>, caller: Caller) {
    let answer = match caller.number {
        libc::SYS_socket => sockets::open(context, &caller),
        libc::SYS_bind => sockets::bind(context, &caller),
        libc::SYS_sendto | libc::SYS_sendmsg | libc::SYS_sendmmsg => sockets::send(context, &caller),
        libc::SYS_connect => match sockets::prepare_connection(context, &caller) {
            Ok(Some(connection)) => {
                // Connecting may block until the command's own server accepts, and that server's calls must be
                // answered meanwhile. So another thread connects and replies.
                let context = context.clone();
                let connect = move || context.reply(&caller, connection.make());
                match std::thread::Builder::new().spawn(connect) {
                    Ok(_) => return,
                    Err(error) => Err(error),
                }
            }
            Ok(None) => Ok(Answer::Proceed),
            Err(error) => Err(error),
        },
        number if attributes::calls().any(|known| known == number) => attributes::change(context, &caller),
        number if names::calls().any(|(known, _)| known == number) => names::check(context, &caller),
        _ => signals::send(context, &caller),
    };
    context.reply(&caller, answer);
}
