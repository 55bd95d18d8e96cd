/** Runs `work` one at a time. Calls made during a run share one more run after it, so none is missed. */
export function coalesce(work: () => Promise<void>): () => Promise<void> {
  let running: Promise<void> | undefined;
  let next: Promise<void> | undefined;
  const run = (): Promise<void> => {
    if (!running) return (running = work().finally(() => (running = undefined)));
    const again = () => {
      next = undefined;
      return run();
    };
    return (next ??= running.then(again, again));
  };
  return run;
}
