const cursorParameter = (name, cursor) => (cursor ? `&${name}=${cursor}` : '');

/** Every kind of paged read. Each takes a page size and a cursor, and gives `ids`, the `next` cursor and `hasMore`. */
export function pagersOf(server, { caller, runId }) {
  const read = async (path) => {
    const response = await server.request('GET', path, { token: server.deployment.env.LEGATION_ADMIN_TOKEN });
    if (response.status !== 200) throw new Error(`GET ${path}: ${response.text}`);
    return response;
  };
  const events = (filter) => async (size, cursor) => {
    const { body } = await read(`/events?${filter}&limit=${size}${cursorParameter('after', cursor)}`);
    return { ids: body.events.map(({ event_id }) => event_id), next: body.next_cursor, hasMore: body.has_more };
  };
  const list = (path) => async (size, cursor) => {
    const { body } = await read(`/admin/tenants/acme/${path}?limit=${size}${cursorParameter('cursor', cursor)}`);
    return { ids: body.items.map(({ id }) => id), next: body.nextCursor, hasMore: body.nextCursor !== null };
  };
  return {
    '/events': events('tenant=acme'),
    '/events of a run': events(`run_id=${runId}`),
    async '/audit'(size, cursor) {
      const { body } = await read(`/audit?tenant=acme&limit=${size}${cursorParameter('before', cursor)}`);
      return { ids: body.map(({ event_id }) => event_id), next: body.at(-1)?.cursor, hasMore: body.length > 0 };
    },
    async 'the audit export'(size, cursor) {
      const { text, headers } = await read(
        `/admin/tenants/acme/audit?limit=${size}${cursorParameter('cursor', cursor)}`,
      );
      const ids = text.split('\n').flatMap((line) => (line ? JSON.parse(line).id : []));
      return { ids, next: headers.get('next-cursor'), hasMore: headers.has('next-cursor') };
    },
    async ListTasks(size, pageToken) {
      const { tasks, nextPageToken } = await caller.rpc('ListTasks', { pageSize: size, pageToken });
      return { ids: tasks.map(({ id }) => id), next: nextPageToken, hasMore: Boolean(nextPageToken) };
    },
    sessions: list('sessions'),
    agents: list('agents'),
    tokens: list('tokens'),
    webhooks: list('webhooks'),
  };
}

/** All that follows a cursor, or all there is, and the last cursor given. */
export async function readOn(pager, cursor) {
  const ids = [];
  for (let hasMore = true; hasMore;) {
    const page = await pager(50, cursor);
    ids.push(...page.ids);
    [cursor, hasMore] = [page.next || cursor, page.hasMore];
  }
  return { ids, next: cursor };
}
