import { createElement } from 'react';
import { createRoot } from 'react-dom/client';
import { Node, createEditor } from 'slate';
import { Editable, Slate, withReact } from 'slate-react';

const host = document.getElementById('host');
host.style.overflow = 'auto';
const editor = withReact(createEditor());
const initialValue = [{ children: [{ text: 'old' }] }];
const field = createElement(Editable, { placeholder: 'Write' });
createRoot(host).render(createElement(Slate, { editor, initialValue }, field));
window.read = () => editor.children.map((block) => Node.string(block)).join('\n');
