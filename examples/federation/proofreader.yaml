tenants:
  globex:
    clients:
      acme:
        secret: ${CLIENT_SECRET}
        scopes: [tasks:write, tasks:read, runs:read]
    peers:
      indexer:
        cardUrl: ${PEER_URL}/a2a/initech/indexer/.well-known/agent-card.json
        trust: { profile: mutual_tls, spiffeId: 'spiffe://initech.example/node/gateway' }
    agents:
      proofreader:
        kind: module
        module: ./proofreader.ts
        served: true
        description: Finds doubled words
        skills: [{ id: proofreader }]
        config: { usdPerWord: 0.0002 }
        tools: ['a2a:indexer']
