// A job's page.

import {get, jobPath, schedulePath} from './api.js';
import {chart, recentRate} from './chart.js';
import {controls, editSchedule} from './controls.js';
import {h, render} from './dom.js';
import {badge, card, commandFailed, commandOutcome, date, duration, ended, link, nothing, number, percent, plural, progress, rate, relative, table, tile, took, tried} from './format.js';
import {records} from './records.js';

const shownReasons = 6;

export function jobPage(main, name, server) {
  const top = h('div.stack'), bottom = h('section.card.records'), path = jobPath(name);
  const tabs = records(bottom, name);
  let refusal = '', pending;

  async function refresh() {
    let job, details, schedule;
    try {
      [job, details, schedule] = await Promise.all([get(path), get(`${path}/details`),
        get('v1/schedules').then(answer => answer.schedules.find(one => one.job === name))]);
    } catch (problem) {
      if (problem.status !== 404) throw problem;
      return main.replaceChildren(h('section.welcome', h('h1', 'No such job'), h('p.muted', `There is no job named ${name}.`), h('a.button', {href: '#/'}, 'All jobs')));
    }
    if (!top.isConnected) main.replaceChildren(top, bottom);
    if (main.isConnected) document.title = `${name} · ${job.state} · trawl`;
    const buttons = controls(job, details, {server, pending, refresh, async act(action, send) {
      [refusal, pending] = ['', action];
      await send().catch(problem => refusal = problem.message);
      pending = undefined;
      await refresh().catch(() => {}); // the next refresh reports it
    }});
    render(top, heading(job, details, buttons), h('div.banners', banners(job, schedule, refusal, server)), tiles(job, details), progress(job),
      h('div.split', card('Throughput', 'pages a second', chart(details.progress, !ended(job))), !ended(job) && hosts(job)),
      h('div.grid', reasons(job, tabs), fields(details), nodes(job), timing(job, details, schedule, refresh), outputs(job)));
    await tabs.refresh(job);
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

function banners(job, schedule, refusal, server) {
  const lead = {failed: 'Nothing was published: ', interrupted: 'Halted: '}[job.state] ?? '';
  return [
    refusal, job.reason && lead + job.reason, ...job.trouble ?? [],
    commandFailed(job) && `The run was published, but its command ${commandOutcome(job.after)}. Its output is under Runs.`,
    schedule?.error && `The scheduled run did not start: ${schedule.error}`,
    job.failures?.['private address'] && !server.allow_private && 'This server keeps jobs away from private addresses. Its operator can allow them with --allow-private.',
    job.rejected && `${plural(job.rejected, 'item')} could not be written; see the log.`,
    job.collisions && `${plural(job.collisions, 'item')} had the id of a different one, and did not count; see the log.`,
  ].filter(Boolean).map(text => h('p.banner', {role: 'alert'}, text));
}

function tiles(job, details) {
  const c = job.counts, running = job.state === 'running';
  const seconds = (new Date(job.ended_at) - new Date(job.started_at)) / 1000;
  const speed = running ? recentRate(details.progress) : seconds > 0 ? tried(c) / seconds : 0;
  const types = Object.keys(job.yield.items ?? {});
  return h('div.tiles',
    tile('Done', number(c.done), `down to depth ${job.depth}`),
    tile('Queued', number(c.queued), running && speed > 0 && c.queued > 0 ? `${duration(Math.ceil(c.queued / speed))} at this rate` : ''),
    tile('Failed', number(c.failed), `${number(c.missing)} missing, ${number(c.skipped)} skipped`, c.failed > 0 && 'bad'),
    tile('Items', number(c.items), types.join(', ')),
    tile('Pages a second', rate(speed), ended(job) ? 'on average' : `${number(c.active)} in flight`));
}

// What a job's own limits cause is no news; what a host asks for is.
const ownWaits = ['delay', 'per-host limit'];

function hosts(job) {
  const waits = job.state === 'running' && job.waits || [];
  return card('Hosts', waits.length > 0 && `${number(job.waiting)} waiting`,
    waits.length === 0 ? nothing(job.state === 'running' ? 'No host is being waited for.' : 'No requests are being made.') :
      h('ul.rows.hosts', waits.map(wait => h('li', h('span.clip', {title: wait.host}, wait.host.replace(/:(80|443)$/, '')),
        h('span', {class: ownWaits.includes(wait.why) ? 'muted' : 'warn'}, wait.why, wait.outage_left ? ` · giving up in ${duration(wait.outage_left)}` : wait.why !== 'per-host limit' && wait.seconds > 0 && ` · ${duration(wait.seconds)}`)))));
}

function reasons(job, tabs) {
  const sorted = (counts, state) => Object.entries(counts ?? {}).sort((a, b) => b[1] - a[1]).slice(0, shownReasons).map(([reason, n]) => ({reason, n, state}));
  const all = [...sorted(job.failures, 'failed'), ...sorted(job.counts.missing ? {'404 or 410': job.counts.missing} : {}, 'missing'), ...sorted(job.skips, 'skipped')];
  return card('Failures and skips', 'by reason', all.length === 0 ? nothing('None so far.') :
    h('ul.rows', all.map(({reason, n, state}) => h('li',
      h('button.plain.clip', {title: `List the ${state} pages`, onclick: () => tabs.showPages(state)}, h('i.dot', {class: state}), reason, h('span.faint', ` ${state}`)),
      h('b', number(n))))));
}

function fields(details) {
  return details.fields.length > 0 && card('Fields', 'how often filled', h('ul.rows.fills', details.fields.map(field => {
    const share = field.filled / field.tried;
    return h('li', {title: `${number(field.filled)} of ${number(field.tried)}`}, h('span.clip', field.name),
      h('div.bar', h('i', {class: share < 0.9 ? 'missing' : 'done', style: `width: ${100 * share}%`})), h('b', {class: share === 0 && 'bad'}, percent(share)));
  })));
}

function nodes(job) {
  return job.nodes && card('Nodes', `${job.nodes.length} at work`, table([
    ['Node', node => [node.name, node.owner && h('span.faint', ' owner'), node.trouble && h('small.bad', node.trouble)]],
    ['Active', node => number(node.active), 'number'],
    ['Pages', node => number(node.pages), 'number'],
    ['Pages/s', node => rate(node.pages_per_second), 'number'],
  ], job.nodes));
}

function outputs(job) {
  return job.outputs && card('Outputs', 'items delivered', h('ul.rows', job.outputs.map(output => h('li',
    h('span.wrap', output.name === '-' ? 'standard output' : output.name, output.trouble && h('small.bad', output.trouble),
      output.holding && h('small.warn', 'The crawl is waiting for it to catch up.')), h('b', number(output.delivered))))));
}

function timing(job, details, schedule, refresh) {
  const edit = details.origin === 'api' && h('button.quiet', {id: 'schedule', onclick: () => editSchedule(schedulePath(job.name), schedule, refresh)}, schedule ? 'Change' : 'Set');
  if (!schedule) return edit && card('Schedule', edit, nothing('It runs only when it is started.'));
  return card('Schedule', edit || schedule.file,
    h('ul.rows', h('li', h('code', schedule.cron), h('span.muted', schedule.timezone || "the server's time", schedule.on_start && ', and at its start')),
      schedule.owed && h('li.warn', 'A run is due, and starts as soon as it can.'),
      schedule.elsewhere && h('li.warn', 'Only a server that has its file can start it.'),
      schedule.next.map(time => h('li', date(time, schedule.timezone), h('span.muted', relative(time))))));
}
