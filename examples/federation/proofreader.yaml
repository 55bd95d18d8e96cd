tenants:
  globex:
    clients:
      acme:
        secret: ${CLIENT_SECRET}
        scopes: [tasks:write, tasks:read, runs:read]
    credentials:
      initech:
        type: oauth2
        tokenUrl: ${PEER_URL}/oauth/token
        clientId: initech.globex
        clientSecret: ${PEER_SECRET}
    peers:
      indexer:
        cardUrl: ${PEER_URL}/a2a/initech/indexer/.well-known/agent-card.json
        credential: initech
    agents:
      proofreader:
        kind: module
        module: ./proofreader.ts
        served: true
        description: Finds doubled words
        skills: [{ id: proofreader }]
        config: { usdPerWord: 0.0002 }
        tools: ['a2a:indexer']
