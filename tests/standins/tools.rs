//! Programs whose work is done by the test itself. Each is one script that passes its words on over
//! loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tokio::signal::unix::{SignalKind, signal};

/// The first line of the answer is the exit code, or asks for the standard input first.
const SCRIPT: &str = r#"exec 3<>/dev/tcp/127.0.0.1/PORT
variables=$(/usr/bin/env | /usr/bin/grep ^SIMCTL_CHILD_)
printf '%s\0' "$#" "$variables" "${0##*/}" "$@" >&3
read -r code <&3
if [ "$code" = input ]; then input=$(/usr/bin/base64); printf '%s\0' "$input" >&3; read -r code <&3; fi
if [ "$code" = 0 ]; then exec /bin/cat <&3; fi
/bin/cat <&3 >&2
exit "$code"
"#;

pub struct Call {
    /// The program's name, then its arguments.
    pub words: Vec<String>,
    pub variables: String,
    stream: BufReader<TcpStream>,
}

fn word(stream: &mut impl BufRead) -> String {
    let mut bytes = Vec::new();
    let _ = stream.read_until(0, &mut bytes);
    bytes.pop();
    String::from_utf8(bytes).unwrap()
}

impl Call {
    pub fn input(&mut self) -> Vec<u8> {
        use base64::prelude::*;
        self.stream.get_mut().write_all(b"input\n").unwrap();
        BASE64_STANDARD.decode(word(&mut self.stream).replace('\n', "")).unwrap()
    }

    pub fn answer(self, result: Result<impl AsRef<[u8]>, String>) {
        let mut stream = self.stream.into_inner();
        let _ = match result {
            Ok(output) => stream.write_all(&[b"0\n", output.as_ref()].concat()),
            Err(complaint) => write!(stream, "1\n{complaint}"),
        };
    }

    /// For a program that goes on printing.
    pub fn into_output(self) -> TcpStream {
        let mut stream = self.stream.into_inner();
        let _ = stream.write_all(b"0\n");
        stream
    }
}

pub fn write_program(path: &Path, script: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, format!("#!/bin/bash\n{script}")).unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

/// A shell's background job ignores SIGINT, and so would the recorders that it must stop. A handler
/// is not inherited.
fn stop_ignoring_interrupts() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut interrupts = runtime.block_on(async { signal(SignalKind::interrupt()).unwrap() });
    std::thread::spawn(move || {
        runtime.block_on(interrupts.recv());
        std::process::exit(130)
    });
}

/// Puts the programs into `folder`, and handles each of their runs on a thread.
pub fn install(folder: &Path, names: &[&str], handle: impl Fn(Call) + Clone + Send + 'static) {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(stop_ignoring_interrupts);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let script = SCRIPT.replace("PORT", &listener.local_addr().unwrap().port().to_string());
    names.iter().for_each(|name| write_program(&folder.join(name), &script));
    serve(listener, move |stream| {
        let mut stream = BufReader::new(stream);
        let Ok(count) = word(&mut stream).parse::<usize>() else { return };
        let variables = word(&mut stream);
        handle(Call { words: (0..=count).map(|_| word(&mut stream)).collect(), variables, stream });
    });
}

pub fn serve(listener: TcpListener, handle: impl Fn(TcpStream) + Clone + Send + 'static) {
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (handle, _) = (handle.clone(), stream.set_nodelay(true));
            std::thread::spawn(move || handle(stream));
        }
    });
}
