use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result};

/// A child process that is killed on drop and, on Linux, when this process dies in any way.
pub struct Process {
    child: Child,
    _parent_thread: mpsc::Sender<()>,
}

impl Process {
    /// Starts the command.
    pub fn spawn(mut command: Command) -> Result<Self> {
        let program = command.get_program().to_owned();
        #[cfg(target_os = "linux")]
        die_with_parent(&mut command);

        // The kernel's "parent" is the thread that forked, so that thread has to outlive the child.
        let (send_child, child) = mpsc::channel();
        let (parent_thread, dropped) = mpsc::channel();
        thread::spawn(move || {
            let _ = send_child.send(command.spawn());
            let _ = dropped.recv();
        });
        let child = child.recv()?.with_context(|| format!("cannot run {}", program.display()))?;
        Ok(Self { child, _parent_thread: parent_thread })
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// How it ended, or `None` while it runs.
    pub fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "std has no safe way to run code between fork and exec")]
fn die_with_parent(command: &mut Command) {
    use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
    use std::os::unix::process::CommandExt;

    let parent = getpid();
    let ask_for_signal = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // A parent that died before the line above sends no signal.
        if getppid() == Some(parent) { Ok(()) } else { Err(rustix::io::Errno::SRCH.into()) }
    };
    // SAFETY: the closure makes two system calls, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(ask_for_signal) };
}
