import tinymce from 'tinymce';

const host = document.getElementById('host');
host.innerHTML = '<textarea>old</textarea>';
void tinymce.init({
  target: host.firstChild,
  base_url: '/npm/tinymce',
  license_key: 'gpl',
  promotion: false,
  height: 300,
});
const lines = () =>
  [...tinymce.activeEditor.getBody().children].map((block) => block.innerText.replace(/\n$/, ''));
window.read = () => lines().join('\n');
