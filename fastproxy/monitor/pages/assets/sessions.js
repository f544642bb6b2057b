import { drawContext, sparkline } from './charts.js';
import { byId, element } from './dom.js';
import * as format from './format.js';

const maxSessions = 512; // as many as the proxy keeps

// By id, the least recently active first. A row is rebuilt only when its session changes.
const entries = new Map();
let chosen; // the entry in the chart
let picked = false; // whether the user chose it

export function reset() {
  entries.clear();
  byId('sessions').replaceChildren();
  [chosen, picked] = [undefined, false];
}

export function update(sessions) {
  for (const session of sessions.toReversed()) {
    const entry = entries.get(session.id) ?? newEntry();
    entries.delete(session.id);
    entries.set(session.id, Object.assign(entry, { session, stale: true }));
  }
  for (const [id, entry] of entries) {
    if (entries.size <= maxSessions) break;
    entries.delete(id);
    entry.row.remove();
  }
}

function newEntry() {
  const entry = { row: element('tr') };
  entry.row.tabIndex = 0;
  entry.row.onclick = () => {
    [chosen, picked] = [entry, true];
    render();
    byId('live').scrollIntoView({ block: 'nearest' });
  };
  entry.row.onkeydown = (event) => event.key === 'Enter' && entry.row.click();
  return entry;
}

const title = (s) => format.shortName(s.session || 'unnamed') + (s.agent ? ` › ${format.shortName(s.agent)}` : '');
const minute = (entry) => Math.floor((Date.now() - new Date(entry.session.seen)) / 60_000);

export function render() {
  for (const id of ['live', 'session-list']) byId(id).hidden = entries.size === 0;
  byId('empty').hidden = entries.size > 0;
  if (entries.size === 0) return;

  // Whole minutes, or busy sessions would swap places under the pointer.
  const order = [...entries.values()].map((entry) => [minute(entry), entry])
    .sort(([a, first], [b, second]) => a - b || second.session.id - first.session.id).map(([, entry]) => entry);
  if (!picked || !entries.has(chosen.session.id)) chosen = order.find((entry) => !entry.session.agent) ?? order[0];
  renderDetail(chosen.session);

  const wanted = byId('filter').value.trim().toLowerCase();
  const body = byId('sessions');
  let next = body.firstChild;
  for (const entry of order) {
    const { row, session: s } = entry;
    if (entry.stale) row.replaceChildren(...cells(s));
    entry.stale = false;
    const seen = format.ago(s.seen);
    if (row.lastChild.textContent !== seen) row.lastChild.textContent = seen;
    row.hidden = ![s.session, s.agent, s.user, s.model].join('\n').toLowerCase().includes(wanted);
    row.ariaCurrent = entry === chosen;
    if (row === next) next = row.nextSibling;
    else body.insertBefore(row, next);
  }
  const shown = order.filter((entry) => !entry.row.hidden).length;
  byId('session-count').textContent = wanted ? `${shown} of ${entries.size}` : entries.size;
  body.parentNode.classList.toggle('solo', order.every((entry) => !entry.session.user));
}

function cells(s) {
  const saving = format.saving(s);
  const name = element('td', '', title(s));
  name.title = format.name(s.session);
  return [
    name,
    element('td', 'user', format.name(s.user)),
    element('td', 'muted', format.name(s.model)),
    element('td', '', sparkline(s.points)),
    element('td', 'figure', format.count(s.latest.context)),
    element('td', 'figure muted', format.count(s.latest.direct)),
    element('td', 'figure', format.exact(s.trims + s.compactions)),
    element('td', 'figure', format.cacheHits(s)),
    element('td', `figure ${saving.tone}`, saving.text),
    element('td', 'figure muted'),
  ];
}

let drawn = {};

function renderDetail(s) {
  const width = byId('chart').clientWidth;
  if (drawn.session === s && drawn.width === width) return;
  drawn = { session: s, width };
  const names = format.headline(s).shadow
    ? { direct: 'sent, in shadow mode', context: 'with cliff (estimated)' }
    : { direct: 'without cliff (estimated)', context: s.unreported ? 'sent (estimated)' : 'sent' };
  byId('detail-name').textContent = title(s);
  byId('detail-about').textContent = [
    format.name(s.user), format.name(s.model), format.plural(s.requests, 'request'),
    format.plural(s.compactions, 'compaction'), format.plural(s.trims, 'trim'), `spent ${format.price(s, s.bill_usd)}`,
    s.provider_errors && format.plural(s.provider_errors, 'provider error'), s.reason,
  ].filter(Boolean).join(' · ');
  byId('key-direct').textContent = `tokens ${names.direct}`;
  byId('key-context').textContent = `tokens ${names.context}`;
  drawContext(byId('chart'), s, names);
}
