//! The device's end of the adb transport, and its shell services, which run a real `sh`.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};

const BANNER: &str = "device::ro.product.name=standin;ro.product.model=Stand_In;ro.product.\
                      device=standin;features=shell_v2,cmd";

pub type Service = Box<dyn FnOnce(UnixStream) + Send>;

fn send(link: &Mutex<TcpStream>, command: &[u8; 4], first: u32, second: u32, data: &[u8]) {
    let command = u32::from_le_bytes(*command);
    let checksum = data.iter().map(|&byte| u32::from(byte)).fold(0, u32::wrapping_add);
    let header = [command, first, second, data.len() as u32, checksum, !command]
        .map(u32::to_le_bytes)
        .concat();
    let _ = link.lock().unwrap().write_all(&[&header, data].concat());
}

/// Serves one connection of the adb server. A device that `trusts` no computer only ever asks for
/// its key.
pub fn serve(mut cable: TcpStream, trusts: bool, open: impl Fn(&str) -> Option<Service>) {
    let link = Arc::new(Mutex::new(cable.try_clone().unwrap()));
    let mut streams: HashMap<u32, (UnixStream, mpsc::Sender<()>)> = HashMap::new();
    let mut header = [0; 24];
    while cable.read_exact(&mut header).is_ok() {
        let [_, theirs, ours, length, ..] = std::array::from_fn::<_, 6, _>(|at| {
            u32::from_le_bytes(header[at * 4..][..4].try_into().unwrap())
        });
        let mut data = vec![0; length as usize];
        let _ = cable.read_exact(&mut data);
        match &header[..4] {
            b"CNXN" if trusts => send(&link, b"CNXN", 0x0100_0001, 1 << 20, BANNER.as_bytes()),
            b"CNXN" => send(&link, b"AUTH", 1, 0, &[7; 20]),
            b"AUTH" if theirs == 2 => send(&link, b"AUTH", 1, 0, &[7; 20]),
            b"OPEN" => {
                let Some(service) = open(String::from_utf8_lossy(&data).trim_end_matches('\0'))
                else {
                    send(&link, b"CLSE", 0, theirs, &[]);
                    continue;
                };
                send(&link, b"OKAY", theirs, theirs, &[]);
                let ((mut near, far), (acknowledge, acknowledged)) =
                    (UnixStream::pair().unwrap(), mpsc::channel());
                streams.insert(theirs, (near.try_clone().unwrap(), acknowledge));
                std::thread::spawn(|| service(far));
                let link = link.clone();
                std::thread::spawn(move || {
                    let mut buffer = vec![0; 1 << 18];
                    while let Ok(count @ 1..) = near.read(&mut buffer) {
                        send(&link, b"WRTE", theirs, theirs, &buffer[..count]);
                        if acknowledged.recv().is_err() {
                            return;
                        }
                    }
                    send(&link, b"CLSE", theirs, theirs, &[]);
                });
            }
            b"WRTE" => {
                let _ = streams.get_mut(&ours).map(|(stream, _)| stream.write_all(&data));
                send(&link, b"OKAY", ours, theirs, &[]);
            }
            b"OKAY" => drop(streams.get(&ours).map(|(_, acknowledge)| acknowledge.send(()))),
            _ => drop(streams.remove(&ours).map(|(stream, _)| stream.shutdown(Shutdown::Both))),
        }
    }
    streams.into_values().for_each(|(stream, _)| drop(stream.shutdown(Shutdown::Both)));
}

/// On the concrete types this would splice, and a splice that waits keeps the pipe's reader from
/// exiting.
fn pass_on(from: &mut dyn Read, to: &mut dyn Write) -> std::io::Result<u64> {
    std::io::copy(from, to)
}

/// `exec:`, or with `framed` the second shell protocol. Closing the stream hangs up on the command.
pub fn shell(mut command: Command, framed: bool, mut stream: UnixStream) {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .spawn()
        .unwrap();
    let (output, group) =
        (Mutex::new(stream.try_clone().unwrap()), rustix::process::Pid::from_child(&child));
    let write = |kind: u8, data: &[u8]| {
        let head = if framed {
            [&[kind], &(data.len() as u32).to_le_bytes()[..]].concat()
        } else {
            Vec::new()
        };
        let _ = output.lock().unwrap().write_all(&[&head, data].concat());
    };
    let pump = |kind: u8, mut from: Box<dyn Read>| {
        let mut buffer = vec![0; 1 << 18];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            write(kind, &buffer[..count]);
        }
    };
    let (mut stdin, stdout, stderr) =
        (child.stdin.take(), child.stdout.take().unwrap(), child.stderr.take().unwrap());
    let has_ended = Mutex::new(false);
    std::thread::scope(|threads| {
        threads.spawn(|| {
            let mut head = [0; 5];
            while framed && stream.read_exact(&mut head).is_ok() {
                let mut data =
                    (&mut stream).take(u32::from_le_bytes(head[1..].try_into().unwrap()).into());
                let _ = stdin.as_mut().map(|stdin| pass_on(&mut data, stdin));
                stdin.take_if(|_| head[0] == 4);
            }
            let _ = stdin.as_mut().map(|stdin| pass_on(&mut stream, stdin));
            if !*has_ended.lock().unwrap() {
                let _ = rustix::process::kill_process_group(group, rustix::process::Signal::HUP);
            }
        });
        let errors = threads.spawn(|| pump(2, Box::new(stderr)));
        pump(1, Box::new(stdout));
        errors.join().unwrap();
        let status = child.wait().unwrap();
        *has_ended.lock().unwrap() = true;
        if framed {
            write(3, &[status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8]);
        }
        let _ = output.lock().unwrap().shutdown(Shutdown::Both);
    });
}
