//! A client of the adb server's socket. Each service takes a connection of its own.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use itertools::Itertools;
use tapdeck_core::failure::{Code, Failure, Result};
use tapdeck_core::text;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::programs::{Program, complaint};
use crate::wire_log::Bytes;
use crate::{Environment, WireLog, unsent};

const PROTOCOL: &str = "adb";
const USUAL_PORT: u16 = 5037;
const ANSWERS_WITHIN: Duration = Duration::from_secs(10);
const ENDS_WITHIN: Duration = Duration::from_secs(60);
const LARGEST_OUTPUT: u64 = 256_000_000;

#[derive(Clone)]
pub struct AdbServer {
    host: String,
    port: u16,
    pub environment: Environment,
}

/// A line of `adb devices -l`.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub serial: String,
    pub state: String,
    pub model: String,
}

pub fn read_list(list: &str) -> Vec<Listed> {
    // The serial of a wireless device can hold a space, so it ends only where a state begins.
    static LINE: LazyLock<regex::Regex> = LazyLock::new(|| {
        let states = "device|offline|unauthorized|authorizing|connecting|no \
                      permissions|bootloader|recovery|sideload|rescue|host|detached|unknown";
        tapdeck_core::text::pattern(&format!(r"^(.+?)\s+({states})\b(.*)"))
    });
    let read = |line: &str| {
        let (_, [serial, state, rest]) = LINE.captures(line)?.extract();
        let model = rest
            .split_whitespace()
            .find_map(|field| field.strip_prefix("model:"))
            .unwrap_or(serial);
        Some(Listed { serial: serial.into(), state: state.into(), model: model.replace('_', " ") })
    };
    list.lines().filter_map(read).collect()
}

/// A tool of the Android SDK, which is seldom on the PATH.
pub fn sdk_tool(folder: &str, name: &str, environment: &Environment) -> Result<Program> {
    let chosen = ["ANDROID_HOME", "ANDROID_SDK_ROOT"]
        .into_iter()
        .filter_map(|name| environment.get(name).cloned());
    let usual = environment
        .get("HOME")
        .into_iter()
        .flat_map(|home| ["Library/Android/sdk", "Android/Sdk"].map(|sdk| format!("{home}/{sdk}")));
    let folders: Vec<PathBuf> =
        chosen.chain(usual).map(|sdk| PathBuf::from(sdk).join(folder)).collect();
    let remedy = match name {
        "adb" => {
            "Install it (`brew install android-platform-tools`, `apt-get install adb`), or set \
             ANDROID_HOME."
        }
        _ => "Install it with Android Studio's SDK Manager, and set ANDROID_HOME.",
    };
    Program::find(name, &folders, environment, remedy)
}

impl AdbServer {
    pub fn of(environment: &Environment) -> Result<Self> {
        let get = |name: &str| {
            environment.get(name).map(String::as_str).filter(|value| !value.is_empty())
        };
        let (host, port) = match get("ADB_SERVER_SOCKET") {
            Some(socket) => {
                let place = socket.strip_prefix("tcp:").unwrap_or_default();
                place
                    .rsplit_once(':')
                    .map_or((None, Some(place)), |(host, port)| (Some(host), Some(port)))
            }
            None => (get("ANDROID_ADB_SERVER_ADDRESS"), get("ANDROID_ADB_SERVER_PORT")),
        };
        let port = port.map_or(Ok(USUAL_PORT), str::parse).map_err(|_| {
            Failure::invalid("The adb server's address cannot be read.")
                .hint("Write ADB_SERVER_SOCKET as tcp:HOST:PORT.")
        })?;
        let host = host
            .filter(|&host| host != "localhost")
            .unwrap_or("127.0.0.1")
            .trim_matches(['[', ']'])
            .into();
        Ok(Self { host, port, environment: environment.clone() })
    }

