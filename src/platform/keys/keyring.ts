import {
  createHmac,
  createPrivateKey,
  createPublicKey,
  createSecretKey,
  generateKeyPairSync,
  type JsonWebKey,
  type KeyObject,
  randomBytes,
} from 'node:crypto';
import { type Database, sql } from '../database/database.js';
import { invalidField } from '../refusal.js';
import { type Key, keyIdOf, seal, unseal } from './seal.js';

const SYMMETRIC = {
  generate: () => randomBytes(32),
  load: (bytes: Buffer) => createSecretKey(bytes),
};

const ES256 = {
  generate: () =>
    generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'pkcs8', format: 'der' }),
  load: (bytes: Buffer) => createPrivateKey({ key: bytes, type: 'pkcs8', format: 'der' }),
};

const PURPOSES = {
  journal: SYMMETRIC,
  sealing: SYMMETRIC,
  lineage: SYMMETRIC,
  'client-secrets': SYMMETRIC,
  tokens: ES256,
  signatures: ES256,
};

export type KeyPurpose = keyof typeof PURPOSES;

interface KeyRow {
  id: string;
  purpose: string;
  sealed: string;
}

interface LoadedKey extends Key {
  purpose: KeyPurpose;
  publicKey?: KeyObject;
}

const ALL_KEYS = sql<KeyRow>('SELECT id, purpose, sealed FROM keys ORDER BY generation DESC');
const ADD_FIRST_KEY = sql('INSERT INTO keys (id, purpose, generation, sealed) VALUES ($1, $2, 1, $3)');

/** The deployment's keys, one for each purpose. They live in the database, sealed by the master key. */
export class Keyring {
  /** Newest first. */
  constructor(private readonly keys: LoadedKey[]) {}

  static async open(database: Database, masterKey: Buffer): Promise<Keyring> {
    const master: Key = {
      id: createHmac('sha256', masterKey).update('key id').digest('hex').slice(0, 8),
      material: createSecretKey(masterKey),
    };
    const rows = await database.transaction(async (transaction) => {
      await transaction.lock('keys');
      const stored = await transaction.query(ALL_KEYS);
      if (stored.some(({ sealed }) => keyIdOf(sealed) !== master.id)) {
        throw invalidField('LEGATION_MASTER_KEY', 'is not the key that this database was sealed with');
      }
      for (const [purpose, { generate }] of Object.entries(PURPOSES)) {
        if (stored.some((row) => row.purpose === purpose)) continue;
        const id = randomBytes(4).toString('hex');
        await transaction.query(ADD_FIRST_KEY, [id, purpose, seal(master, `${purpose}/${id}`, generate())]);
      }
      return transaction.query(ALL_KEYS);
    });
    // During a rolling deploy, a newer replica may have added purposes that this one does not know.
    return new Keyring(rows.filter(({ purpose }) => purpose in PURPOSES).map((row) => load(master, row)));
  }

  current(purpose: KeyPurpose): Key {
    const key = this.keys.find((candidate) => candidate.purpose === purpose);
    if (!key) throw new Error(`There is no ${purpose} key`);
    return key;
  }

  find(purpose: KeyPurpose, id: string): (Key & { publicKey?: KeyObject }) | undefined {
    return this.keys.find((key) => key.purpose === purpose && key.id === id);
  }

  seal(binding: string, secret: string): string {
    return seal(this.current('sealing'), binding, Buffer.from(secret));
  }

  unseal(binding: string, sealed: string): string {
    const key = this.find('sealing', keyIdOf(sealed));
    if (!key) throw new Error(`The sealing key ${keyIdOf(sealed)} is missing`);
    return unseal(key, binding, sealed).toString();
  }

  jwks(): { keys: JsonWebKey[] } {
    return {
      keys: this.keys.flatMap(({ id, publicKey }) =>
        publicKey ? [{ ...publicKey.export({ format: 'jwk' }), kid: id, alg: 'ES256', use: 'sig' }] : [],
      ),
    };
  }
}

function load(master: Key, { id, purpose, sealed }: KeyRow): LoadedKey {
  const material = PURPOSES[purpose as KeyPurpose].load(unseal(master, `${purpose}/${id}`, sealed));
  const publicKey = material.type === 'private' ? createPublicKey(material) : undefined;
  return { id, purpose: purpose as KeyPurpose, material, publicKey };
}
