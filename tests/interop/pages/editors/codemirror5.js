import CodeMirror from 'codemirror5';
import 'codemirror5/addon/edit/closebrackets.js';
import 'codemirror5/lib/codemirror.css';
import 'codemirror5/mode/javascript/javascript.js';

const host = document.getElementById('host');
const editor = CodeMirror(host, { value: 'old()', autoCloseBrackets: true, lineNumbers: true });
window.read = () => editor.getValue();
