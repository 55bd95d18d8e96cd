# A hosted model whose answer is checked against a schema and a rubric.
#   export PARTNER_SECRET=$(openssl rand -hex 24) ANTHROPIC_API_KEY=...
#   legation serve --config examples/hosted.yaml
wellKnown: acme/triage

tenants:
  acme:
    spendCaps: { dailyUsd: 5 }
    clients:
      partner:
        secret: ${PARTNER_SECRET}
        scopes: [tasks:write, tasks:read, runs:read]
    credentials:
      anthropic: { type: bearer, token: '${ANTHROPIC_API_KEY}' }
    agents:
      triage:
        kind: model
        model:
          provider: anthropic
          baseUrl: ${ANTHROPIC_URL:-https://api.anthropic.com/v1}
          name: claude-sonnet-4-5
          credential: anthropic
          options: { max_tokens: 2048 }
        instructions: Triage the support request. If you cannot tell which product it is about, ask.
        outputSchema:
          type: object
          properties:
            urgency: { type: string, enum: [low, normal, high] }
            summary: { type: string }
          required: [urgency, summary]
        rubric: [The summary names the product, The summary says what the customer wants]
        acceptPartial: true
        budget: { maxCostUsd: 0.25, maxTurns: 10 }
        served: true
        description: Sorts a support request by urgency, and summarises it
        skills: [{ id: triage }]
