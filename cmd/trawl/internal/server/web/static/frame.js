// Shows a crawled page, and reports the elements that the user clicks.
//
// Three things keep the page inert. The server sends a tree of harmless elements, and no markup
// is parsed here. The frame's sandbox runs no script. Its policy lets it load nothing.

import {h} from './dom.js';

const blankImage = `data:image/svg+xml,${encodeURIComponent('<svg xmlns="http://www.w3.org/2000/svg" width="96" height="72"/>')}`;

// The frame has no style sheet of the dashboard's. The page's own rules override the first two here.
const frameStyle = `
:where(a) { color: #1a5db3; text-decoration: underline; }
:where(body) { margin: 16px; font-family: system-ui, sans-serif; }
img { background: #8883 !important; }
* { cursor: pointer !important; animation: none !important; }
[data-trawl-hover] { outline: 2px dashed #0d8577 !important; outline-offset: 1px !important; }
[data-trawl-picked] { outline: 2px solid #0d8577 !important; outline-offset: 1px !important; background-color: #0d857724 !important; }`;

// pageFrame calls onClick with the clicked node of the server's tree, and then its ancestors.
export function pageFrame(onClick) {
  const element = h('iframe', {src: 'static/frame.html', sandbox: 'allow-same-origin', title: 'The crawled page'});
  const loaded = new Promise(resolve => element.addEventListener('load', () => resolve(listen(element.contentDocument)), {once: true}));
  let nodeOf = new Map(), hovered, sheets = [];

  function listen(inner) {
    inner.addEventListener('mouseover', ({target}) => {
      hovered?.removeAttribute('data-trawl-hover');
      hovered = ['HTML', 'BODY'].includes(target.tagName) ? undefined : target;
      hovered?.setAttribute('data-trawl-hover', '');
    });
    inner.addEventListener('click', event => {
      event.preventDefault();
      onClick(event.composedPath().map(target => nodeOf.get(target)).filter(Boolean));
    });
    return inner;
  }

  function build(inner, node) {
    if (!node.tag) return inner.createTextNode(node.text ?? '');
    const built = inner.createElement(node.tag);
    for (const [name, value] of Object.entries(node.attrs ?? {})) built.setAttribute(name, value);
    if (node.tag === 'img') built.src = blankImage;
    if (['input', 'textarea'].includes(node.tag)) built.readOnly = true;
    for (const child of node.children ?? []) built.append(build(inner, child));
    nodeOf.set(built, node);
    return built;
  }

  async function show(page) {
    const inner = await loaded;
    const style = text => Object.assign(inner.createElement('style'), {textContent: text});
    nodeOf = new Map();
    sheets = page.styles.map(style);
    const root = build(inner, page.root), head = inner.createElement('head');
    head.append(...sheets, style(frameStyle));
    root.prepend(head);
    inner.documentElement.replaceWith(root);
    inner.defaultView.scrollTo(0, 0);
  }

  // Without its styles, a page also shows what it hides until a script runs.
  function useStyles(on) {
    for (const sheet of sheets) sheet.disabled = !on;
    for (const [built, {attrs = {}}] of nodeOf) {
      for (const name of ['style', 'hidden'].filter(one => one in attrs)) {
        if (on) built.setAttribute(name, attrs[name]);
        else built.removeAttribute(name);
      }
    }
  }

  function mark(isPicked) {
    for (const [built, node] of nodeOf) built.toggleAttribute('data-trawl-picked', isPicked(node));
  }

  return {element, show, useStyles, mark};
}

const rawText = node => node.text ?? (node.children ?? []).map(child => child.block ? ` ${rawText(child)} ` : rawText(child)).join('');

// textOf is the text that a spider's field reads from a node.
export const textOf = node => rawText(node).replace(/\s+/g, ' ').trim();
