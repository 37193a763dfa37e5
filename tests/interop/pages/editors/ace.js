import ace from 'ace-builds/src-noconflict/ace.js';
import 'ace-builds/src-noconflict/mode-java.js';

const editor = ace.edit('host', { value: 'old()', mode: 'ace/mode/java' });
window.read = () => editor.getValue();
