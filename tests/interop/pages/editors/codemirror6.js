import { javascript } from '@codemirror/lang-javascript';
import { EditorView, basicSetup } from 'codemirror';

const host = document.getElementById('host');
const extensions = [basicSetup, javascript(), EditorView.theme({ '&': { height: '300px' } })];
const editor = new EditorView({ doc: 'old()', extensions, parent: host });
window.read = () => editor.state.doc.toString();
