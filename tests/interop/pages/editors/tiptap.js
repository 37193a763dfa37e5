import { Editor } from '@tiptap/core';
import StarterKit from '@tiptap/starter-kit';

const host = document.getElementById('host');
host.style.overflow = 'auto';
const editor = new Editor({
  element: host,
  extensions: [StarterKit],
  content: '<p>old</p><p>words</p>',
});
window.read = () => editor.getText({ blockSeparator: '\n' });
