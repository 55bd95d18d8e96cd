// Preloaded into a server under `--expose-gc`, so that its memory can be read from outside.
process.on('SIGUSR2', () => {
  globalThis.gc();
  console.log(`memory ${JSON.stringify(process.memoryUsage())}`);
});
