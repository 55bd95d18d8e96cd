import { randomUUID } from 'node:crypto';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { listen } from './net.mjs';

export async function signingKey(alg = 'RS256') {
  const { privateKey, publicKey } = await generateKeyPair(alg, { extractable: true });
  const kid = randomUUID();
  return { alg, kid, privateKey, publicKey, jwk: { ...(await exportJWK(publicKey)), kid } };
}

/** Discovery and a JWKS, for tokens of any shape. It signs with the first of its `keys`. */
export async function startIssuer() {
  const issuer = { keys: [await signingKey()], fetches: 0, isDown: false };
  const server = await listen((request, response) => {
    issuer.fetches++;
    if (issuer.isDown) return response.writeHead(500).end();
    const body =
      request.url === '/keys'
        ? { keys: issuer.keys.map(({ jwk }) => jwk) }
        : { issuer: `${server.url}/`, jwks_uri: `${server.url}/keys` };
    response.end(JSON.stringify(body));
  });
  const sign = (claims, { alg, kid, privateKey, typ } = issuer.keys[0]) =>
    new SignJWT({ iss: `${server.url}/`, aud: 'legation', exp: Math.floor(Date.now() / 1000) + 3600, ...claims })
      .setProtectedHeader({ alg, kid, typ })
      .sign(privateKey);
  return Object.assign(issuer, { url: `${server.url}/`, jwksUrl: `${server.url}/keys`, sign, close: server.close });
}
