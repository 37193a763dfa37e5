// Renders what a tmux pane shows as a PNG, using tapdeck's own browser.

import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const CELL = { width: 9, height: 18 };
const MARGIN = 12;
/** @type {Record<string, {text: string, background: string, ansi: string[]}>} */
const PALETTES = {
  dark: {
    text: '#d8dee9',
    background: '#1b1e24',
    ansi: [
      '#2b303b',
      '#ef6b73',
      '#9ccc7c',
      '#ecc46d',
      '#6aaef0',
      '#cf8ee0',
      '#62c4cf',
      '#d8dee9',
      '#76808f',
    ],
  },
  light: {
    text: '#24292f',
    background: '#ffffff',
    ansi: [
      '#24292f',
      '#cf222e',
      '#116329',
      '#8a6100',
      '#0969da',
      '#8250df',
      '#1b7c83',
      '#6e7781',
      '#7b838d',
    ],
  },
};

/** @param {number} index @param {string[]} ansi */
function indexed(index, ansi) {
  if (index < 16) return ansi[index <= 8 ? index : index - 8];
  if (index >= 232)
    return `rgb(${Array(3)
      .fill(8 + (index - 232) * 10)
      .join()})`;
  return `rgb(${[36, 6, 1].map((unit) => [0, 95, 135, 175, 215, 255][Math.floor((index - 16) / unit) % 6]).join()})`;
}

/** @typedef {{fg?: string, bg?: string, on: Set<number>}} Pen */

/** @param {Pen} pen @param {number[]} codes @param {string[]} ansi */
function applyCodes(pen, codes, ansi) {
  while (codes.length > 0) {
    const code = codes.shift() ?? 0;
    const side = Math.floor(code / 10) % 2 === 1 ? 'fg' : 'bg';
    if (code === 0) Object.assign(pen, { fg: undefined, bg: undefined, on: new Set() });
    else if (code < 10) pen.on.add(code);
    else if (code < 30) for (const off of code === 22 ? [1, 2] : [code - 20]) pen.on.delete(off);
    else if (code % 10 === 9) pen[side] = undefined;
    else if (code % 10 === 8)
      pen[side] =
        codes.shift() === 5
          ? indexed(codes.shift() ?? 0, ansi)
          : `rgb(${codes.splice(0, 3).join()})`;
    else pen[side] = indexed((code % 10) + (code >= 90 ? 8 : 0), ansi);
  }
}

/** @param {string} screen @param {string} paletteName */
function toHtml(screen, paletteName) {
  const { text, background, ansi } = PALETTES[paletteName];
  /** @type {Pen} */
  const pen = { on: new Set() };
  const cell = (/** @type {string} */ glyph) => {
    const colours = [pen.fg ?? text, pen.bg ?? background];
    const [fg, bg] = pen.on.has(7) ? colours.toReversed() : colours;
    if (glyph === '▀') return `<i style="background:linear-gradient(${fg} 50%,${bg} 50%)"></i>`;
    const looks = [
      [1, 'font-weight:700'],
      [2, 'opacity:.6'],
      [4, 'text-decoration:underline'],
      [9, 'text-decoration:line-through'],
    ];
    const style = looks
      .filter(([code]) => pen.on.has(Number(code)))
      .map(([, look]) => look)
      .join(';');
    return `<i style="color:${fg};background:${bg};${style}">&#${glyph.codePointAt(0)};</i>`;
  };
  const rows = screen.split('\n').map((row) =>
    row
      .split('\x1b[')
      .map((piece, place) => {
        const end = place === 0 ? -1 : piece.indexOf('m');
        if (end >= 0) applyCodes(pen, piece.slice(0, end).split(';').map(Number), ansi);
        return Array.from(piece.slice(end + 1), cell).join('');
      })
      .join(''),
  );
  const style = `body{margin:${MARGIN}px;background:${background};font:15px/${CELL.height}px "DejaVu Sans Mono",Menlo,monospace;white-space:pre}
    div{display:flex;height:${CELL.height}px}i{flex:none;width:${CELL.width}px;font-style:normal}`;
  return `<!doctype html><meta charset="utf-8"><style>${style}</style>${rows.map((row) => `<div>${row}</div>`).join('')}`;
}

/**
 * @param {{tapdeck: string, tmux: string[], out: string, palette?: string}} what `tmux` selects the
 *   server.
 */
export function photograph({ tapdeck, tmux, out, palette = 'dark' }) {
  const ask = (/** @type {string[]} */ ...words) =>
    execFileSync('tmux', [...tmux, ...words], { encoding: 'utf8' });
  const [columns, rows] = ask('display', '-p', '#{pane_width} #{pane_height}')
    .split(' ')
    .map(Number);
  const dir = mkdtempSync(join(tmpdir(), 'picture-'));
  writeFileSync(join(dir, 'screen.html'), toHtml(ask('capture-pane', '-p', '-e', '-N'), palette));
  const run = (/** @type {string[]} */ ...words) =>
    execFileSync(tapdeck, [...words, '--state-dir', dir]);
  try {
    run('open', `file://${dir}/screen.html`);
    run(
      'viewport',
      String(columns * CELL.width + 2 * MARGIN),
      String(rows * CELL.height + 2 * MARGIN),
    );
    run('screenshot', out);
  } finally {
    run('daemon', 'stop');
    rmSync(dir, { recursive: true });
  }
}
