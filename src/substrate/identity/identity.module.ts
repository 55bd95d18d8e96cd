import { Module } from '@nestjs/common';
import { PassportModule } from '@nestjs/passport';
import { TypeOrmModule } from '@nestjs/typeorm';
import { collectionController } from '../admin/collection.controller.js';
import { AccessTokens } from './access-tokens.js';
import { DeleteTenantHandler } from './commands/delete-tenant.js';
import { CLIENTS, PutClientHandler } from './commands/put-client.js';
import { PutTenantHandler } from './commands/put-tenant.js';
import { Directory } from './directory.js';
import { Client } from './model/client.entity.js';
import { Tenant } from './model/tenant.entity.js';
import { OAuthController } from './oauth.controller.js';
import { AuthenticateHandler } from './queries/authenticate.js';
import { ConfirmPrincipalHandler } from './queries/confirm-principal.js';
import { FindTenantHandler } from './queries/find-tenant.js';
import { GetSpendCapsHandler } from './queries/get-spend-caps.js';

@Module({
  imports: [PassportModule, TypeOrmModule.forFeature([Tenant, Client])],
  controllers: [OAuthController, collectionController(CLIENTS)],
  providers: [
    AccessTokens,
    Directory,
    AuthenticateHandler,
    ConfirmPrincipalHandler,
    FindTenantHandler,
    GetSpendCapsHandler,
    PutTenantHandler,
    DeleteTenantHandler,
    PutClientHandler,
  ],
})
export class IdentityModule {}
