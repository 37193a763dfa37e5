//! Another machine: a real sshd on loopback, behind a link that can be slowed and cut.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use super::tools;
use crate::support::{BINARY, Running, User, free_port, until};

#[derive(Default)]
struct Link {
    open: Vec<TcpStream>,
    is_down: bool,
}

pub struct Mini {
    link: Arc<Mutex<Link>>,
    _sshd: Running,
    pub owner: User,
}

impl Mini {
    /// `delay` is added to each round trip.
    pub fn start(delay: Duration) -> Self {
        Self::of(User::new(), delay)
    }

    pub fn of(owner: User, delay: Duration) -> Self {
        let (port, link, entrance) =
            (free_port(), Arc::<Mutex<Link>>::default(), TcpListener::bind("127.0.0.1:0").unwrap());
        for key in ["host-key", "key"] {
            assert!(
                owner
                    .program("ssh-keygen")
                    .args(["-q", "-t", "ed25519", "-N", "", "-f", key])
                    .status()
                    .unwrap()
                    .success()
            );
        }
        let (dir, mut variables) = (
            owner.path("").display().to_string(),
            std::collections::BTreeMap::from([("PATH".to_owned(), std::env::var("PATH").unwrap())]),
        );
        variables.extend(owner.environment.clone());
        let exports: String =
            variables.iter().map(|(name, value)| format!("export {name}='{value}'\n")).collect();
        // The account's own login scripts stay out of it, and this one prints as such scripts do.
        let login = format!(
            "{exports}PATH={}:$PATH; echo Welcome to the mini; exec sh -c \
             \"$SSH_ORIGINAL_COMMAND\"",
            BINARY.trim_end_matches("/tapdeck")
        );
        tools::write_program(&owner.path("login"), &login);
        owner.write(
            "sshd.conf",
            format!(
                "ListenAddress 127.0.0.1:{port}\nHostKey {dir}host-key\nAuthorizedKeysFile \
                 {dir}key.pub\nPidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication \
                 no\nKbdInteractiveAuthentication no\nPermitUserRC no\nDisableForwarding \
                 yes\nForceCommand {dir}login\n"
            ),
        );
        owner.write(
            "ssh.conf",
            format!(
                "Host mini\nHostName 127.0.0.1\nPort {}\nIdentityFile {dir}key\nIdentityAgent \
                 none\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\n",
                entrance.local_addr().unwrap().port()
            ),
        );
        // As root it insists on this folder, which its service would make.
        let _ = std::fs::create_dir("/run/sshd");
        let sshd = Running(
            owner
                .program("/usr/sbin/sshd")
                .args(["-D", "-e", "-f", &format!("{dir}sshd.conf")])
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        until("sshd", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        let shared = link.clone();
        tools::serve(entrance, move |near| {
            let mut link = shared.lock().unwrap();
            let Some(far) = TcpStream::connect(("127.0.0.1", port)).ok().filter(|_| !link.is_down)
            else {
                return;
            };
            far.set_nodelay(true).unwrap();
            link.open.extend([&near, &far].map(|end| end.try_clone().unwrap()));
            [(&near, &far), (&far, &near)].into_iter().for_each(|(from, to)| {
                carry(from.try_clone().unwrap(), to.try_clone().unwrap(), delay / 2)
            });
        });
        Self { link, _sshd: sshd, owner }
    }

    /// A user of this machine, whose commands go there.
    pub fn visitor(&self) -> User {
        User::new()
            .with("TAPDECK_SSH", &format!("ssh -F {}", self.owner.path("ssh.conf").display()))
            .with("TAPDECK_HOST", "mini")
    }

    pub fn cut(&self) {
        let mut link = self.link.lock().unwrap();
        link.is_down = true;
        link.open.drain(..).for_each(|end| drop(end.shutdown(Shutdown::Both)));
    }

    pub fn mend(&self) {
        self.link.lock().unwrap().is_down = false;
    }
}

impl Drop for Mini {
    fn drop(&mut self) {
        self.cut();
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    let (read, arrivals) = mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let _ = read.send((Instant::now() + delay, buffer[..count].to_vec()));
        }
    });
    std::thread::spawn(move || {
        for (due, bytes) in arrivals {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            let _ = to.write_all(&bytes);
        }
        to.shutdown(Shutdown::Both)
    });
}
