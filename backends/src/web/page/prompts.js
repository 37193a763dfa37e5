// A browser without a window puts up prompts that nobody can see or answer. They are asked through
// the probe instead, before the browser hears of them.

/** @type {Map<number, (accepts: boolean) => void>} */
const questions = new Map();
let asked = 0;

onMessage(({ answers, accepts }) => questions.get(answers)?.(accepts));

/**
 * @param {string} kind
 * @param {string} subject
 * @param {(withdraw: () => void) => void} [watch] Is given the way to end the question early.
 * @returns {Promise<boolean>}
 */
function ask(kind, subject, watch) {
  const id = (asked += 1);
  return new Promise((resolve) => {
    questions.set(id, resolve);
    say({ asks: id, kind, subject });
    watch?.(() => resolve(true));
  }).finally(() => {
    questions.delete(id);
    say({ withdraws: id });
  });
}

const declined = () => new DOMException('The user declined the request.', 'NotAllowedError');
const aborted = () => new DOMException('The user aborted a request.', 'AbortError');

/** An answer sets the permission, so the call then gets the browser's own reply. */
const query = navigator.permissions?.query.bind(navigator.permissions);
/** @type {Map<string, Promise<unknown>>} */
const deciding = new Map();

/** @param {string} name */
async function decide(name) {
  const status = await query?.({ name: /** @type {PermissionName} */ (name) }).catch(() => null);
  if (status?.state !== 'prompt') return;
  const decision =
    deciding.get(name) ??
    ask('permission', name, (withdraw) => status.addEventListener('change', withdraw));
  deciding.set(name, decision);
  await decision;
  deciding.delete(name);
}

/** @param {any} owner @param {string} method @param {(given: any[]) => string[]} needs */
function needingPermission(owner, method, needs) {
  intercept(owner, method, async (proceed, given) => {
    // A person answers one prompt at a time.
    await needs(given).reduce((last, name) => last.then(() => decide(name)), Promise.resolve());
    return proceed(...given);
  });
}

needingPermission(window.Notification, 'requestPermission', () => ['notifications']);
needingPermission(window.Clipboard?.prototype, 'read', () => ['clipboard-read']);
needingPermission(window.Clipboard?.prototype, 'readText', () => ['clipboard-read']);
needingPermission(window.MediaDevices?.prototype, 'getUserMedia', ([wanted]) => [
  ...(wanted?.video ? ['camera'] : []),
  ...(wanted?.audio ? ['microphone'] : []),
]);
intercept(Geolocation.prototype, 'getCurrentPosition', (proceed, given) => {
  void decide('geolocation').then(() => proceed(...given));
});

/** @type {Map<number, Promise<number>>} The browser's id for each of ours. */
const watches = new Map();
intercept(Geolocation.prototype, 'watchPosition', (proceed, given) => {
  const id = watches.size + 1;
  watches.set(
    id,
    decide('geolocation').then(() => proceed(...given)),
  );
  return id;
});
intercept(Geolocation.prototype, 'clearWatch', (proceed, [id]) => {
  void watches.get(id)?.then(proceed);
});

for (const method of ['get', 'create']) {
  intercept(window.CredentialsContainer?.prototype, method, async (proceed, given) => {
    const [options] = given;
    // A conditional request only offers passkeys in a field's autofill.
    if (!options?.publicKey || options.mediation === 'conditional') return proceed(...given);
    const watch = (/** @type {() => void} */ withdraw) =>
      options.signal?.addEventListener('abort', withdraw);
    if (options.signal?.aborted || (await ask('passkey', method, watch))) return proceed(...given);
    throw declined();
  });
}

// There is no device, screen or printer to choose, so either answer only ends the call.
for (const [owner, method] of /** @type {[string, string][]} */ ([
  ['Bluetooth', 'requestDevice'],
  ['USB', 'requestDevice'],
  ['HID', 'requestDevice'],
  ['Serial', 'requestPort'],
  ['MediaDevices', 'getDisplayMedia'],
  ['PaymentRequest', 'show'],
])) {
  intercept(Reflect.get(window, owner)?.prototype, method, async () => {
    await ask('chooser', `${owner}.${method}`);
    throw declined();
  });
}
intercept(window, 'print', () => void ask('print', document.title));

/**
 * The browser cannot be given files for its newer pickers, so a file input asks for them.
 * @param {{multiple?: boolean, webkitdirectory?: boolean}} kind
 * @returns {Promise<File[]>}
 */
function chooseFiles(kind) {
  const chooser = Object.assign(document.createElement('input'), { type: 'file' }, kind);
  return new Promise((resolve, reject) => {
    chooser.addEventListener('change', () => resolve([...(chooser.files ?? [])]));
    chooser.addEventListener('cancel', () => reject(aborted()));
    chooser.showPicker();
  });
}

/** The app gets real handles, to copies in the site's private file system. */
const scratchFolder = async () =>
  (await navigator.storage.getDirectory()).getDirectoryHandle(`.picked-${crypto.randomUUID()}`, {
    create: true,
  });

/** @param {FileSystemDirectoryHandle} folder @param {string[]} path @param {File} file
 * @returns {Promise<FileSystemFileHandle>} */
async function copyInto(folder, [name, ...below], file) {
  if (below.length > 0)
    return copyInto(await folder.getDirectoryHandle(name, { create: true }), below, file);
  const handle = await folder.getFileHandle(name, { create: true });
  await file.stream().pipeTo(await handle.createWritable());
  return handle;
}

intercept(window, 'showOpenFilePicker', async (_, [options]) => {
  const files = await chooseFiles({ multiple: Boolean(options?.multiple) });
  const folder = await scratchFolder();
  return Promise.all(files.map((file) => copyInto(folder, [file.name], file)));
});
intercept(window, 'showDirectoryPicker', async () => {
  const files = await chooseFiles({ webkitdirectory: true });
  const folder = await scratchFolder();
  await Promise.all(
    files.map((file) => copyInto(folder, file.webkitRelativePath.split('/'), file)),
  );
  const name = files[0]?.webkitRelativePath.split('/')[0] ?? 'folder';
  return folder.getDirectoryHandle(name, { create: true });
});
intercept(window, 'showSaveFilePicker', async (_, [options]) => {
  const name = options?.suggestedName ?? 'untitled';
  if (!(await ask('save', name))) throw aborted();
  return (await scratchFolder()).getFileHandle(name, { create: true });
});
