//! The rules for each command. No `match` here has a catch-all arm, so a new command does not
//! compile until it has been given its rules.

use std::time::Duration;

use super::checking::Wait;
use super::device::{
    Cookies, DeviceCommand, Install, InstallSource, Metro, Open, Relayed, Setting, Tabs, WebStorage,
};
use super::looking::Then;
use super::{Capability, Command, DeviceChoice, Invocation, Route};
use crate::secrets;

/// How long an action waits for its target.
pub const ACTION_TIMEOUT: Duration = Duration::from_secs(5);
const WAIT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a person may take to answer.
pub const PERSON_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// How long it waits if it has no `--timeout`.
    pub timeout: Duration,
    /// As a script's step it waits as long as an action does, though in the shell it answers at
    /// once.
    pub waits_in_scripts: bool,
    pub recorded: Recorded,
    pub secrecy: Secrecy,
    pub needs: Option<Capability>,
    pub agent: AgentAccess,
    pub lessee: LesseeAccess,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recorded {
    Never,
    Always,
    /// Not if the script already ends in the same line, which the session may have written itself.
    UnlessRepeated,
}

/// Which of a command's text may be secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Secrecy {
    Public,
    /// Its text goes into a field, and is hidden until that field is known not to take passwords.
    Entered {
        by_agents: bool,
    },
    /// The argument in `field` is a credential, and is recorded as a variable with this name.
    Credential {
        field: &'static str,
        value: String,
        variable: String,
    },
    /// Its text answers a prompt, which may be asking for a password.
    PromptAnswer {
        text: String,
        variable: Option<String>,
    },
}

/// What an agent that has joined over MCP may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentAccess {
    Allowed,
    /// It destroys state, so in a person's session it needs their yes.
    WithConsent,
    Withheld,
}

/// What a client of `tapdeck serve` may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LesseeAccess {
    Allowed,
    /// It reaches the host's own files, network or other devices.
    Refused,
    RefusedWithFlag(&'static str),
}

impl Policy {
    const fn new(
        timeout: Duration,
        recorded: Recorded,
        agent: AgentAccess,
        lessee: LesseeAccess,
    ) -> Self {
        Self {
            timeout,
            waits_in_scripts: false,
            recorded,
            secrecy: Secrecy::Public,
            needs: None,
            agent,
            lessee,
        }
    }

    fn needing(self, capability: Capability) -> Self {
        Self { needs: Some(capability), ..self }
    }

