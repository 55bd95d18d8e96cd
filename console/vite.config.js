import { defineConfig } from 'vite';

export default defineConfig({
  // Relative, because the server may be under a path.
  base: './',
  build: {
    outDir: '../dist/console',
    emptyOutDir: true,
    // The content security policy allows no `data:` URL.
    assetsInlineLimit: 0,
    license: { fileName: 'licenses.md' },
    // "use client" is for servers that render React.
    rolldownOptions: { onLog: (level, log, report) => log.code !== 'MODULE_LEVEL_DIRECTIVE' && report(level, log) },
  },
});
