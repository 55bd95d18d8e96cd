tenants:
  initech:
    federatedCallers:
      globex:
        spiffeId: spiffe://globex.example/tenant/globex
        scopes: [tasks:write, tasks:read, runs:read]
    agents:
      indexer:
        kind: module
        module: ./indexer.ts
        served: true
        description: Lists the names in each paragraph
        skills: [{ id: indexer }]
        config: { usdPerWord: 0.001 }