    fn waiting(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    fn patient(self) -> Self {
        Self { waits_in_scripts: true, ..self }
    }

    fn hiding(self, secrecy: Secrecy) -> Self {
        Self { secrecy, ..self }
    }
}

/// Who may run a command. Every arm below has to say.
#[derive(Clone, Copy)]
struct Access(AgentAccess, LesseeAccess);

const ANYONE: Access = Access(AgentAccess::Allowed, LesseeAccess::Allowed);
const WITH_CONSENT: Access = Access(AgentAccess::WithConsent, LesseeAccess::Allowed);
const NO_AGENT: Access = Access(AgentAccess::Withheld, LesseeAccess::Allowed);
const NO_LESSEE: Access = Access(AgentAccess::Allowed, LesseeAccess::Refused);
const OWNER_ONLY: Access = Access(AgentAccess::Withheld, LesseeAccess::Refused);

const TYPED: Secrecy = Secrecy::Entered { by_agents: true };

const fn action(Access(agent, lessee): Access) -> Policy {
    Policy::new(ACTION_TIMEOUT, Recorded::Always, agent, lessee)
}

const fn check(Access(agent, lessee): Access) -> Policy {
    Policy::new(Duration::ZERO, Recorded::Always, agent, lessee)
}

const fn read(Access(agent, lessee): Access) -> Policy {
    Policy::new(Duration::ZERO, Recorded::Never, agent, lessee)
}

impl Invocation {
    pub fn policy(&self) -> Policy {
        let policy = policy_of(&self.command);
        match detour(&self.device) {
            Some(flag) if policy.lessee != LesseeAccess::Refused => {
                Policy { lessee: LesseeAccess::RefusedWithFlag(flag), ..policy }
            }
            _ => policy,
        }
    }
}

fn policy_of(command: &Command) -> Policy {
    match command {
        Command::ListSessions
        | Command::SaveScript(_)
        | Command::ListDevices
        | Command::Capabilities
        | Command::Export
        | Command::Snapshot(_)
        | Command::Logs(_)
        | Command::Requests(_)
        | Command::Har
        | Command::Events(_) => read(ANYONE),
        // `diff` adds only a comparison of files to `snapshot`.
        Command::DiffSnapshot(_) | Command::DiffScreenshot(_) => read(NO_AGENT),
        Command::Get(..) => read(ANYONE).patient(),
        Command::Find(find) => match find.then {
            Then::List | Then::Get(_) => read(ANYONE),
            Then::Exists => check(ANYONE),
            Then::Wait => check(ANYONE).waiting(WAIT_TIMEOUT),
            Then::Press | Then::Focus => action(ANYONE),
            Then::Fill(_) | Then::Append(_) => action(ANYONE).hiding(TYPED),
        }
        .patient(),
        Command::Screenshot(_) => read(ANYONE).needing(Capability::Screenshot),
        Command::ReadDialog => read(ANYONE).patient().needing(Capability::Alert),
        Command::WaitForDialog => {
            check(ANYONE).waiting(WAIT_TIMEOUT).patient().needing(Capability::Alert)
        }

        Command::Press(_) | Command::Focus(_) | Command::Key(_) => action(ANYONE),
        Command::LongPress(_) => action(ANYONE).needing(Capability::Longpress),
        Command::Hover(_) => action(ANYONE).needing(Capability::Hover),
        Command::Fill(..) | Command::Type(_) => action(ANYONE).hiding(TYPED),
        Command::Paste(_) => action(ANYONE).hiding(Secrecy::Entered { by_agents: false }),
        Command::Enter => action(ANYONE).needing(Capability::Keyboard),
        Command::Select { .. } => action(ANYONE).needing(Capability::Select),
        Command::Upload { .. } => action(ANYONE).needing(Capability::Upload),
        Command::Scroll(_) => action(ANYONE).needing(Capability::Scroll),
        Command::Swipe(_) => action(ANYONE).needing(Capability::Swipe),
        Command::Gesture(_) => action(ANYONE).needing(Capability::Gesture),

        Command::Wait(Wait::Time(_) | Wait::Stable(_) | Wait::Until(_)) => {
            check(ANYONE).waiting(WAIT_TIMEOUT)
        }
        Command::Is(_) => check(ANYONE).patient(),

        Command::Ask(_) | Command::WaitForHandback => read(ANYONE).waiting(PERSON_TIMEOUT),
        Command::Supervise(_) | Command::Local(_) => read(OWNER_ONLY),
        Command::Boot { .. } => action(ANYONE).needing(Capability::Boot),
        Command::Shutdown => action(NO_LESSEE).needing(Capability::Shutdown),
        Command::Device(command) => device_policy(command),
    }
}

fn device_policy(command: &DeviceCommand) -> Policy {
    use {Capability as Needs, DeviceCommand as Device};
    match command {
        Device::Open(open) => Policy { lessee: open_for_lessee(open), ..action(ANYONE) },
        Device::Close { .. } => action(WITH_CONSENT),
        Device::Back(_) => action(ANYONE).needing(Needs::Back),
        Device::Reload => action(ANYONE).needing(Needs::Reload),
        Device::AppState => read(ANYONE).needing(Needs::Appstate),
        Device::Components { .. } => read(ANYONE).needing(Needs::Components),
        Device::AnswerDialog(answer) => {
            let prompt = |text| Secrecy::PromptAnswer { text, variable: answer.record_as.clone() };
            let secrecy = answer.text.clone().map_or(Secrecy::Public, prompt);
            action(ANYONE).patient().hiding(secrecy).needing(Needs::Alert)
        }
        Device::KeyboardStatus => read(ANYONE).needing(Needs::Keyboard),
        Device::DismissKeyboard => action(ANYONE).needing(Needs::Keyboard),
        Device::Tabs(Tabs::List) => read(ANYONE).needing(Needs::Tabs),
        Device::Tabs(Tabs::Switch(_) | Tabs::Close(_)) => {
            Policy { recorded: Recorded::UnlessRepeated, ..action(ANYONE).needing(Needs::Tabs) }
        }
        Device::Mock(_) | Device::Unmock => action(ANYONE),
        Device::Perf(_) => read(ANYONE).needing(Needs::Perf),
        Device::StartFilm(_) | Device::StopFilm => read(ANYONE).needing(Needs::Record),

        Device::Viewport(_) => action(ANYONE).needing(Needs::Viewport),
        Device::Turn(_) => action(ANYONE).needing(Needs::Orientation),
        Device::ReadClipboard => read(ANYONE).needing(Needs::Clipboard),
        Device::WriteClipboard(_) => action(ANYONE).needing(Needs::Clipboard),
        Device::Setting(setting) => {
            let wipes = matches!(setting, Setting::ClearAppState { .. });
            action(if wipes { WITH_CONSENT } else { ANYONE }).needing(Needs::Settings)
        }
        Device::Cookies(cookies) => match cookies {
            Cookies::List => read(ANYONE),
            Cookies::Set { name, value, http_only } => action(ANYONE).hiding(stored(
                name,
                value,
                *http_only || secrets::is_credential(name, value),
            )),
            Cookies::Delete(_) => action(ANYONE),
            Cookies::Clear => action(WITH_CONSENT),
        }
        .needing(Needs::Cookies),
        Device::Storage(_, storage) => match storage {
            WebStorage::List | WebStorage::Get(_) => read(ANYONE),
            WebStorage::Set { name, value } => {
                action(ANYONE).hiding(stored(name, value, secrets::is_token_name(name)))
            }
            WebStorage::Delete(_) => action(ANYONE),
            WebStorage::Clear => action(WITH_CONSENT),
        }
        .needing(Needs::Storage),

        Device::Apps { .. } => read(ANYONE).needing(Needs::Apps),
        Device::Install(Install { source, afresh, .. }) => match source {
            InstallSource::File(_) if *afresh => action(ANYONE).needing(Needs::Reinstall),
            InstallSource::File(_) => action(ANYONE).needing(Needs::Install),
            InstallSource::Url(_) => action(NO_LESSEE).needing(Needs::InstallFromSource),
        },
        // Installing a helper and evicting a debugger are the person's to allow.
        Device::Prepare(_) => read(OWNER_ONLY).needing(Needs::Prepare),
        Device::Metro(Metro::Attach) => read(OWNER_ONLY).needing(Needs::Metro),
        Device::Metro(Metro::Reload(_)) => action(NO_LESSEE).needing(Needs::Metro),
        Device::HardwareButton(_) => action(ANYONE).needing(Needs::HardwareButton),
        Device::RemoteButton(_) => action(ANYONE).needing(Needs::TvRemote),
        Device::Home => action(ANYONE).needing(Needs::Home),
        Device::AppSwitcher => action(ANYONE).needing(Needs::AppSwitcher),
        Device::ActionButton => action(ANYONE).needing(Needs::ActionButton),
        Device::Push { .. } => action(ANYONE).needing(Needs::Push),
        Device::AppEvent(_) => action(ANYONE).needing(Needs::TriggerAppEvent),
        Device::Fold { .. } => action(ANYONE).needing(Needs::Fold),
        Device::Shake => action(ANYONE).needing(Needs::Shake),
        Device::DismissOverlay | Device::DevMenu => action(ANYONE).needing(Needs::ReactNative),
        // Their arguments are not checked here, and may name any file.
        Device::Relayed(Relayed::Runtime) => action(OWNER_ONLY).needing(Needs::Runtime),
        Device::Relayed(Relayed::Audio) => read(OWNER_ONLY).needing(Needs::Audio),
        Device::Relayed(Relayed::Trace) => read(OWNER_ONLY).needing(Needs::Trace),
        Device::Relayed(Relayed::Debug) => read(OWNER_ONLY).needing(Needs::Debug),
        Device::Relayed(Relayed::Artifacts) => read(OWNER_ONLY).needing(Needs::Artifacts),
    }
}

fn stored(name: &str, value: &str, is_credential: bool) -> Secrecy {
    match is_credential {
        true => Secrecy::Credential { field: "value", value: value.into(), variable: name.into() },
        false => Secrecy::Public,
    }
}

/// Every field is named, so that a new flag of `open` has to be judged here.
fn open_for_lessee(open: &Open) -> LesseeAccess {
    let Open {
        headed,
        // These are the flags that write.
        launch_console: _,
        save_script: _,
        wire_log: _,
        // The server checks where these lead.
        app: _,
        url: _,
        launch_url: _,
        metro: _,
        // These stay on the leased device.
        force: _,
        relaunch: _,
        launch_args: _,
        as_phone: _,
    } = open;
    headed
        .then_some("headed")
        .or(open.flag_that_writes())
        .map_or(LesseeAccess::Allowed, LesseeAccess::RefusedWithFlag)
}

/// A flag that would lead past the leased device. The server overwrites the other choices.
fn detour(choice: &DeviceChoice) -> Option<&'static str> {
    choice.route.flag_not_in(&Route::default())
}
