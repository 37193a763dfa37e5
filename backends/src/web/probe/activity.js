// Follows what stirs the page: to prompt a look, to know when things are at rest, and to time
// frames.

/** Frames are timed for this long after the page stirs, so that an idle page stays idle. */
const FRAMES_AFTER_STIR_MS = 600;
const FRAME_REPORT_MS = 250;
/** Text that changes this often with no input between is a clock, not an effect. */
const TICKS_OF_A_CLOCK = 3;
const CLOCK_FORGOTTEN_MS = 3000;

/** @type {WeakMap<Node, number>} When each element's inline style last changed. */
const styledAt = new WeakMap();
/** @type {WeakMap<Node, {at: number, input: number, count: number, batch: number}>} */
const ticks = new WeakMap();
/** @type {number[]} Pairs of a time and a duration. */
let frameTimes = [];
/** @type {number[]} */
let longTasks = [];
let inputs = 0;
let batches = 0;
let announced = false;
let stirredAt = 0;
/** Something has happened since the last frame that may set things moving. New text does not. */
let unsettled = true;
let lastFrameAt = 0;
let reportedAt = 0;

/** @param {object} message */
function tell(message) {
  /** @type {{tapdeckTell?: (json: string) => void}} */ (globalThis).tapdeckTell?.(
    JSON.stringify(message),
  );
}

function stir() {
  stirredAt = performance.now();
  if (!lastFrameAt) {
    lastFrameAt = stirredAt;
    requestAnimationFrame(() => timeFrame(true));
  }
  if (!announced) {
    announced = true;
    tell({ stirred: true });
  }
}

/**
 * @param {boolean} first The wait for a first frame is only part of a frame, and counts only if it
 *   is long.
 */
function timeFrame(first) {
  const now = performance.now();
  const took = now - lastFrameAt;
  if (window === top && !document.hidden && (!first || took > 33))
    frameTimes.push(performance.timeOrigin + now, took);
  unsettled = false;
  const active = now - stirredAt < FRAMES_AFTER_STIR_MS;
  lastFrameAt = active ? now : 0;
  if (active) requestAnimationFrame(() => timeFrame(false));
  if (!active || took > 33 || now - reportedAt > FRAME_REPORT_MS) reportTimes();
}

function reportTimes() {
  if (frameTimes.length + longTasks.length > 0) tell({ frameTimes, longTasks });
  [frameTimes, longTasks, reportedAt] = [[], [], performance.now()];
}

/** @param {Node} node @param {Iterable<Node>} parts New markup that holds its text. */
function tick(node, parts = []) {
  const now = performance.now();
  const last = ticks.get(node);
  if (
    !last ||
    now - last.at > CLOCK_FORGOTTEN_MS ||
    (last.input !== inputs && last.count < TICKS_OF_A_CLOCK)
  ) {
    ticks.set(node, { at: now, input: inputs, count: 1, batch: batches });
  } else if (last.batch !== batches && now - last.at > 10) {
    Object.assign(last, { at: now, count: last.count + 1, batch: batches });
    for (const part of parts) ticks.set(part, last);
  }
}

/** @param {Node} node */
function isTicking(node) {
  const last = ticks.get(node);
  return (
    last !== undefined &&
    last.count >= TICKS_OF_A_CLOCK &&
    performance.now() - last.at < CLOCK_FORGOTTEN_MS
  );
}

/** @param {MutationRecord[]} mutations */
function noteMutations(mutations) {
  if (mutations.length === 0) return;
  batches += 1;
  for (const mutation of mutations) {
    const { type, target, attributeName, addedNodes, removedNodes } = mutation;
    // What a page loads with is not news, and there is a lot of it.
    if (reports > 0 || document.readyState === 'complete') noteCause(mutation);
    const owner = target instanceof ShadowRoot ? target.host : target;
    const known = knownByNode.get(owner);
    if (known && type !== 'childList') known.edited = true;
    if (known && (type === 'childList' || attributeName === 'open')) known.regrown = true;
    for (let outer = known?.parent; outer && !outer.stirredInside; outer = outer.parent)
      outer.stirredInside = true;
    unsettled ||=
      type === 'attributes' ||
      [...addedNodes, ...removedNodes].some((node) => node.nodeType === Node.ELEMENT_NODE);
    if (attributeName === 'style') styledAt.set(owner, performance.now());
    if (type === 'characterData' && owner.parentNode) tick(owner.parentNode);
    if (
      removedNodes.length > 0 &&
      addedNodes.length > 0 &&
      [...addedNodes].every((node) => !node.firstChild?.firstChild)
    )
      tick(owner, addedNodes);
  }
  stir();
}

const observer = new MutationObserver(noteMutations);

/** @param {Node} root */
function observe(root) {
  observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
}

function unsettle() {
  unsettled = true;
  stir();
}

function noteInput() {
  inputs += 1;
  stir();
}

function watchActivity() {
  observe(document);
  const options = { capture: true, passive: true };
  for (const type of ['pointerdown', 'pointerup', 'keydown', 'input'])
    addEventListener(type, noteInput, options);
  for (const type of ['focusin', 'change', 'pointerover', 'transitionend', 'animationend'])
    addEventListener(type, stir, options);
  for (const type of ['scroll', 'resize', 'toggle', 'animationstart'])
    addEventListener(type, unsettle, options);
}

new PerformanceObserver((list) => {
  for (const task of list.getEntries())
    longTasks.push(performance.timeOrigin + task.startTime + task.duration, task.duration);
  if (window === top) reportTimes();
  longTasks = [];
}).observe({ type: 'longtask' });
