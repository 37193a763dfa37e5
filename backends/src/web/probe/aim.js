// Measures a target just before input, and holds back input that would reach anything else.

/** How long a target that may be animated is watched for movement. */
const WATCHED_MS = 50;
/** Scripts that move things on a timer rarely pause for longer. */
const RESTYLED_MS = 120;
const GUARD_EXPIRES_MS = 15_000;
const GUARDED = [
  'pointerdown',
  'mousedown',
  'pointerup',
  'mouseup',
  'touchend',
  'click',
  'auxclick',
  'dblclick',
  'contextmenu',
  'beforeinput',
];
const TYPED_AS_A_WHOLE = /^(?:date|time|datetime-local|month|week|color|range)$/;

/**
 * @type {{receivers: Element[], armedAt: number, outcome: 'armed' | 'reached' | 'held' | 'cut'} |
 *   null}
 */
let guard = null;

/** @param {number} id */
function nodeById(id) {
  const node = knownById.get(id)?.node;
  return node?.isConnected ? node : null;
}

/** Hidden frames draw nothing, so a timer stands by. @returns {Promise<unknown>} */
const nextFrame = () =>
  new Promise((resolve) => {
    requestAnimationFrame(resolve);
    setTimeout(resolve, 100);
  });

/** @param {Element} element */
const takesPresses = (element) => getComputedStyle(element).pointerEvents !== 'none';
/** @param {Element} element */
const isGroup = (element) => element instanceof SVGGElement;

/**
 * The elements on which a press counts as a press on this node.
 * @param {Node} node
 * @returns {Element[]}
 */
function receiversOf(node) {
  if (!(node instanceof Element))
    return lineageOf(parentOf(node))
      .filter((outer) => getComputedStyle(outer).display !== 'contents')
      .slice(0, 1)
      .flatMap(receiversOf);
  // In a drawing, a caption lets presses through to the shape that it is grouped with.
  if (node instanceof SVGElement && node.textContent && !takesPresses(node))
    return [node, ...lineageOf(node).filter(takesPresses).slice(0, 1).filter(isGroup)];
  const isField = node.matches('input, textarea, select') || hasEditContext(node);
  if (!isField) return [node];
  const labels =
    'labels' in node ? [.../** @type {NodeListOf<Element>} */ (node.labels ?? [])] : [];
  const isPressed = node instanceof HTMLInputElement && /^(?:checkbox|radio|file)$/.test(node.type);
  if (isPressed && labels.length > 0) return [node, ...labels];
  const drawing = drawingOf(node) ?? (isPressed && areaOf(node) <= 1 ? parentOf(node) : null);
  if (!drawing) return [node, ...labels];
  // An editor's input follows the caret, and is no place to aim at.
  return isProxy(node) ? [drawing, node, ...labels] : [node, drawing, ...labels];
}

/** @param {Node} node @returns {DOMRect[]} */
function boxesOf(node) {
  const own =
    node instanceof Element
      ? receiversOf(node).flatMap((receiver) => [...receiver.getClientRects()])
      : [];
  const sized = own.filter((box) => box.width * box.height > 1);
  if (sized.length > 0) return sized.slice(0, 8);
  // Text has no box of its own, nor has an element whose children all float.
  range.selectNodeContents(node);
  return [...range.getClientRects(), ...own].slice(0, 8);
}

/** @param {Node} node */
function middleOf(node) {
  const [box] = boxesOf(node);
  return box ? `${(box.x + box.width / 2).toFixed(1)} ${(box.y + box.height / 2).toFixed(1)}` : '';
}

/** @param {Animation} animation */
function mayMoveThings(animation) {
  const paintOnly =
    /color$|^(?:opacity|boxShadow|filter|fill|stroke.*|background.*|outline.*|offset|computedOffset|easing|composite)$/i;
  const { effect } = animation;
  const moves = (/** @type {object} */ frame) =>
    Object.keys(frame).some((property) => !paintOnly.test(property));
  return (
    animation.playState === 'running' &&
    effect instanceof KeyframeEffect &&
    !effect.pseudoElement &&
    effect.getKeyframes().some(moves)
  );
}

/** @param {Node} node @param {boolean} prove Wait a frame if the page is unsettled. */
async function isMoving(node, prove) {
  noteMutations(observer.takeRecords());
  const lineage = lineageOf(node instanceof Element ? node : parentOf(node));
  const start = performance.now();
  const own = lineage.some(
    (outer) =>
      start - (styledAt.get(outer) ?? -Infinity) < RESTYLED_MS ||
      outer.getAnimations().some(mayMoveThings),
  );
  const others = prove && document.getAnimations().some(mayMoveThings);
  if (!own && !others && !(prove && unsettled)) return false;
  const before = middleOf(node);
  for (let frames = 1; ; frames += 1) {
    const batch = batches;
    await nextFrame();
    if (middleOf(node) !== before) return true;
    // An animation's first frame often moves nothing.
    const unsure = frames < 2 && (others || batches !== batch);
    if (!unsure && !(own && performance.now() - start < WATCHED_MS)) return false;
  }
}

/** @param {number} id @param {ScrollLogicalPosition | null} reveal @param {boolean} proveRest */
async function locate(id, reveal, proveRest) {
  const node = nodeById(id);
  if (!node) return null;
  const receivers = receiversOf(node);
  if (reveal) {
    const shown =
      receivers.find((receiver) => receiver.getBoundingClientRect().width > 1) ?? receivers[0];
    shown?.scrollIntoView({ block: reveal, inline: reveal, behavior: 'instant' });
    unsettle();
  }
  const moving = await isMoving(node, proveRest);
  const boxes = (
    node instanceof Element && isFrame(node) ? [contentBoxOf(node)] : boxesOf(node)
  ).map(({ x, y, width, height }) => ({ x, y, width, height }));
  const [middle] = hit(
    boxes.slice(0, 1).map(({ x, y, width, height }) => ({ x: x + width / 2, y: y + height / 2 })),
  );
  return node.isConnected
    ? {
        boxes,
        receivers: receivers.map((receiver) => know(receiver).id),
        moving,
        middle: middle?.lineage ?? [],
      }
    : null;
}

