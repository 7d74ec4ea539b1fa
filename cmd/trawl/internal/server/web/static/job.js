// A job's page.

import {get, jobPath} from './api.js';
import {fieldsCard, hostsCard, nodesCard, outputsCard, reasonsCard} from './cards.js';
import {chart, recentRate} from './chart.js';
import {jobControls} from './controls.js';
import {h, render} from './dom.js';
import {commandFailed, commandOutcome, duration, ended, jobLink, number, rate, relative, took, tried} from './format.js';
import {inWords} from './forms.js';
import {badge, card, changeCounts, link, noSuchJob, progress, tile} from './parts.js';
import {records} from './records.js';
import {scheduleCard} from './schedule.js';
import {trendCards} from './trend.js';

// jobPage opens the tab that place names; see records.js.
export function jobPage(main, name, server, place) {
  const top = h('div.stack'), lists = h('section.card.records'), aside = h('div.stack'), path = jobPath(name);
  const tabs = records(lists, name, place);
  const controls = jobControls(name, server, () => refresh().catch(draw)); // the next poll reports the failure
  let job, details, schedule, trend, asked = 0;

  // The trend changes only when a run ends.
  async function readTrend(status) {
    const key = `${status.run} ${status.ended_at}`;
    return key === trend?.key ? trend : {key, ...await get(`${path}/trend`)};
  }

  async function read() {
    const [status, more, {schedules}] = await Promise.all([get(path), get(`${path}/details`), get('v1/schedules')]);
    return [status, more, schedules.find(one => one.job === name), await readTrend(status)];
  }

  async function refresh() {
    const mine = ++asked;
    try {
      const answers = await read();
      if (mine !== asked) return;
      [job, details, schedule, trend] = answers;
    } catch (problem) {
      if (problem.status !== 404) throw problem;
      return main.replaceChildren(noSuchJob(name));
    }
    if (!controls.refusal?.status) controls.refusal = undefined; // the server can be reached again
    draw();
    await tabs.refresh(job);
  }

  function draw() {
    if (!top.isConnected) main.replaceChildren(top, h('div.columns', lists, aside));
    if (main.isConnected) document.title = `${name} · ${job.state} · trawl`;
    const throughput = card('Throughput', 'pages a second', chart(details.progress, !ended(job)));
    render(top, heading(job, details, controls.buttons(job, details)),
      h('div.banners', {id: 'banners'}, failure(job, details, controls), warnings(job, schedule, controls.refusal, server)), tiles(job, details), progress(job),
      h('div.charts', ended(job) ? [trendCards(trend.runs), throughput] : [job.state !== 'created' && [throughput, hostsCard(job)], trendCards(trend.runs)]));
    render(aside, reasonsCard(job, tabs.showPages), fieldsCard(details), outputsCard(job), scheduleCard(job, details, schedule, refresh), nodesCard(job));
  }

  return refresh;
}

function heading(job, details, buttons) {
  const when = job.state === 'created' ? 'not started' : ended(job) ? ['ended ', relative(job.ended_at), ` after ${took(job)}`] : ['started ', relative(job.started_at)];
  return h('div.title',
    h('div', h('h1', h('a.muted', {href: '#/'}, 'Jobs'), h('span.faint', '/'), h('span', job.name), badge(job.state)),
      h('p.muted', `Run ${job.run} · `, when, details.origin === 'command' && ' · started by a command', details.first_url && [' · from ', link(details.first_url)])),
    h('div.actions', buttons));
}

// failure says why a run was not published, beside what can be done about that.
function failure(job, details, controls) {
  // A repair needs rules, and an earlier run to take its examples from.
  const canRepair = details.has_spider && job.run > 1;
  return job.state === 'failed' && h('div.banner.failure', {role: 'alert'},
    h('div', h('b', 'This run was not published'), h('p', job.reason)),
    h('div.actions', canRepair && h('a.button.primary', {id: 'repair', href: jobLink(job.name, 'repair')}, 'Repair'),
      details.actions.includes('publish') && controls.publishButton()));
}

function warnings(job, schedule, refusal, server) {
  return [
    refusal && inWords(refusal), job.state !== 'failed' && job.reason && (job.state === 'interrupted' ? 'Halted: ' : '') + job.reason, ...job.trouble ?? [],
    commandFailed(job) && `The run was published, but its command ${commandOutcome(job.after)}. Its output is under Runs.`,
    schedule?.error && `The scheduled run did not start: ${schedule.error}`,
    job.failures?.['private address'] && !server.allow_private && 'This server keeps jobs away from private addresses. Its operator can allow them with --allow-private.',
    ...job.shortfalls ?? [],
  ].filter(Boolean).map(text => h('p.banner', {role: 'alert'}, text));
}

function tiles(job, details) {
  const c = job.counts, running = job.state === 'running';
  const seconds = (new Date(job.ended_at) - new Date(job.started_at)) / 1000;
  const speed = running ? recentRate(details.progress) : seconds > 0 ? tried(c) / seconds : 0;
  return h('div.tiles',
    tile('Items', number(c.items), itemsNote(job)),
    tile('Done', number(c.done), `down to depth ${job.depth}`),
    tile('Failed', number(c.failed), `${number(c.missing)} missing, ${number(c.skipped)} skipped`, c.failed > 0 && 'bad'),
    job.changes?.since_run ?
      tile('Changes', changeCounts(job.changes), `since run ${job.changes.since_run}${job.state === 'finished' ? '' : ', not published'}`) :
      tile('Queued', number(c.queued), running && speed > 0 && c.queued > 0 ? `${duration(Math.ceil(c.queued / speed))} at this rate` : ''),
    tile('Pages a second', rate(speed), ended(job) ? 'on average' : `${number(c.active)} in flight`));
}

function itemsNote({corpus, yield: {items}}) {
  if (!corpus) return Object.keys(items ?? {}).join(', ');
  return corpus.accumulated ? `${number(corpus.items)} in the corpus` : `${number(corpus.items)} without duplicates`;
}