    pub fn address(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    async fn dial(&self) -> Result<TcpStream> {
        let connecting = tokio::time::timeout(
            ANSWERS_WITHIN,
            TcpStream::connect((self.host.as_str(), self.port)),
        );
        let stream = connecting.await.ok().and_then(Result::ok).ok_or_else(|| {
            Failure::new(
                Code::DeviceNotFound,
                format!("No adb server answers at {}.", self.address()),
            )
            .hint("Run `adb start-server` on that machine.")
            .reason(AWAY)
        })?;
        let _ = stream.set_nodelay(true);
        Ok(stream)
    }

    pub async fn is_running(&self) -> bool {
        self.dial().await.is_ok()
    }

    /// Starts this machine's server if none answers.
    pub async fn ensure(&self) -> Result<()> {
        match self.dial().await {
            Err(_) if self.host == "127.0.0.1" => {
                let adb = sdk_tool("platform-tools", "adb", &self.environment)?;
                let mut start = adb.command(&["-P", &self.port.to_string(), "start-server"]);
                start.env_remove("ADB_SERVER_SOCKET").env_remove("ANDROID_ADB_SERVER_ADDRESS");
                adb.finish(start, "").await.map(drop)
            }
            dialled => dialled.map(drop),
        }
    }

    async fn open(&self, service: &str) -> Result<TcpStream> {
        self.request(self.dial().await?, service).await
    }

    async fn request(&self, mut stream: TcpStream, service: &str) -> Result<TcpStream> {
        let (kind, rest) = service.split_once(':').unwrap_or((service, ""));
        self.wire().sent(PROTOCOL, kind, rest);
        let requested = write_request(&mut stream, service).await;
        requested
            .inspect_err(|failure| self.wire().received(PROTOCOL, "refused", failure))
            .map(|()| stream)
    }

    fn wire(&self) -> &WireLog {
        &self.environment.wire
    }

    pub async fn ask(&self, service: &str) -> Result<String> {
        let answer = read_string(&mut self.open(service).await?).await?;
        self.wire().received(PROTOCOL, "host", &answer);
        Ok(answer)
    }

    pub async fn devices(&self) -> Result<Vec<Listed>> {
        self.ask("host:devices-l").await.map(|list| read_list(&list))
    }
}

async fn write_request(stream: &mut TcpStream, service: &str) -> Result<()> {
    if service.len() > usize::from(u16::MAX) {
        return Err(Failure::invalid("The command is longer than adb's limit of 64 kB.")
            .hint("Send less at once."));
    }
    stream
        .write_all(format!("{:04x}{service}", service.len()).as_bytes())
        .await
        .map_err(|_| cut_off())?;
    read_status(stream).await
}

async fn read_status(stream: &mut TcpStream) -> Result<()> {
    let mut status = [0; 4];
    tokio::time::timeout(ANSWERS_WITHIN, stream.read_exact(&mut status))
        .await
        .ok()
        .and_then(Result::ok)
        .ok_or_else(cut_off)?;
    match &status {
        b"OKAY" => Ok(()),
        _ => Err(refusal(&read_string(stream).await?)),
    }
}

async fn read_string(stream: &mut TcpStream) -> Result<String> {
    let mut length = [0; 4];
    stream.read_exact(&mut length).await.map_err(|_| cut_off())?;
    let length = str::from_utf8(&length)
        .ok()
        .and_then(|hex| usize::from_str_radix(hex, 16).ok())
        .ok_or_else(cut_off)?;
    let mut bytes = vec![0; length];
    stream.read_exact(&mut bytes).await.map_err(|_| cut_off())?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// The reason of a failure that plugging the device in again may cure.
pub const AWAY: &str = tapdeck_core::failure::interruption::DEVICE_LOST;

fn cut_off() -> Failure {
    Failure::failed("The connection to the device was cut.")
        .hint("Check its cable. The session goes on when it is back.")
        .reason(AWAY)
}

/// What to do about a device in this state, or about this answer of the server.
pub fn refusal(said: &str) -> Failure {
    let (message, hint) = match said {
        _ if said.contains("authoriz") => (
            "The device has not allowed this computer.",
            "Unlock it and accept the USB debugging prompt. If none shows, revoke the \
             authorisations in Developer options.",
        ),
        _ if said.contains("permissions") => (
            "This user may not open the device's USB port.",
            "Join the plugdev group and install udev rules for Android, then plug it in again.",
        ),
        _ if said.contains("offline") || said.contains("connecting") => (
            "The device is offline.",
            "Wait if it is starting; else plug it in again or run `adb reconnect`. The session \
             goes on when it is back.",
        ),
        _ if said.contains("not found") => {
            ("The device is unplugged.", "Plug it in again. The session goes on when it is back.")
        }
        "bootloader" | "recovery" | "sideload" | "rescue" => {
            ("The device is not running Android.", "Restart it: `adb reboot`.")
        }
        _ => {
            return Failure::failed(format!("adb refused: {said}."))
                .hint("`tapdeck doctor --platform android` checks the server and the device.");
        }
    };
    Failure::new(Code::DeviceNotFound, message).hint(hint).reason(AWAY)
}

/// One device of a server.
#[derive(Clone)]
pub struct Adb {
    pub server: AdbServer,
    pub serial: String,
}

#[derive(Debug, Default)]
pub struct Ran {
    pub out: Vec<u8>,
    pub errors: Vec<u8>,
    pub code: u8,
}

impl Ran {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.out).into()
    }

