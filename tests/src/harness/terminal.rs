//! Running the CLI.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;

use serde_json::Value;

use super::{Yard, soon};

pub struct Ran {
    pub code: i32,
    /// Both streams.
    pub said: String,
    pub stdout: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> String {
        assert_eq!(self.code, code, "{}", self.said);
        self.said
    }

    #[track_caller]
    pub fn json(self, code: i32) -> Value {
        assert_eq!(self.code, code, "{}", self.said);
        serde_json::from_str(&self.stdout).unwrap()
    }
}

pub async fn run(mut command: Command) -> Ran {
    let output =
        soon("the command", tokio::task::spawn_blocking(move || command.output())).await.unwrap().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().unwrap(), said: format!("{stdout}{stderr}"), stdout }
}

pub async fn cli(yard: &Yard, arguments: &[&str]) -> Ran {
    run(yard.command(arguments)).await
}

/// Runs on a terminal, and types each answer when its question has appeared.
pub async fn converse(mut command: Command, dialogue: &'static [(&str, &str)]) -> Ran {
    let talk = move || {
        let pty = nix::pty::openpty(None, None).unwrap();
        // Copies are closed on exec, so no other test's child keeps the terminal open.
        let (mut screen, device) =
            (File::from(pty.master.try_clone().unwrap()), pty.slave.try_clone().unwrap());
        drop(pty);
        let mut child = command
            .stdin(device.try_clone().unwrap())
            .stdout(device.try_clone().unwrap())
            .stderr(device)
            .spawn()
            .unwrap();
        drop(command);
        let (mut said, mut answered, mut buffer) = (Vec::new(), 0, [0; 4096]);
        let mut dialogue = dialogue.iter().peekable();
        while let Ok(length @ 1..) = screen.read(&mut buffer) {
            said.extend(&buffer[..length]);
            if let Some((_, answer)) = dialogue
                .next_if(|(question, _)| String::from_utf8_lossy(&said[answered..]).contains(question))
            {
                answered = said.len();
                writeln!(screen, "{answer}").unwrap();
            }
        }
        let said = String::from_utf8(said).unwrap();
        assert_eq!(dialogue.next(), None, "{said}");
        Ran { code: child.wait().unwrap().code().unwrap(), said, stdout: String::new() }
    };
    // A runtime would wait for its blocking task, and so a test that has timed out would never end.
    let (sender, ran) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(talk()).is_ok());
    soon("the conversation", ran).await.unwrap()
}

/// With this text on its standard input.
pub async fn piped(yard: &Yard, arguments: &[&str], input: &str) -> Ran {
    let (file, mut command) = (yard.folder().join("stdin"), yard.command(arguments));
    std::fs::write(&file, input).unwrap();
    command.stdin(File::open(file).unwrap());
    run(command).await
}
