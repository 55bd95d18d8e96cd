import { launchBrowser, openConsole } from '../test/support/browser.mjs';
import { median, sendMany } from './load.mjs';

/** Each round loads the whole page anew, with nothing cached, until what is wanted has been drawn. */
export async function* consolePages({ deploy }) {
  const deployment = await deploy();
  const { server } = deployment;
  await sendMany(await server.caller('echo'), { connections: 64, count: 20_000 });
  const { id } = await (await server.caller('counter')).send('chunks 10000');
  const browser = await launchBrowser();
  try {
    const page = await openConsole(browser, server.url, { token: deployment.env.LEGATION_ADMIN_TOKEN });
    const devtools = await page.context().newCDPSession(page);
    const pages = {
      'The list of 20,000 runs': ['/t/acme/runs', 'tbody tr:nth-child(50)'],
      'A timeline of 10,000 events, at its last': [`/t/acme/runs/${id}`, '[role=option][aria-posinset="10003"]'],
    };
    for (const [name, [path, wanted]] of Object.entries(pages)) {
      const times = [];
      for (let round = 0; round < 9; round++) {
        await page.goto('about:blank');
        await devtools.send('Network.clearBrowserCache');
        await page.visit(path);
        const drawn = await page.waitForFunction(
          (wanted) => globalThis.document.querySelector(wanted) && performance.now(),
          wanted,
        );
        times.push(await drawn.jsonValue());
      }
      yield `${name}: ${Math.round(median(times))} ms at the median, ${Math.round(Math.max(...times))} at worst`;
    }
  } finally {
    await browser.close();
  }
}
