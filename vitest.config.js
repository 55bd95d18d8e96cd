import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.mjs',
    setupFiles: 'test/support/seed.mjs',
    testTimeout: 45_000,
    hookTimeout: 90_000,
    maxWorkers: 2,
    silent: 'passed-only',
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 25 } },
  },
});
