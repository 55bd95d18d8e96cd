import { A2A_PROTOCOL_VERSION } from '@a2a-js/sdk';
import type { PublishedAgent } from '../../substrate/agents/model/published-agent.js';
import { SCOPES } from '../../substrate/identity/model/principal.js';

const TASK_SCOPES = { 'tasks:write': SCOPES['tasks:write'], 'tasks:read': SCOPES['tasks:read'] };

/** Names each member it shows, so that nothing added to an agent reaches its card by accident. */
export function cardOf(tenant: string, { name, version, spec }: PublishedAgent, publicUrl: string) {
  return {
    name: spec.name ?? name,
    description: spec.description,
    version: String(version),
    supportedInterfaces: [
      { url: `${publicUrl}/a2a/${tenant}/${name}`, protocolBinding: 'JSONRPC', protocolVersion: A2A_PROTOCOL_VERSION },
    ],
    capabilities: { streaming: true, pushNotifications: false, extendedAgentCard: false },
    securitySchemes: {
      oauth: {
        oauth2SecurityScheme: {
          flows: { clientCredentials: { tokenUrl: `${publicUrl}/oauth/token`, scopes: TASK_SCOPES } },
          oauth2MetadataUrl: `${publicUrl}/.well-known/oauth-authorization-server`,
        },
      },
    },
    securityRequirements: [{ schemes: { oauth: { list: Object.keys(TASK_SCOPES) } } }],
    defaultInputModes: spec.inputModes ?? ['*/*'],
    defaultOutputModes: spec.outputModes ?? ['text/plain', 'application/json'],
    skills: spec.skills.map((skill) => ({
      id: skill.id,
      name: skill.name ?? skill.id,
      description: skill.description ?? spec.description,
      tags: skill.tags?.length ? skill.tags : [skill.id],
    })),
  };
}