/** @param {Element} element */
const isFrame = (element) => element.localName === 'iframe' || element.localName === 'frame';

/** Where a frame's own page is drawn, and at what scale. @param {Element} frame */
function contentBoxOf(frame) {
  const outer = frame.getBoundingClientRect();
  const style = getComputedStyle(frame);
  const { offsetWidth } = /** @type {HTMLElement} */ (frame);
  const scale = outer.width / (offsetWidth || 1);
  const [left, top, right, bottom] = [
    style.paddingLeft,
    style.paddingTop,
    style.paddingRight,
    style.paddingBottom,
  ].map(parseFloat);
  return {
    x: outer.x + (frame.clientLeft + left) * scale,
    y: outer.y + (frame.clientTop + top) * scale,
    width: (frame.clientWidth - left - right) * scale,
    height: (frame.clientHeight - top - bottom) * scale,
    scale,
  };
}

/** @param {number} x @param {number} y @returns {Element | null} */
function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  while (element) {
    const shadow = shadowOf(element);
    const inner = shadow?.elementFromPoint(x, y);
    if (inner && inner !== element && inner.getRootNode() === shadow) element = inner;
    // Slotted text answers as its host, although a press on it passes through the slot.
    else return (shadow && slotAt(shadow, x, y)) ?? element;
  }
  return null;
}

/** @param {ShadowRoot} shadow @param {number} x @param {number} y */
function slotAt(shadow, x, y) {
  const covers = (/** @type {Node} */ node) =>
    node instanceof Text &&
    boxesOf(node).some((box) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom);
  return [...shadow.querySelectorAll('slot')].find((slot) => slot.assignedNodes().some(covers));
}

/** @param {{x: number, y: number}[]} points */
function hit(points) {
  return points.map(({ x, y }) => {
    const element = elementAt(x, y);
    const box = element && isFrame(element) ? contentBoxOf(element) : null;
    const inside = box && { x: (x - box.x) / box.scale, y: (y - box.y) / box.scale };
    return { lineage: lineageOf(element).map((outer) => know(outer).id), inside };
  });
}

/** With no id, any input that reaches this frame is a miss. @param {number | null} id */
function arm(id) {
  const node = id === null ? null : nodeById(id);
  guard = {
    receivers: node ? receiversOf(node) : [],
    armedAt: performance.now(),
    outcome: 'armed',
  };
}

function disarm() {
  const outcome = guard?.outcome ?? 'armed';
  guard = null;
  return outcome;
}

/** @param {Event} event */
function judgeInput(event) {
  if (!guard || !event.isTrusted || performance.now() - guard.armedAt > GUARD_EXPIRES_MS) return;
  // The first of two presses may take the element away, and leave its neighbour under the pointer.
  if (guard.outcome === 'armed' || (guard.outcome === 'reached' && event.type === 'pointerdown')) {
    const missed = guard.outcome === 'armed' ? 'held' : 'cut';
    const reached = lineageOf(
      event instanceof MouseEvent ? elementAt(event.clientX, event.clientY) : focusedElement(),
    );
    guard.outcome = guard.receivers.some(
      (receiver) => reached.includes(receiver) && !receiver.matches(':disabled'),
    )
      ? 'reached'
      : missed;
  }
  if (guard.outcome === 'held' || guard.outcome === 'cut') {
    event.preventDefault();
    event.stopImmediatePropagation();
  }
}

function watchInput() {
  for (const type of GUARDED) addEventListener(type, judgeInput, { capture: true });
}

/** @param {number} id */
function focusOn(id) {
  const node = nodeById(id);
  if (!(node instanceof HTMLElement || node instanceof SVGElement)) return false;
  node.focus();
  return lineageOf(focusedElement()).includes(node);
}

/** @param {Element} field */
function announceChange(field) {
  field.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  field.dispatchEvent(new Event('change', { bubbles: true }));
}

/**
 * Gets a field ready for its new text. Pickers ignore typed text, so they are set here.
 * @param {number} id @param {string} text
 * @returns {'unfocused' | 'malformed' | 'set' | 'selected' | 'editor' | 'apple-editor'}
 */
function beginFill(id, text) {
  const field = nodeById(id);
  if (field instanceof HTMLInputElement && TYPED_AS_A_WHOLE.test(field.type)) {
    const trial = /** @type {HTMLInputElement} */ (field.cloneNode());
    trial.value = text.trim();
    if (trial.value !== text.trim().toLowerCase() && trial.value !== text.trim())
      return 'malformed';
    field.focus();
    field.value = trial.value;
    announceChange(field);
    return 'set';
  }
  if (!field || !focusOn(id)) return 'unfocused';
  const isPlain = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  // An editor may have only part of its text in the page, so it is asked to select all by its key.
  if (!isPlain || isProxy(field))
    return navigator.platform.startsWith('Mac') ? 'apple-editor' : 'editor';
  field.select();
  arm(id);
  return 'selected';
}

/** @param {number} id @param {number} choice */
function choose(id, choice) {
  const picker = nodeById(id);
  if (!(picker instanceof HTMLSelectElement) || !picker.options[choice]) return false;
  picker.focus();
  picker.options[choice].selected = true;
  announceChange(picker);
  return true;
}
