// Shows the view that the address names, and keeps it up to date.
//
// A view is a function that fills <main> and returns its refresh, if it has one.

import {call, get} from './api.js';
import {h, onSubmit} from './dom.js';
import {newCrawl} from './form.js';
import {jobPage} from './job.js';
import {jobList} from './jobs.js';

const refreshEvery = 1000;
const $ = id => document.getElementById(id);

let server; // what it offers; undefined until it has answered
let refresh, timer;

function route() {
  // A new element, so that a late answer to the last view goes nowhere.
  const main = h('main');
  document.querySelector('main').replaceWith(main);
  document.querySelector('dialog').close();
  const [, view, name] = location.hash.split('/');
  document.title = 'trawl';
  if (view === 'sign-in') return signInByLink(name);
  $('new').hidden = !server || view === 'new';
  if (!server) refresh = connect;
  else if (view === 'new') refresh = newCrawl(main, server);
  else if (view === 'jobs' && name) refresh = jobPage(main, name, server);
  else refresh = jobList(main);
  poll();
}

async function connect() {
  server = await get('v1/server');
  $('version').textContent = server.version;
  $('sign-out').hidden = !server.token;
  route();
}

async function poll() {
  clearTimeout(timer);
  const mine = refresh;
  if (!mine) return;
  let trouble = '';
  try {
    await mine();
  } catch (problem) {
    if (problem.status === 401) return signIn();
    trouble = problem.status ? problem.message : 'Reconnecting…';
    if (!('detail' in problem)) reportError(problem);
  }
  if (mine !== refresh) return;
  $('link').textContent = trouble;
  document.body.classList.toggle('stale', trouble !== '');
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(poll, refreshEvery);
}

function startSession(secret) {
  // A header's characters are bytes.
  const bytes = String.fromCharCode(...new TextEncoder().encode(secret));
  return call('POST', 'v1/session', undefined, {Authorization: `Bearer ${bytes}`});
}

// The link that the server prints has a code that works once.
async function signInByLink(code = '') {
  refresh = undefined;
  history.replaceState(null, '', '#/');
  try {
    // A browser that opens the link again may still have its session.
    await startSession(code).catch(() => get('v1/server'));
  } catch (problem) {
    return signIn(problem.status === 401 ? 'That link has been used, or the server has restarted. Enter the token.' : problem.message);
  }
  route();
}

// If the server does not end the session, the page must not look signed out.
async function signOut() {
  try {
    await call('DELETE', 'v1/session');
  } catch (problem) {
    if (problem.status !== 401) return alert(`You are still signed in. ${problem.message}`);
  }
  signIn();
}

function signIn(error = '') {
  server = refresh = undefined;
  $('new').hidden = $('sign-out').hidden = true;
  $('link').textContent = '';
  document.body.classList.remove('stale');
  const form = h('form.card.sign-in', h('h1', 'Sign in'),
    h('label', 'Token', h('input', {name: 'token', type: 'password', required: true, autocomplete: 'current-password'}),
      h('small', 'Run ', h('code', 'trawl token'), ' on the server, or enter its TRAWL_TOKEN.')),
    h('p.error', {role: 'alert'}, error), h('button.primary', {type: 'submit'}, 'Sign in'));
  onSubmit(form, async ({token}) => {
    await startSession(token.trim()).catch(problem => {
      throw problem.status === 401 ? Object.assign(new Error('That is not the token.'), {field: 'token'}) : problem;
    });
    route();
  });
  document.querySelector('main').replaceWith(h('main', form));
  form.elements.token.focus();
}

$('sign-out').onclick = signOut;
addEventListener('hashchange', route);
document.addEventListener('visibilitychange', () => document.hidden || poll());
route();
