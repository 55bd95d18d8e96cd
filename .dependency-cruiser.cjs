const rule = (name, comment, from, to) => ({ name, comment, severity: 'error', from, to });

module.exports = {
  forbidden: [
    rule('no-cycles', 'Not even through types.', {}, { circular: true }),
    rule('resolvable', 'Every import must resolve.', {}, { couldNotResolve: true }),
    rule(
      'no-dev-dependencies',
      'They are absent where the package is installed.',
      {},
      { dependencyTypes: ['npm-dev'] },
    ),
    rule('sdk-stands-alone', 'Agent authors import it.', { path: '^src/sdk/' }, { pathNot: '^src/sdk/' }),
    rule(
      'the-test-helper-is-light',
      "It runs in agent authors' tests, with no framework and no database.",
      { path: '^src/testing/' },
      { path: '^src/(?!testing/|sdk/|platform/|substrate/)|node_modules/(@nestjs|typeorm|pg)/' },
    ),
    rule(
      'platform-is-lowest',
      'a2a -> substrate -> platform.',
      { path: '^src/platform/' },
      { path: '^src/(?!platform/)' },
    ),
    rule(
      'substrate-is-neutral',
      'a2a -> substrate -> platform.',
      { path: '^src/substrate/' },
      { path: '^src/(?!substrate/|platform/|sdk/)' },
    ),
    rule(
      'a2a-is-below-the-application',
      'The file and the CLI use it.',
      { path: '^src/a2a/' },
      { path: '^src/(?!a2a/|substrate/|platform/|sdk/)' },
    ),
    rule(
      'the-worker-has-no-database',
      'It runs on machines that are trusted with less than the server.',
      { path: '^src/worker/' },
      { path: '^src/platform/(database|keys)/|^src/substrate/.*/(commands|queries)/' },
    ),
    rule(
      'protocol-stays-in-a2a',
      'No other folder knows the protocol.',
      { path: '^src/(?!a2a/)' },
      { path: 'node_modules/@a2a-js/' },
    ),
    rule(
      'modules-talk-through-messages',
      "A feature module imports only another's commands, queries and value types. The journal, the admin kit and the wire are shared.",
      { path: '^(src/(?:a2a|substrate)/[^/]+|src/manifest)/' },
      {
        path: '^src/(a2a|substrate)/',
        pathNot: ['^$1/', '/(commands|queries|model)/', '^src/substrate/(journal|admin)/', '^src/a2a/wire/'],
      },
    ),
    rule(
      'rules-are-pure',
      'The fold, the replay engine and the wire need neither the framework nor the database.',
      { path: '^src/(substrate/sessions/model|substrate/runtime/engine|a2a/wire)/', pathNot: '\\.dto\\.ts$' },
      { path: 'node_modules/(@nestjs|typeorm|pg)/' },
    ),
    rule(
      'one-way-out',
      'Outbound connections go through the egress client. The CLI asks the server that its user names.',
      { pathNot: ['^src/platform/egress/', '^src/cli/api\\.ts$'] },
      { path: 'node_modules/undici/' },
    ),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
