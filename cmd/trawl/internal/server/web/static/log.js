// The tab with a run's log.

import {get} from './api.js';
import {h} from './dom.js';
import {clock, plural} from './format.js';
import {nothing} from './parts.js';

const shownNotes = 10;

export const logTab = {
  key: ({isLatest}) => isLatest && Date.now(),

  async load({path, run, isLatest}) {
    const query = {run: !isLatest && run.run};
    const notes = async (kind, count) => count ? (await get(`${path}/notes`, {...query, kind, limit: shownNotes})).notes : [];
    const [{lines}, rejections, collisions] = await Promise.all([get(`${path}/log`, query), notes('rejection', run.rejected), notes('collision', run.collisions)]);
    return {lines, rejections, collisions};
  },

  draw({lines, rejections, collisions}) {
    const line = (time, level, text) => h('li', {class: level}, h('time.faint', time), h('span', text));
    const leftOut = i => i > 0 ? lines[i].number - lines[i - 1].number - 1 : 0;
    const all = [
      lines.map((one, i) => [leftOut(i) > 0 && line('', 'info', `… ${plural(leftOut(i), 'line')} left out`), line(clock(one.time), one.level, one.text)]),
      rejections.map(note => line('rejected', 'warn', `${note.url}: ${note.text}`)),
      collisions.map(note => line('same id', 'warn', `${note.url} and ${note.text}`)),
    ].flat();
    return {body: all.length ? h('ol.log', all) : nothing('A log is kept of what a server runs, and this run has none yet.')};
  },
};
