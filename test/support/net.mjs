import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const BAND_PORTS = 4000;
/** A port is free until its server starts, so each test worker has a band of its own, and goes through it in turn. */
const BAND_START = 12_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 5) * BAND_PORTS;
let turn = Math.floor(Math.random() * BAND_PORTS);

/** Below the ephemeral range, so that no outgoing connection takes it while its server is restarting. */
export async function freePort() {
  for (;;) {
    const port = BAND_START + (turn++ % BAND_PORTS);
    const server = createServer().listen(port, '127.0.0.1');
    try {
      await once(server, 'listening');
      await new Promise((resolve) => server.close(resolve));
      return port;
    } catch {
      continue;
    }
  }
}

export async function listen(handler, host = '127.0.0.1') {
  const server = createHttpServer(handler).listen(0, host);
  server.keepAliveTimeout = 60_000;
  await once(server, 'listening');
  const { port } = server.address();
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { port, url: `http://${host}:${port}`, close };
}

/** Resolves to the first truthy result of `check`. */
export async function until(check, what = check.toString(), timeoutMs = 40_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(25)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`Gave up waiting for ${what}`);
}
