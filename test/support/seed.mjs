import fc from 'fast-check';

// Fixed, so that a failure repeats. Set SEED to explore.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 20240607), numRuns: Number(process.env.RUNS ?? 200) });