    /// All that it printed.
    pub fn said(&self) -> String {
        format!("{}{}", self.text(), String::from_utf8_lossy(&self.errors)).trim().into()
    }
}

/// A command line on which the device's shell sees exactly these words.
pub fn words<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    words.into_iter().map(|word| text::shell_quote(word.as_ref())).join(" ")
}

const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const EXIT: u8 = 3;
const CLOSE_STDIN: u8 = 4;
/// adbd reads a frame into a buffer of 4 kB on old devices.
const LARGEST_FRAME: usize = 4_000;

impl Adb {
    /// Nothing has reached the device if choosing it fails.
    pub async fn open(&self, service: &str) -> Result<TcpStream> {
        let stream =
            self.server.open(&format!("host:transport:{}", self.serial)).await.map_err(unsent)?;
        self.server.request(stream, service).await
    }

    /// Returns when the server lists the device as usable.
    pub async fn until_present(&self) {
        loop {
            if let Ok(mut tracking) = self.server.open("host:track-devices").await {
                while let Ok(list) = read_string(&mut tracking).await {
                    if read_list(&list)
                        .iter()
                        .any(|listed| listed.serial == self.serial && listed.state == "device")
                    {
                        return;
                    }
                }
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// Lets the device reach a port of the adb server's machine at its own localhost.
    pub async fn reverse(&self, port: u16) -> Result<()> {
        read_status(&mut self.open(&format!("reverse:forward:tcp:{port};tcp:{port}")).await?).await
    }

    /// Runs a command on a terminal, and gives all that it prints.
    pub async fn exec(&self, command: &str) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        self.open(&format!("exec:{command}"))
            .await?
            .take(LARGEST_OUTPUT)
            .read_to_end(&mut output)
            .await
            .map_err(|_| cut_off())?;
        self.server.wire().received(PROTOCOL, "exec", Bytes(&output));
        Ok(output)
    }

    pub async fn run(&self, command: &str, input: &[u8]) -> Result<Ran> {
        let mut stream = self.open(&format!("shell,v2,raw:{command}")).await?;
        if !input.is_empty() {
            self.server.wire().sent(PROTOCOL, "stdin", Bytes(input));
        }
        let running = async {
            let frames = input
                .chunks(LARGEST_FRAME)
                .map(|chunk| (STDIN, chunk))
                .chain((!input.is_empty()).then_some((CLOSE_STDIN, &[][..])));
            for (kind, data) in frames {
                stream
                    .write_all(&[&[kind], &(data.len() as u32).to_le_bytes()[..], data].concat())
                    .await?;
            }
            let (mut ran, mut stream) =
                (Ran::default(), tokio::io::BufReader::new(stream).take(LARGEST_OUTPUT));
            loop {
                let (kind, length) = (stream.read_u8().await?, stream.read_u32_le().await?);
                let into = match kind {
                    EXIT => {
                        return std::io::Result::Ok(Ran { code: stream.read_u8().await?, ..ran });
                    }
                    STDOUT => &mut ran.out,
                    _ => &mut ran.errors,
                };
                (&mut stream).take(length.into()).read_to_end(into).await?;
            }
        };
        // A script on the input may type for as long as its text takes.
        let limit = ENDS_WITHIN + Duration::from_millis(50) * input.len() as u32;
        let stuck = |_| {
            Failure::failed("The device does not answer.").hint("Unlock it, or plug it in again.")
        };
        let ran =
            tokio::time::timeout(limit, running).await.map_err(stuck)?.map_err(|_| cut_off())?;
        let said = format_args!("{}{}", Bytes(&ran.out), Bytes(&ran.errors));
        self.server.wire().received(PROTOCOL, format_args!("exit {}", ran.code), said);
        Ok(ran)
    }

    /// What a command prints, if it succeeds.
    pub async fn shell(&self, command: &str) -> Result<String> {
        match self.run(command, &[]).await? {
            ran @ Ran { code: 0, .. } => Ok(ran.text()),
            ran => Err(complaint(
                command.split(' ').next().unwrap_or_default().trim_matches('\''),
                ran.said().as_bytes(),
            )),
        }
    }

    /// For tools that report a mistake only by printing it. The script goes on the input,
    /// because adbd writes command lines to the device's log.
    pub async fn quietly(&self, tool: &str, script: &str) -> Result<()> {
        let ran = self.run("sh", format!("{{\n{script}\n}} </dev/null\n").as_bytes()).await?;
        if ran.code == 0 && ran.said().is_empty() {
            Ok(())
        } else {
            Err(complaint(tool, ran.said().as_bytes()))
        }
    }
}
