// Tells the timers that an input has started from those that were running anyway.

/** For this long after an input, it matters where a change came from. */
const FOLLOWED_MS = 2000;
/** Events closer together than this belong to one input. */
const ONE_INPUT_MS = 30;

let input = 0;
let inputAt = -Infinity;
/** @type {number | null} The input from which the running timer descends. */
let running = null;
let handovers = 0;
/** What a timer sets off, such as a render, runs in tasks that are queued before our message. */
const afterTasks = new MessageChannel();

/** @param {number | null} descent */
function runAs(descent) {
  if (descent !== running) say({ isUnrelated: descent !== null });
  running = descent;
}

afterTasks.port1.addEventListener('message', (event) => {
  if (event.data === handovers) runAs(null);
});
afterTasks.port1.start();

/** @param {Event} event */
function noteInput(event) {
  const begins = event.type === 'pointerdown' || event.type === 'keydown';
  if (!event.isTrusted && running !== null) return;
  runAs(null);
  if (begins || clock() - inputAt > ONE_INPUT_MS) {
    input += 1;
    say({ input });
  }
  inputAt = clock();
}

/** @param {Function} callback */
function followed(callback) {
  const descent = running ?? input;
  return new Proxy(callback, {
    apply(run, self, given) {
      const isUnrelated = descent !== input && clock() - inputAt < FOLLOWED_MS;
      runAs(isUnrelated ? descent : null);
      try {
        return Reflect.apply(run, self, given);
      } finally {
        if (isUnrelated) afterTasks.port2.postMessage((handovers += 1));
      }
    },
  });
}

for (const name of ['setTimeout', 'setInterval']) {
  intercept(window, name, (start, [callback, ...rest]) =>
    start(typeof callback === 'function' ? followed(callback) : callback, ...rest),
  );
}
for (const type of ['pointerdown', 'pointerover', 'keydown', 'beforeinput', 'change', 'wheel'])
  listen(type, noteInput, { capture: true, passive: true });
