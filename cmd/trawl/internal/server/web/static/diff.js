// A unified diff of a spider.

import {h} from './dom.js';
import {saveFile} from './parts.js';

const kinds = {'+': 'plus', '-': 'minus', '@': 'hunk'};
const headerLines = 2;

export const diffView = diff => h('pre.diff', {tabindex: 0, role: 'group', 'aria-label': 'The change'},
  diff.trimEnd().split(/\r?\n/).slice(headerLines).map(line => h('span', {class: kinds[line[0]]}, `${line}\n`)));

export const saveDiffButton = (name, diff) => h('button', {id: 'save-diff', type: 'button', onclick: () => saveFile(`${name}.diff`, diff)}, '↓ Download the diff');

export const howToApply = (name, file) => h('p.muted', 'The server does not change ', file ? h('code', file) : 'the spider’s file',
  '. Make this change there, or run ', h('code', `patch ${file ?? 'FILE'} ${name}.diff`), '. The next run uses it.');
