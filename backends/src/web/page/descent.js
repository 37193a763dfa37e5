// Follows each input through the timers and requests that it starts, to tell what it has led to from
// what was going on anyway.

/** For this long after an input, the probe hears where each change comes from. */
const FOLLOWED_MS = 10_000;
/** Events closer together than this belong to one input. */
const ONE_INPUT_MS = 30;
/** Code of unknown descent that runs this soon after the input's own is taken to go on from it. */
const GOES_ON_MS = 1000;
/** The same for the loading of the page, whose scripts may be slow to arrive. */
const LOADS_ON_MS = 10_000;
/** Timers that add up to more than this are a clock, and no part of an answer to the input. */
const LONGEST_WAIT_MS = 3000;
/** A longer timer of a page that is loading ends a toast, or begins to poll. */
const LONGEST_SETUP_MS = 2500;
const FRAME_MS = 16;

/**
 * @typedef {object} Descent
 * @property {number} input The input that it comes from; 0 for the loading of the page.
 * @property {number} waited The delays of the timers on its way, in all.
 * @property {boolean} isDoubtful It repeats, or nothing suggests that it comes from that input.
 * @property {boolean} [isGuessed] Only its time suggests that it does.
 */

let input = 0;
let inputAt = -Infinity;
let ownAt = clock();
/** @type {Descent | null} */
let running = null;
/** @type {boolean | null} What the probe last heard: whether the running code is the input's own. */
let announced = null;
let handovers = 0;
/** @type {Map<number, Descent>} */
const pendingTimers = new Map();
/** @type {number[]} The waits of the input's timers that have fired. */
let firedWaits = [];
let firedSinceLoad = 0;
/** What a callback sets off, such as a render, runs in tasks that are queued before our message. */
const afterTasks = new MessageChannel();

/** @param {Descent} descent @param {number} origin */
const comesFrom = (descent, origin) =>
  descent.input === origin && !descent.isDoubtful && descent.waited <= LONGEST_WAIT_MS;
const isOwn = (/** @type {Descent} */ descent) => comesFrom(descent, input);
const isLoading = (/** @type {Descent} */ descent) => comesFrom(descent, 0);

/** @returns {Descent} */
const currentDescent = () =>
  running ?? {
    input,
    waited: 0,
    isDoubtful: clock() - ownAt > (input > 0 ? GOES_ON_MS : LOADS_ON_MS),
    isGuessed: true,
  };

/** @param {Descent | null} descent */
function runAs(descent) {
  running = descent;
  const isCertain = descent && isOwn(descent) && !descent.isGuessed;
  if (isCertain) ownAt = clock();
  const isNews = descent && clock() - inputAt < FOLLOWED_MS;
  const verdict = isNews && (descent.input !== input || isCertain) ? descent.input === input : null;
  if (verdict !== announced) say({ isOwn: verdict });
  announced = verdict;
}

const handOver = () => afterTasks.port2.postMessage((handovers += 1));

afterTasks.port1.addEventListener('message', (event) => {
  if (event.data === handovers) runAs(null);
});
afterTasks.port1.start();

/** For code that goes on in this task and its microtasks. @param {Descent} descent */
function resume(descent) {
  runAs(descent);
  handOver();
}

/** @param {Event} event */
function noteInput(event) {
  // Of the events that scripts make, only the probe's own come while nothing else is running.
  if (!event.isTrusted && (running !== null || event.type !== 'change')) return;
  const begins = event.type === 'pointerdown' || event.type === 'keydown';
  if (begins || clock() - inputAt > ONE_INPUT_MS) {
    [input, firedWaits, firedSinceLoad, announced] = [input + 1, [], 0, null];
    say({ input });
  }
  inputAt = clock();
  resume({ input, waited: 0, isDoubtful: false });
}

/** The rest of an input that has begun. @param {Event} event */
function noteMoreInput(event) {
  if (event.isTrusted) resume({ input, waited: 0, isDoubtful: false });
}

for (const type of ['pointerdown', 'keydown', 'beforeinput', 'change', 'wheel'])
  listen(type, noteInput, { capture: true, passive: true });
for (const type of ['pointerup', 'click', 'keyup', 'input', 'drop'])
  listen(type, noteMoreInput, { capture: true, passive: true });

/** @param {number} delay @param {boolean} repeats @returns {Descent} */
function descentAfter(delay, repeats) {
  const from = currentDescent();
  return { ...from, waited: from.waited + delay, isDoubtful: from.isDoubtful || repeats };
}

/** @param {Function} callback @param {Descent} descent @param {() => void} [beforehand] */
const carrying = (callback, descent, beforehand) =>
  /** @this {unknown} @param {unknown[]} given */
  function (...given) {
    beforehand?.();
    runAs(descent);
    try {
      return Reflect.apply(callback, this, given);
    } finally {
      handOver();
    }
  };

for (const name of ['setTimeout', 'setInterval']) {
  intercept(window, name, (start, [callback, delay, ...rest]) => {
    if (typeof callback !== 'function') return start(callback, delay, ...rest);
    const descent = descentAfter(Math.max(Number(delay) || 0, 1), name === 'setInterval');
    const fire = () => {
      if (!pendingTimers.delete(id)) return;
      if (isOwn(descent)) firedWaits.push(descent.waited);
      if (isLoading(descent) && descent.waited <= LONGEST_SETUP_MS)
        firedSinceLoad = Math.max(firedSinceLoad, descent.waited);
    };
    const id = start(carrying(callback, descent, fire), delay, ...rest);
    if (isOwn(descent) || isLoading(descent)) pendingTimers.set(id, descent);
    return id;
  });
}
intercept(window, 'requestAnimationFrame', (request, [callback]) =>
  request(
    typeof callback === 'function' ? carrying(callback, descentAfter(FRAME_MS, false)) : callback,
  ),
);
for (const name of ['clearTimeout', 'clearInterval']) {
  intercept(window, name, (clear, [id]) => {
    pendingTimers.delete(id);
    clear(id);
  });
}

onMessage(({ asksForTimers }) => {
  if (!asksForTimers) return;
  const waits = (/** @type {(descent: Descent) => boolean} */ test) =>
    [...pendingTimers.values()].filter(test).map((descent) => descent.waited);
  const own = { fired: [...new Set(firedWaits)], pending: waits(isOwn), hasInput: input > 0 };
  say({ timers: { ...own, firedSinceLoad, pendingSinceLoad: waits(isLoading) } });
});

/** Says what a request or message comes from, just before the browser tells of it. */
function announceSending() {
  const descent = currentDescent();
  const own = input === 0 ? 'load' : { input: Math.round(descent.waited) };
  say({ sends: isOwn(descent) ? own : 'background' });
  return descent;
}

/** @param {Promise<unknown>} promise @param {Descent} descent */
const resuming = (promise, descent) => promise.finally(() => resume(descent));

intercept(window, 'fetch', (proceed, given) => {
  const descent = announceSending();
  return resuming(proceed(...given), descent);
});
for (const name of ['json', 'text', 'arrayBuffer', 'blob'])
  intercept(Response.prototype, name, (proceed) => resuming(proceed(), currentDescent()));

intercept(XMLHttpRequest.prototype, 'send', (proceed, given, request) => {
  const descent = announceSending();
  request.addEventListener('readystatechange', () => resume(descent), { capture: true });
  return proceed(...given);
});
intercept(WebSocket.prototype, 'send', (proceed, given) => {
  announceSending();
  return proceed(...given);
});
