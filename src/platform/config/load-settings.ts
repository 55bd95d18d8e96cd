import { config } from 'dotenv';
import { log } from '../telemetry/log.js';
import { parseSettings, type Settings } from './settings.js';

/** Reads `.env` into the environment, where the file's `${NAME}` references also look. */
export function loadSettings(): Settings {
  config({ quiet: true });
  const settings = parseSettings(process.env);
  log.level = settings.logLevel;
  return settings;
}
