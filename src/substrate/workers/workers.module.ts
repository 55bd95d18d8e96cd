import { Module } from '@nestjs/common';
import { EnrollmentTokensController } from './enrollment-tokens.controller.js';
import { EnrollmentController } from './enrollment.controller.js';
import { Nodes } from './nodes.js';
import { FindCrewsHandler } from './queries/find-crews.js';
import { WorkerAgents } from './worker-agents.js';
import { WorkerCalls } from './worker-calls.js';
import { WorkerListener } from './worker-listener.js';
import { WorkerPool } from './worker-pool.js';
import { WorkersController } from './workers.controller.js';

@Module({
  controllers: [EnrollmentController, EnrollmentTokensController, WorkersController],
  providers: [FindCrewsHandler, Nodes, WorkerAgents, WorkerCalls, WorkerListener, WorkerPool],
})
export class WorkersModule {}
