// The tabs of a job's page.
//
// A place says what is shown: {tab, run, state, reason, kind}. It is kept in the address.
// A tab is {key, load, draw}, and each of those takes a view; see viewOf. The tab is loaded
// again only when its key changes, and draw returns {tools, body}.

import {get, jobPath, toQuery} from './api.js';
import {changesTab} from './changes.js';
import {h, render} from './dom.js';
import {capital, ended, jobLink, number} from './format.js';
import {inWords} from './forms.js';
import {itemsTab} from './items.js';
import {logTab} from './log.js';
import {pagesTab} from './pages.js';
import {nothing, tabList} from './parts.js';
import {runsTab} from './runs.js';

const perPage = 20;
const tabs = {changes: changesTab, items: itemsTab, pages: pagesTab, log: logTab, runs: runsTab};
const labels = Object.fromEntries(Object.keys(tabs).map(name => [name, capital(name)]));

export function records(section, name, place) {
  const path = jobPath(name);
  let job, runs = [], runsKey;
  let cursors = ['']; // of each part of a list, up to the one that is shown
  let loaded, loading; // loaded is {key, data, problem}, and loading is a key

  function viewOf() {
    const run = runs.find(one => one.run === Number(place.run) && one.run !== job.run) ?? job;
    return {
      path, place, run, runs: runs.map(one => one.run === job.run ? job : one), isLatest: run === job, go, pager,
      part: (list, query) => get(`${path}/${list}`, {...query, run: run !== job && run.run, limit: perPage, cursor: cursors.at(-1)}),
    };
  }

  async function refresh(latest) {
    // A new run or a retry makes other lists, so a position in the old ones means nothing.
    if (job && !place.run && (latest.run !== job.run || ended(job) && latest.ended_at !== job.ended_at)) cursors = [''];
    job = latest;
    if (!Object.hasOwn(tabs, place.tab)) place.tab = hasChanges(job) ? 'changes' : 'items';
    const key = `${job.run} ${job.state} ${job.ended_at}`;
    if (key !== runsKey) [{runs}, runsKey] = [await get(`${path}/runs`), key];
    load();
  }

  // load is not awaited, so that a slow list holds up nothing else on the page.
  async function load() {
    const view = viewOf(), tab = tabs[place.tab];
    const list = JSON.stringify([place, view.run.run, cursors.at(-1)]), key = list + tab.key(view);
    if (loaded?.list !== list) loaded = undefined;
    draw();
    if (loaded?.key === key || loading === list) return;
    loading = list;
    const outcome = await tab.load(view).then(data => ({key, data}), problem => ({key: problem.status < 500 && key, problem}));
    if (loading !== list) return;
    loading = undefined;
    if (outcome.problem && !outcome.problem.status) return; // the page says that it is reconnecting
    loaded = {list, ...outcome};
    draw();
  }

  function draw() {
    const view = viewOf();
    const {tools, body} = loaded?.data ? tabs[place.tab].draw(loaded.data, view) : {body: nothing(loaded ? inWords(loaded.problem) : 'Loading…')};
    // While the next part loads, the old one stays, so the page does not jump and the focus is kept.
    if (!loaded && section.querySelector(`#panel-${place.tab}`)) return;
    render(section,
      h('div.head', tabList(labels, place.tab, tab => go({tab, run: place.run})), h('div.actions', place.tab !== 'runs' && runChoice(view), tools)),
      h('div', {id: `panel-${place.tab}`, role: 'tabpanel', 'aria-labelledby': `tab-${place.tab}`}, body));
  }

  function runChoice({run}) {
    const onchange = ({target}) => go({tab: place.tab, run: target.selectedIndex > 0 && target.value});
    return runs.length > 1 && h('select', {id: `run-${run.run}-of-${runs[0].run}`, name: 'run', 'aria-label': 'Run', onchange},
      runs.map((one, i) => h('option', {value: one.run, selected: one.run === run.run}, `Run ${one.run}${i === 0 ? ' (latest)' : ''}`)));
  }

  function go(to, at = ['']) {
    [place, cursors] = [to, at];
    const {tab, ...rest} = place, query = String(toQuery(rest));
    history.replaceState(null, '', jobLink(name, tab) + (query && `?${query}`));
    load();
  }

  // pager shows a total only if it is known, and fits the part that is shown.
  function pager(count, next, total) {
    const first = (cursors.length - 1) * perPage, last = first + count;
    return h('div.pager', h('span.muted', count > 0 && `${number(first + 1)}–${number(last)}${total >= last ? ` of ${number(total)}` : ''}`),
      h('button', {id: 'previous', disabled: cursors.length === 1, onclick: () => go(place, cursors.slice(0, -1))}, 'Previous'),
      h('button', {id: 'next', disabled: !next, onclick: () => next === cursors.at(-1) || go(place, [...cursors, next])}, 'Next'));
  }

  function showPages(state, reason) {
    go({tab: 'pages', state, reason});
    section.scrollIntoView({block: 'nearest'});
  }

  return {refresh, showPages};
}

const hasChanges = ({changes}) => changes?.since_run > 0 && changes.added + changes.changed + changes.removed > 0;
