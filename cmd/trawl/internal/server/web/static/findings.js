// What a spider has made of one page.

import {h} from './dom.js';
import {number, plural} from './format.js';
import {dataColumns, link, nothing, table} from './parts.js';

const shownRows = 50;

const missText = ({field, rule, misses, tries, unreadable, reason}) => rule ? `The rule ${rule} matched nothing.` :
  `${field} is empty in ${number(misses)} of ${number(tries)}${unreadable ? `; ${number(unreadable)} had text that is not of its type${reason ? `: ${reason}` : ''}` : ''}.`;

export const findingsNotes = ({error, partial, unmatched}) => [
  error && h('p.note.bad', `The page would fail: ${error}`),
  partial && h('p.note.warn', `A part of the page is missing: ${partial}`),
  unmatched.map(miss => h('p.note.warn', missText(miss))),
];

// findingsView calls follow with a request that the user wants to try next.
export function findingsView(found, follow) {
  const {items, requests} = found, typed = new Set(items.map(item => item.type)).size > 1;
  const heading = (count, noun) => h('h3', plural(count, noun), count > shownRows && h('span.faint', `, of which the first ${shownRows}`));
  return [
    h('p.note', link(found.url), h('span.faint', ` read by the parser ${found.parser}`)), findingsNotes(found),
    items.length === 0 && requests.length === 0 && nothing('This page gives no items and no links.'),
    items.length > 0 && [heading(items.length, 'item'), table([...typed ? [['type', item => item.type]] : [], ...dataColumns(items)], items.slice(0, shownRows), 'found')],
    requests.length > 0 && [heading(requests.length, 'link'), table([
      ['URL', request => [link(request.url), request.skip && h('small', `skipped: ${request.skip}`)], 'long'],
      ['Parser', request => request.parser],
      ['', request => request.method === 'GET' && !request.skip && h('button.quiet', {type: 'button', onclick: () => follow(request)}, 'Try'), 'number'],
    ], requests.slice(0, shownRows), 'followed')],
  ];
}
