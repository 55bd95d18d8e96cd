tenants:
  acme:
    clients:
      author:
        secret: ${CLIENT_SECRET}
        scopes: [tasks:write, tasks:read, runs:read]
    credentials:
      globex:
        type: oauth2
        tokenUrl: ${PEER_URL}/oauth/token
        clientId: globex.acme
        clientSecret: ${PEER_SECRET}
    peers:
      proofreader:
        cardUrl: ${PEER_URL}/a2a/globex/proofreader/.well-known/agent-card.json
        credential: globex
    agents:
      editor:
        kind: module
        module: ./editor.ts
        served: true
        description: Reports on a manuscript
        skills: [{ id: editor }]
        config: { usdPerWord: 0.0001 }
        tools: ['a2a:proofreader']
