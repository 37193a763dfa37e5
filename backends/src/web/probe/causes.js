// Keeps what the latest input has changed apart from what the page was changing anyway.

/** An element that changes this often with no input between does so by itself. */
const CHANGES_OF_A_FEED = 3;
/** A label may be made of text that lies this far inside its element. */
const LEVELS_OF_A_LABEL = 4;

/**
 * @typedef {object} Cause
 * @property {number} at
 * @property {number} input The latest input at the time.
 * @property {number} look The latest look at the time.
 * @property {boolean} isOwn It may come from that input.
 * @property {boolean} isHandling It certainly does.
 */
/** @type {WeakMap<Node, Cause>} Of a change to the node and all that is in it. */
const causeAround = new WeakMap();
/** @type {WeakMap<Node, Cause>} Of a change to its children or text. */
const causeWithin = new WeakMap();
/** @type {WeakMap<Node, {at: number, input: number, count: number}>} */
const rhythms = new WeakMap();
let latestInput = 0;
let lookBeforeInput = 0;
let lookBeforeChange = 0;
/** @type {Event | null} */
let inputEvent = null;
/** @type {boolean | null} Whether the code that is running comes from the latest input. */
let isRunningOwn = null;
/** @type {object | null} */
let toldTimers = null;
let hasUnrelatedChanges = false;

/** @param {Node} node */
function keepsChanging(node) {
  const now = performance.now();
  const last = rhythms.get(node);
  const goesOn =
    last &&
    now - last.at < CLOCK_FORGOTTEN_MS &&
    (last.input === latestInput || last.count >= CHANGES_OF_A_FEED);
  const count = goesOn ? last.count + Number(now - last.at > 5) : 1;
  rhythms.set(node, { at: now, input: latestInput, count });
  return count > CHANGES_OF_A_FEED;
}

/** @param {WeakMap<Node, Cause>} causes @param {Node} node @param {Cause} cause */
function blame(causes, node, cause) {
  const earlier = causes.get(node);
  const stays = !cause.isOwn && earlier?.input === cause.input;
  causes.set(node, stays ? { ...earlier, at: cause.at } : cause);
}

/** @param {MutationRecord} mutation */
function noteCause({ type, target, addedNodes }) {
  // Mutations are reported after each handler, while its event is still on its way.
  const isInInput = inputEvent !== null && inputEvent.eventPhase !== Event.NONE;
  const isOwn = isInInput || (isRunningOwn ?? !keepsChanging(target));
  const cause = {
    at: Date.now(),
    input: latestInput,
    look: reports,
    isOwn,
    isHandling: isOwn && isInInput,
  };
  lookBeforeChange = reports;
  hasUnrelatedChanges ||= !isOwn;
  if (type !== 'childList') blame(causeAround, target, cause);
  for (const added of addedNodes) blame(causeAround, added, cause);
  /** @type {Node | null} */
  let outer = target;
  for (let level = 0; outer && level < LEVELS_OF_A_LABEL; level += 1) {
    blame(causeWithin, outer, cause);
    outer = outer instanceof ShadowRoot ? outer.host : outer.parentNode;
  }
}

/** Whether a change is the input's, if it is news. @param {Cause | undefined} cause */
function judge(cause) {
  if (cause?.input === latestInput) return cause.isOwn;
  // What changed between the last look and the input is seen only with the input's effect.
  return cause && cause.look >= lookBeforeInput ? cause.isHandling : undefined;
}

/** Whether any of these nodes may have been changed by the latest input. @param {number[]} ids */
function mayBeOwn(ids) {
  noteMutations(observer.takeRecords());
  return ids.some((id) => {
    const node = nodeById(id);
    // A field's state changes without a mutation.
    if (!node || node instanceof HTMLInputElement || node instanceof HTMLSelectElement) return true;

    const element = node instanceof Element ? node : parentOf(node);
    const near = [causeAround.get(node), causeWithin.get(element ?? node)].map(judge);
    if (near.some((isOwn) => isOwn !== undefined)) return near.includes(true);
    const around = lineageOf(element).map((outer) => judge(causeAround.get(outer)));
    return around.find((isOwn) => isOwn !== undefined) ?? true;
  });
}

/** @param {Event} event */
function hearPage(event) {
  const message = JSON.parse(/** @type {CustomEvent} */ (event).detail);
  if ('asks' in message || 'withdraws' in message || 'sends' in message) return tell(message);
  if ('timers' in message) return void (toldTimers = message.timers);
  noteMutations(observer.takeRecords());
  isRunningOwn = message.isOwn ?? null;
  if (!('input' in message)) return;
  [latestInput, lookBeforeInput] = [message.input, reports];
  hasUnrelatedChanges = lookBeforeChange === reports;
}

/** When each node last changed, unless it keeps changing. @param {number[]} ids */
function changeTimes(ids) {
  return ids.map((id) => {
    const node = nodeById(id);
    const element = node instanceof Element ? node : node && parentOf(node);
    if (!node || !element || isTicking(element)) return null;
    const causes = [
      causeAround.get(node),
      ...lineageOf(element).map((outer) => causeAround.get(outer)),
    ];
    return (causeWithin.get(element) ?? causes.find(Boolean))?.at ?? null;
  });
}

/** The answer waits a task, for the app to take in what has just arrived. */
async function timers() {
  await new Promise((resolve) => setTimeout(resolve));
  tellPage({ asksForTimers: true });
  return toldTimers;
}

/** @param {object} message */ function tellPage(message) {
  dispatchEvent(new CustomEvent('tapdeck-probe', { detail: JSON.stringify(message) }));
}

/** @param {Event} event */
function noteHandling(event) {
  if (event.isTrusted) inputEvent = event;
}

function watchCauses() {
  addEventListener('tapdeck-page', hearPage);
  for (const type of ['pointerdown', 'pointerup', 'click', 'keydown', 'input'])
    addEventListener(type, noteHandling, { capture: true, passive: true });
}
