import { DataSource } from 'typeorm';
import { dataSourceOptions } from './src/platform/database/data-source.js';

/** For the TypeORM CLI, once built: `npx typeorm -d dist/ormconfig.js migration:show`. */
export default new DataSource({
  ...dataSourceOptions({ url: process.env.DATABASE_URL }),
  entities: [`${import.meta.dirname}/src/**/*.entity.js`],
});
