import { Module } from '@nestjs/common';
import { CqrsModule } from '@nestjs/cqrs';
import { AuthPrologueModule } from './a2a/auth-prologue/auth-prologue.module.js';
import { CardsModule } from './a2a/cards/cards.module.js';
import { DelegationModule } from './a2a/delegation/delegation.module.js';
import { FederationModule } from './a2a/federation/federation.module.js';
import { PeerRegistryModule } from './a2a/peer-registry/peer-registry.module.js';
import { PushModule } from './a2a/push/push.module.js';
import { TasksModule } from './a2a/tasks/tasks.module.js';
import { ConsoleModule } from './console/console.module.js';
import { ManifestModule } from './manifest/manifest.module.js';
import { PlatformModule } from './platform/platform.module.js';
import { AdminModule } from './substrate/admin/admin.module.js';
import { AgentsModule } from './substrate/agents/agents.module.js';
import { AuditModule } from './substrate/audit/audit.module.js';
import { CredentialsModule } from './substrate/credentials/credentials.module.js';
import { ErasureModule } from './substrate/erasure/erasure.module.js';
import { IdentityModule } from './substrate/identity/identity.module.js';
import { JournalModule } from './substrate/journal/journal.module.js';
import { KeysModule } from './substrate/keys/keys.module.js';
import { McpModule } from './substrate/mcp/mcp.module.js';
import { ModelAgentsModule } from './substrate/model-agents/model-agents.module.js';
import { PkiModule } from './substrate/pki/pki.module.js';
import { RuntimeModule } from './substrate/runtime/runtime.module.js';
import { SessionsModule } from './substrate/sessions/sessions.module.js';
import { ToolsModule } from './substrate/tools/tools.module.js';
import { WorkersModule } from './substrate/workers/workers.module.js';

@Module({
  imports: [
    CqrsModule.forRoot(),
    PlatformModule,
    JournalModule,
    AdminModule,
    AuditModule,
    IdentityModule,
    CredentialsModule,
    AgentsModule,
    ToolsModule,
    McpModule,
    ModelAgentsModule,
    RuntimeModule,
    SessionsModule,
    ErasureModule,
    KeysModule,
    PkiModule,
    WorkersModule,
    AuthPrologueModule,
    TasksModule,
    FederationModule,
    CardsModule,
    PushModule,
    PeerRegistryModule,
    DelegationModule,
    ManifestModule,
    ConsoleModule,
  ],
})
export class AppModule {}
