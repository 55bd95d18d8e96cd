import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.mjs',
    setupFiles: 'test/support/seed.mjs',
    testTimeout: 90_000,
    hookTimeout: 90_000,
    maxWorkers: 3,
    silent: 'passed-only',
    expect: { requireAssertions: true, poll: { timeout: 30_000, interval: 25 } },
  },
});
