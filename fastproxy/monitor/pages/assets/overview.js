import { byId, element } from './dom.js';
import * as format from './format.js';

export function renderStatus(status) {
  byId('instance').textContent = [status.name, status.version, `up since ${format.moment(status.started)}`].filter(Boolean).join(' · ');
  byId('caller').textContent = status.user ? status.user + (status.admin ? ' (admin)' : '') : '';
  byId('sign-out').hidden = !status.user;
  byId('hint').textContent = [
    `export ANTHROPIC_BASE_URL=${location.origin}/anthropic`,
    status.user && 'export ANTHROPIC_CUSTOM_HEADERS="X-Cliff-Token: $CLIFF_TOKEN"',
    'claude',
    '',
    '# For Codex, this prints what to add to its config:',
    'cliff setup codex',
  ].filter((line) => line !== undefined).join('\n');
}

function tile(label, figure, note, tone = '') {
  return element('div', 'card', element('div', 'muted', label), element('b', tone, figure), element('div', 'muted', note));
}

export function renderTotals(t) {
  const { shadow, amount, share } = format.headline(t);
  const verb = shadow ? 'Would save' : 'Saved';
  const tiles = [
    tile('Spent', format.priced(t) ? format.dollars(t.bill_usd) : 'no price',
      t.unpriced ? `without ${format.plural(t.unpriced, 'unpriced request')}` : `${format.dollars(t.output.usd)} of it on output`),
    t.unpriced
      ? tile(`${verb}, estimated`, format.percent(share), `of the bill; ${format.price(t, amount.usd)}`, format.tone(share))
      : tile(`${verb}, estimated`, format.dollars(amount.usd), `${format.percent(share)} of the bill`, format.tone(share)),
    tile(`Tokens ${shadow ? 'it would save' : 'saved'}, estimated`, format.count(amount.tokens), `beside ${format.count(t.sent.tokens)} sent`),
    tile('Cache hits', format.cacheHits(t), `${format.count(t.usage.cache_read)} tokens read`),
    tile('Requests since start', format.exact(t.requests), `${format.count(t.usage.output)} tokens of output`),
  ];
  if (!shadow && !format.isZero(t.would_save)) {
    tiles.push(tile('Shadow mode would save', format.price(t, t.would_save.usd), `${format.count(t.would_save.tokens)} tokens, estimated`));
  }
  if (t.provider_errors) {
    tiles.push(tile('Provider errors', format.exact(t.provider_errors), 'cliff report has the causes', 'loss'));
  }
  byId('tiles').hidden = t.requests === 0;
  byId('tiles').replaceChildren(...tiles);
}

// A 426 only tells Codex to use HTTP.
function describe(r) {
  if ((r.status >= 400 && r.status !== 426) || r.outcome === 'failed') return ['loss', `${r.status || ''} ${r.reason ?? 'from the upstream'}`];
  if (r.recovery) return ['cut', `recovered: ${r.recovery}`];
  if (r.cut) return ['cut', r.outcome === 'shadow' ? `shadow: ${r.cut}` : r.cut];
  if (r.reason) return ['muted', r.reason];
  return ['', r.saved.tokens > 0 ? `~${format.count(r.saved.tokens)} saved` : r.outcome];
}

export function renderFeed(requests) {
  byId('feed').replaceChildren(...requests.toReversed().map((r) => {
    const what = element('span', ...describe(r));
    what.title = what.textContent;
    return element('li', '',
      element('span', 'muted', format.clock(r.time)),
      element('span', '', format.shortName(r.session)),
      what,
      element('span', 'muted', r.sent.tokens ? `${format.count(r.sent.tokens)} sent` : ''));
  }));
}
