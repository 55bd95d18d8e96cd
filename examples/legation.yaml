# Two organisations on one server. Acme checks invoices, and asks its supplier Globex what the goods should cost.
# `npm start` generates the two secrets, and points SUPPLIER_URL back at this server.
wellKnown: acme/invoices

tenants:
  acme:
    clients:
      partner:
        secret: ${PARTNER_SECRET}
        scopes: [tasks:write, tasks:read]
    credentials:
      globex:
        type: oauth2
        tokenUrl: ${SUPPLIER_URL:-http://127.0.0.1:8080}/oauth/token
        clientId: globex.acme
        clientSecret: ${SUPPLIER_SECRET}
    peers:
      globex:
        cardUrl: ${SUPPLIER_URL:-http://127.0.0.1:8080}/a2a/globex/quotes/.well-known/agent-card.json
        credential: globex
        timeoutMs: 60000
    agents:
      invoices:
        kind: module
        module: ./invoices.ts
        name: Invoice checker
        description: Checks an invoice's arithmetic, and its prices against the supplier's own quote
        skills:
          - id: check-invoice
            name: Check an invoice
            description: Takes a text invoice with lines such as "400 x BOLT-M8 @ 0.12 = 48.00" and a "Total:" line
            tags: [invoices, audit]
        tools: ['a2a:globex']
        inputModes: [text/*]
        budget: { maxWallClockMinutes: 5 }
        served: true

  globex:
    clients:
      acme:
        secret: ${SUPPLIER_SECRET}
        scopes: [tasks:write, tasks:read]
        skills: [quote]
    agents:
      quotes:
        kind: module
        module: ./quotes.ts
        name: Globex quotes
        description: Prices an order
        skills:
          - {
              id: quote,
              name: Quote,
              description: Prices a list of items under standard or contract terms,
              tags: [pricing],
            }
        config:
          listPriceCents: { BOLT-M8: 12, NUT-M8: 5, WASHER-M8: 3, BRACKET-L: 240, HINGE-75: 410 }
          contractDiscountPercent: 10
        served: true
