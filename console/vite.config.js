import { defineConfig } from 'vite';

export default defineConfig({
  // Relative, because the server may be under a path.
  base: './',
  // The content security policy allows no `data:` URL.
  build: { outDir: '../dist/console', emptyOutDir: true, assetsInlineLimit: 0 },
});
