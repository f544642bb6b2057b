// The token goes in a header, so it is in no URL, history or log. That rules
// out EventSource, which cannot set one.

const tokenKey = 'cliff-token';

export class Refused extends Error {}

export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;
export const setToken = (token) => sessionStorage.setItem(tokenKey, token);
export const forgetToken = () => sessionStorage.removeItem(tokenKey);

async function get(path) {
  const response = await fetch(path, { headers: hasToken() ? { 'X-Cliff-Token': sessionStorage.getItem(tokenKey) } : {} });
  if (response.status === 401) throw new Refused();
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const history = async () => (await get('history')).json();

// follow calls the handler named after each event, until the feed ends.
export async function follow(handlers) {
  const reader = (await get('events')).body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = '';
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const events = (unread + chunk.value).split('\n\n');
    unread = events.pop();
    for (const text of events) {
      const [, event, data] = /^event: (\w+)\ndata: (.*)$/s.exec(text) ?? [];
      handlers[event]?.(JSON.parse(data));
    }
  }
}
