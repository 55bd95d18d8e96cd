import { afterAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { parseSettings } from '../../src/platform/config/settings.js';
import { isPublicAddress } from '../../src/platform/egress/allow-list.js';
import { Egress } from '../../src/platform/egress/egress.js';
import { listen } from '../support/net.mjs';

// Every name resolves, through a stub, to a listener that this file opens on loopback.
const seen = [];
const handler = (request, response) => {
  seen.push(`${request.socket.localAddress} ${request.url}`);
  const target = new URL(request.url, 'http://base').searchParams.get('to');
  if (target) response.writeHead(302, { location: target }).end();
  else if (request.url === '/stall') response.write('begun');
  else response.end('hello');
};
const [allowed, forbidden] = [await listen(handler, '127.0.0.1'), await listen(handler, '127.0.0.2')];
afterAll(() => [allowed, forbidden].forEach(({ close }) => close()));
beforeEach(() => void (seen.length = 0));

function egressWith(allow, ...answers) {
  const resolve = async () =>
    [answers.length > 1 ? answers.shift() : answers[0]].flat().map((address) => ({ address, family: 4 }));
  const egress = new Egress(parseSettings({ LEGATION_EGRESS_ALLOW: allow }), resolve);
  onTestFinished(() => egress.onApplicationShutdown());
  return (url, options) => egress.fetch(new URL(url), {}, { author: 'operator', timeoutMs: 20_000, ...options });
}

it('tells public addresses from all others, without connecting to any', () => {
  const others = [
    '10.1.2.3',
    '172.16.0.1',
    '192.168.1.1',
    '100.64.0.1',
    '169.254.1.1',
    '0.0.0.0',
    '224.0.0.1',
    '198.18.0.1',
    '::',
    '::1',
    'fd00::1',
    'fe80::1',
    '::ffff:10.0.0.1',
    '::a00:1',
    '64:ff9b::a00:1',
    '2002:a00:1::',
  ];
  expect(others.filter(isPublicAddress)).toEqual([]);
  expect(['93.184.216.34', '2606:2800:220:1::1'].every(isPublicAddress)).toBe(true);
});

describe('a private address', () => {
  it('is refused however it is written', async () => {
    const get = egressWith('', '127.0.0.1');
    for (const host of ['127.0.0.1', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]', 'inside.test']) {
      for (const scheme of ['http', 'https']) {
        await expect(get(`${scheme}://${host}:${allowed.port}/`)).rejects.toMatchObject({
          code: 'refused',
          message: expect.stringContaining('LEGATION_EGRESS_ALLOW'),
        });
      }
    }
    expect(seen).toEqual([]);
  });

  it("is reached if its range or name is allowed, but only for the operator's rows", async () => {
    for (const allow of ['127.0.0.0/8', 'Inside.test']) {
      const get = egressWith(allow, '127.0.0.1');
      expect(await (await get(`http://inside.test:${allowed.port}/`)).text()).toBe('hello');
      await expect(get(`http://inside.test:${allowed.port}/`, { author: 'tenant' })).rejects.toMatchObject({
        code: 'refused',
      });
    }
  });

  it('is not reached through a second DNS answer', async () => {
    const get = egressWith('127.0.0.1', ['127.0.0.2', '127.0.0.1'], '127.0.0.2');
    await expect(get(`http://shifty.test:${forbidden.port}/`)).rejects.toMatchObject({ code: 'unreachable' });
    await expect(get(`http://shifty.test:${forbidden.port}/`)).rejects.toMatchObject({ code: 'refused' });
    expect(seen).toEqual([]);
  });

  it('is not reached through a redirect', async () => {
    await expect(egressWith('127.0.0.1')(`${allowed.url}/?to=${forbidden.url}`)).rejects.toMatchObject({
      code: 'refused',
    });
    expect(seen).toHaveLength(1);
  });
});

it('follows a redirect only without credentials', async () => {
  const get = egressWith('127.0.0.1');
  expect((await get(`${allowed.url}/?to=/next`)).status).toBe(200);
  expect((await get(`${allowed.url}/?to=/next`, { credentials: { 'x-key': 'k' } })).status).toBe(302);
});

it('bounds the time and the size of a body', async () => {
  const get = egressWith('127.0.0.1');
  await expect(
    get(`${allowed.url}/stall`, { timeoutMs: 100 }).then((response) => response.text()),
  ).rejects.toMatchObject({ code: 'timeout' });
  await expect((await get(allowed.url, { maxBytes: 4 })).text()).rejects.toMatchObject({ code: 'too_large' });
  expect(await (await get(allowed.url, { maxBytes: 5 })).text()).toBe('hello');
});
