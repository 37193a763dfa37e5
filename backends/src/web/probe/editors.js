// Fields that a kit hides behind its own drawing, and editors that keep their text to themselves.

/** An editor's input is no wider than a character or two. */
const WIDEST_PROXY = 40;
const SMALLEST_DRAWING = 100;
const PASTED_MS = 400;
/** Editors prop empty lines open with these. */
const INVISIBLE_MARKS = /[\u200b\ufeff]/g;

/** @param {Element} element */
function areaOf(element) {
  const { width, height } = element.getBoundingClientRect();
  return width * height;
}

/** @param {Element} element */
const hasEditContext = (element) => Boolean(Reflect.get(element, 'editContext'));

/** @param {Element} field */
function isConcealed(field) {
  const { opacity, clip, clipPath, position } = getComputedStyle(field);
  const { width, height } = field.getBoundingClientRect();
  const wrapper = parentOf(field);
  return (
    Math.min(width, height) <= 2 ||
    opacity === '0' ||
    clip !== 'auto' ||
    /^inset\((?:50|100)%/.test(clipPath) ||
    (position === 'absolute' && width <= WIDEST_PROXY && field.localName !== 'input') ||
    (wrapper !== null && areaOf(wrapper) <= 9 && getComputedStyle(wrapper).overflow === 'hidden')
  );
}

/** It only catches the keys for an editor that draws the text. @param {Element} field */
function isProxy(field) {
  if (hasEditContext(field)) return true;
  if (!(field instanceof HTMLTextAreaElement) || !field.checkVisibility()) return false;
  return getComputedStyle(field).position === 'absolute' && isConcealed(field);
}

/**
 * What a person sees and presses in the place of a concealed field.
 * @param {Element} field
 * @returns {Element | undefined}
 */
function drawingOf(field) {
  if (!isConcealed(field) && !hasEditContext(field)) return undefined;
  const around = lineageOf(parentOf(field)).slice(0, 3);
  const drawing = around.find((outer) => areaOf(outer) >= SMALLEST_DRAWING);
  if (!drawing || drawing === document.body || drawing === document.documentElement) return;
  const others = drawing.querySelectorAll('input, select, textarea');
  const isShared = [...others].some((other) => other !== field && other.checkVisibility());
  return isShared && !isProxy(field) ? undefined : drawing;
}

/** The text of a rich editor, with one line for each block. @param {Element} editor */
function linesOf(editor) {
  let text = '';
  /** A block has ended or begun, so any further text starts a line. */
  let isAtBreak = false;
  let hasLine = false;
  /** @param {string} piece */
  const add = (piece) => {
    text += (isAtBreak && hasLine ? '\n' : '') + piece;
    [isAtBreak, hasLine] = [false, true];
  };
  /** @param {Element} element @param {boolean} keepsSpaces */
  const read = (element, keepsSpaces) => {
    for (const child of element.childNodes) {
      if (child instanceof Text) {
        const isLayout = !keepsSpaces && (isAtBreak || !hasLine) && !/[^ \t\n]/.test(child.data);
        const data = keepsSpaces ? child.data : child.data.replace(/[ \t\n]+/g, ' ');
        if (!isLayout && data) add(data.replace(INVISIBLE_MARKS, ''));
      } else if (child instanceof HTMLBRElement) {
        add('');
        isAtBreak = true;
      } else if (child instanceof HTMLElement && !isDecoration(child)) {
        const { display, whiteSpaceCollapse } = getComputedStyle(child);
        const isBlock = !display.startsWith('inline') && display !== 'contents';
        isAtBreak ||= isBlock;
        if (display !== 'none') read(child, whiteSpaceCollapse !== 'collapse');
        isAtBreak ||= isBlock;
      }
    }
  };
  read(editor, getComputedStyle(editor).whiteSpaceCollapse !== 'collapse');
  return text;
}

/** Such as a placeholder, which is in the editor and not in its text. @param {HTMLElement} part */
const isDecoration = (part) =>
  !part.isContentEditable &&
  (part.ariaHidden === 'true' || getComputedStyle(part).pointerEvents === 'none');

/**
 * Editors take pasted text as it is, where typed text gains brackets and indents. The system's
 * clipboard is left alone. Says whether the editor took it.
 * @param {string} text
 */
async function pasteText(text) {
  const field = focusedElement();
  const drawing = (field && drawingOf(field)) ?? field;
  const [before, start] = [drawing?.textContent, performance.now()];
  const clipboardData = new DataTransfer();
  clipboardData.setData('text/plain', text);
  tellPage({ pastes: text });
  if (sendClipboardEvent('paste', clipboardData)) return false;
  // An editor may paste a moment later, and gives that up if its selection moves first.
  const isDrawn = () => drawing?.textContent !== before || performance.now() - start > PASTED_MS;
  /** @returns {Promise<boolean>} */
  const untilDrawn = async () => isDrawn() || nextFrame().then(untilDrawn);
  return untilDrawn();
}

/** What the editor would put on the clipboard for its selection. */
function copySelection() {
  const clipboardData = new DataTransfer();
  sendClipboardEvent('copy', clipboardData);
  const field = focusedElement();
  if (clipboardData.types.includes('text/plain')) return clipboardData.getData('text/plain');
  if (!(field instanceof HTMLTextAreaElement)) return null;
  return field.value.slice(field.selectionStart, field.selectionEnd);
}

/** @param {string} type @param {DataTransfer} clipboardData */
function sendClipboardEvent(type, clipboardData) {
  const options = { clipboardData, bubbles: true, cancelable: true, composed: true };
  return focusedElement()?.dispatchEvent(new ClipboardEvent(type, options)) ?? true;
}

/** Editors learn of a new selection from an event that comes a task later. */
const untilSelectionIsKnown = () => nextFrame().then(() => new Promise((done) => setTimeout(done)));
