//! The real binary in a pseudo-terminal, and the screen that it draws.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::home::{BINARY, Home};

pub struct Terminal {
    pub child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    pub screen: Arc<Mutex<vt100::Parser>>,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    pub fn open(home: &Home) -> Self {
        Self::run(home, BINARY, &[])
    }

    /// The home's flags come after `args`.
    pub fn run(home: &Home, program: &str, args: &[&str]) -> Self {
        let pty = native_pty_system().openpty(PtySize { rows: 32, cols: 130, ..Default::default() }).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(args);
        command.cwd(home.path(""));
        command.args(home.flags());
        home.variables.iter().for_each(|(name, value)| command.env(name, value));
        let (screen, mut output) =
            (Arc::new(Mutex::new(vt100::Parser::new(32, 130, 0))), pty.master.try_clone_reader().unwrap());
        let (parser, mut bytes) = (screen.clone(), [0; 4096]);
        std::thread::spawn(move || {
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                parser.lock().unwrap().process(&bytes[..count]);
            }
        });
        Self {
            child: pty.slave.spawn_command(command).unwrap(),
            keys: pty.master.take_writer().unwrap(),
            screen,
            _master: pty.master,
        }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn until(&mut self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        let started = Instant::now();
        while !holds(self.screen.lock().unwrap().screen()) {
            assert!(
                started.elapsed() < Duration::from_secs(120),
                "never saw {what}:\n{}",
                self.screen.lock().unwrap().screen().contents()
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        self
    }

    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(text, |screen| screen.contents().contains(text))
    }

    pub fn says(&mut self, message: &str, reply: &str) -> &mut Self {
        self.sees("enter send").press(message).press("\r").sees(reply).sees("enter send")
    }

    /// With no chance to tidy up.
    pub fn kill(&mut self) {
        let child: &mut dyn Child = &mut *self.child;
        child.downcast_mut::<std::process::Child>().map(std::process::Child::kill);
        self.child.kill().ok();
        self.child.wait().unwrap();
    }

    pub fn leaves_cleanly(&mut self) {
        self.until("the terminal restored", |screen| {
            !screen.alternate_screen()
                && !screen.hide_cursor()
                && !screen.bracketed_paste()
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        });
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().ok();
    }
}
